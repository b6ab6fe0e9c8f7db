"""Reads and writes the region file, which docs/formats.md describes."""

from pathlib import Path

import msgspec

from optsched.core.errors import InputError
from optsched.core.region import MAX_INSTRUCTIONS, Region
from optsched.core.validation import RegionError, validate
from optsched.formats.files import read_text
from optsched.formats.json_text import decode_document, json_text, line_of, plain_json

FORMAT = "optsched-region/1"


def read_region(path: Path) -> Region:
    return parse_region(read_text(path), path)


def parse_region(text: str, path: Path) -> Region:
    if text.count('"op"') > 4 * MAX_INSTRUCTIONS:  # so far over that decoding it could exhaust memory
        raise InputError(f"its instructions are over the limit of {MAX_INSTRUCTIONS}", path)
    text = plain_json(text)
    try:
        return validate(decode_document(text, path, Region, FORMAT))
    except RegionError as error:
        raise InputError(error.cause, path, line_of(text, error.place)) from None


def region_text(region: Region, **more: object) -> str:
    """The region file, with one opcode, value, instruction or edge to a line. `more` are further keys."""
    fields = msgspec.to_builtins(region)
    # Other programs that read the format need not know which keys may be left out.
    required: dict[str, object] = {"limits": {}, "opcodes": {}, "values": [], "edges": [], "orders": {}}
    fields = required | fields
    ordered = {key: fields[key] for key in Region.__struct_fields__ if key in fields}
    return json_text({"format": FORMAT, **ordered, **more}, expand=3)
