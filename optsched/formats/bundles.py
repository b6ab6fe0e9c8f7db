"""Offload bundles, which hold the host's code and that of each GPU. Here are those that are text."""

import re
from collections.abc import Sequence
from pathlib import Path

from optsched.core.errors import InputError
from optsched.isa.names import find_target

PART_START = "__CLANG_OFFLOAD_BUNDLE____START__"
_MARKER = re.compile(r"[#;] __CLANG_OFFLOAD_BUNDLE____(?:START__ (\S+)|END__)")
_GPU = re.compile(r"amdgcn-.*?-(gfx[\w-]+)")


def chosen_gpu(gpus: Sequence[str], target: str | None, path: Path, notes: list[str]) -> str:
    if len(gpus) == 1:
        return gpus[0]
    wanted = re.split("[:+]", target)[0] if target else next(filter(find_target, gpus), gpus[0])
    if wanted not in gpus:
        raise InputError(f"it has code for {', '.join(gpus)}, and none for {wanted}", path)
    if not target:
        notes.append(f"{path} has code for {', '.join(gpus)}. That for {wanted} is read; --target chooses another.")
    return wanted


def for_one_gpu(text: str, target: str | None, path: Path, notes: list[str]) -> str:
    """Of the assembly or IR that `hipcc -S` writes, one GPU's part. The rest is blank, so lines keep their numbers."""
    if PART_START not in text:
        return text
    lines, part = text.split("\n"), ""
    owners = []
    for line in lines:
        if marker := _MARKER.match(line):
            part = marker[1] or ""
        owners.append("" if marker else part)
    # The same GPU may be there twice, once for each setting of XNACK.
    parts: dict[str, str] = {}
    for each in dict.fromkeys(owners):
        if gpu := _GPU.search(each):
            parts.setdefault(gpu[1], each)
    if not parts:
        raise InputError("this bundle holds no code for an AMD GPU", path)
    chosen = parts[chosen_gpu(list(parts), target, path, notes)]
    return "\n".join(line if owner == chosen else "" for line, owner in zip(lines, owners, strict=True))
