"""Tells what kind of file an input is, and hands it to that kind's reader. Each reader is imported on first use."""

import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from optsched.errors import InputError
from optsched.formats.files import read_text
from optsched.formats.region_file import parse_region
from optsched.inputs.adjust import limited, retimed
from optsched.inputs.options import LoadOptions
from optsched.region import Region

if TYPE_CHECKING:
    from optsched.llvm.compiler import Compiler

_REGION_FILE = re.compile(r'"format"\s*:\s*"optsched-region')


class UnknownKindError(InputError):
    """A sound file that holds something else."""


class Reader:
    def __init__(self, options: LoadOptions, real_orders: bool) -> None:
        self.options, self.real_orders = options, real_orders
        self.notes: list[str] = []

    @cached_property
    def compilers(self) -> "list[Compiler]":
        from optsched.llvm.compiler import find_compilers

        return find_compilers(self.options.llc)

    def read(self, path: Path) -> list[Region]:
        text = read_text(path)
        return [limited(retimed(parse_region(text, path), self.options), self.options)]
