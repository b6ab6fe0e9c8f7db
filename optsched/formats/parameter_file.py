"""The file that stores a strategy's parameters."""

from pathlib import Path
from typing import Any

import msgspec

from optsched.formats.files import read_text
from optsched.formats.json_text import decode_document, plain_json

FORMAT = "optsched-strategy/1"


class ParameterFile(msgspec.Struct, frozen=True):
    format: str
    strategy: str  # an installed name, or `file.py:Name` relative to this file
    parameters: dict[str, Any]


def read_parameter_file(path: Path) -> ParameterFile:
    return decode_document(plain_json(read_text(path)), path, ParameterFile, FORMAT)
