"""Reads a kernel's launch from its entry in Triton's cache. Its IR and assembly do not hold its LDS."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from optsched.core.code import Launch
from optsched.formats.files import read_text
from optsched.formats.json_text import decode


class _Metadata(Struct):
    shared: Annotated[int, Meta(ge=0, le=2**32)]
    num_warps: Annotated[int, Meta(ge=1, le=1024)]


def launch_beside(path: Path) -> Launch:
    """From the JSON of the same name beside a kernel's IR or assembly, if that is Triton's. `lds_bytes` is dynamic."""
    beside = path.with_suffix(".json") if path.name else path
    if beside == path or not beside.is_file():
        return Launch()
    text = read_text(beside)
    if '"num_warps"' not in text or '"shared"' not in text:
        return Launch()
    found = decode(text, beside, _Metadata)
    return Launch(found.num_warps, found.shared)
