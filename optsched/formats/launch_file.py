"""Reads a kernel's launch from its entry in Triton's cache, or from the corpus's IR. Assembly has no dynamic LDS."""

import re
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from optsched.core.code import Launch
from optsched.formats.files import read_text, suffix_of, unzipped
from optsched.formats.json_text import decode

FROM_TRITON = '"optsched-compiler"="triton"'
_ATTRIBUTES = re.compile(r'"optsched-lds-bytes"="(\d{1,9})" "optsched-workgroup-waves"="([1-9]\d?)"')


class CacheEntry(Struct):
    """What Triton's JSON says of a kernel."""

    shared: Annotated[int, Meta(ge=0, le=2**32)]
    num_warps: Annotated[int, Meta(ge=1, le=1024)]
    enable_fp_fusion: bool = True
    # These only name a configuration, and their types have changed between releases.
    arch: Any = ""
    num_stages: Any = 0
    waves_per_eu: Any = 0
    matrix_instr_nonkdim: Any = 0
    kpack: Any = 0
    schedule_hint: Any = ""


def launch_beside(path: Path) -> Launch:
    """From a file of the same name as a kernel's IR or assembly: Triton's JSON, or IR that states its launch.

    `lds_bytes` is the dynamic part.
    """
    if entry := entry_beside(path):
        return Launch(entry.num_warps, entry.shared)
    ir = _beside(path, ".ll")
    return launch_in_ir(read_text(ir)) if ir else Launch()


def _beside(path: Path, suffix: str) -> Path | None:
    names = (unzipped(path).with_suffix(suffix + packed) for packed in ("", ".gz") if path.name)
    return next(filter(Path.is_file, names), None)


def entry_beside(path: Path) -> CacheEntry | None:
    if suffix_of(path) == ".json" or not (beside := _beside(path, ".json")):
        return None
    text = read_text(beside)
    return decode(text, beside, CacheEntry) if '"num_warps"' in text and '"shared"' in text else None


def is_from_corpus(text: str) -> bool:
    """For IR or MIR, wherever it has been copied to."""
    return '"optsched-compiler"=' in text


def launch_in_ir(text: str) -> Launch:
    """From the attributes that the corpus gives a kernel, in its IR or MIR. `lds_bytes` is the dynamic part."""
    found = _ATTRIBUTES.search(text)
    if not found:
        return Launch()
    # All of a Triton kernel's LDS is dynamic, and none of the others' is.
    return Launch(int(found[2]), int(found[1]) if FROM_TRITON in text else 0)
