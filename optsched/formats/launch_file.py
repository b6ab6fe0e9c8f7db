"""Reads a kernel's launch from its entry in Triton's cache, or from the corpus's IR. Assembly has no dynamic LDS."""

import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from optsched.core.code import Launch
from optsched.formats.files import read_text
from optsched.formats.json_text import decode

FROM_TRITON = '"optsched-compiler"="triton"'
_ATTRIBUTES = re.compile(r'"optsched-lds-bytes"="(\d{1,9})" "optsched-workgroup-waves"="([1-9]\d?)"')


class _Metadata(Struct):
    shared: Annotated[int, Meta(ge=0, le=2**32)]
    num_warps: Annotated[int, Meta(ge=1, le=1024)]


def launch_beside(path: Path) -> Launch:
    """From a file of the same name as a kernel's IR or assembly: Triton's JSON, or IR that states its launch.

    `lds_bytes` is the dynamic part.
    """
    if not path.name:
        return Launch()
    entry, ir = path.with_suffix(".json"), path.with_suffix(".ll")
    found = _in_cache_entry(entry) if entry != path and entry.is_file() else Launch()
    return launch_in_ir(read_text(ir)) if found == Launch() and ir.is_file() else found


def launch_in_ir(text: str) -> Launch:
    """From the attributes that the corpus gives a kernel, in its IR or MIR. `lds_bytes` is the dynamic part."""
    found = _ATTRIBUTES.search(text)
    if not found:
        return Launch()
    # All of a Triton kernel's LDS is dynamic, and none of the others' is.
    return Launch(int(found[2]), int(found[1]) if FROM_TRITON in text else 0)


def _in_cache_entry(beside: Path) -> Launch:
    text = read_text(beside)
    if '"num_warps"' not in text or '"shared"' not in text:
        return Launch()
    found = decode(text, beside, _Metadata)
    return Launch(found.num_warps, found.shared)
