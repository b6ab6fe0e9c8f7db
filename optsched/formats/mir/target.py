"""Finds which GPU a function was compiled for."""

import re
from collections.abc import Iterator

from optsched.core.errors import InputError
from optsched.formats.mir.syntax import Function, MirFile
from optsched.isa.names import GPU, find_target, with_features


def target_of(mir: MirFile, function: Function, given: str | None = None) -> str | None:
    """Unless it is `given`: from the function's attributes, the triple, or a test's `RUN:` lines.

    Of a test that runs on several GPUs, it is the first that is known.
    """
    triple, attributes = mir.module.triple, function.ir.attributes
    if not given and triple and not triple.startswith(("amdgcn", "amdgpu")):
        raise InputError(f"this is MIR for {triple}, not for an AMD GPU", mir.path)
    if not (target := given or attributes.get("target-cpu")):
        named = list(_in_commands(mir))
        target = next(filter(find_target, named), named[0] if named else None)
    return target and with_features(target, attributes.get("target-features", ""))


def _in_commands(mir: MirFile) -> Iterator[str]:
    first_lines = (line for line in mir.lines[: mir.functions[0].line + 10] if "RUN:" in line)
    for text in (f"-mtriple={mir.module.triple}", *first_lines):
        features = ",".join(re.findall(r"-mattr[= ](\S+)", text))
        if found := re.search(rf"-mcpu[= ]({GPU}|\w+)", text):
            yield with_features(found[1], features)
        elif found := re.search(r"-mtriple[= ]amdgpu([0-9]+)\.(\w+)", text):
            yield with_features(f"gfx{found[1]}{found[2]}", features)
