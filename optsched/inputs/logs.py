"""Regions from a scheduler log, under the user's options."""

import re
from dataclasses import replace
from pathlib import Path

from optsched.core.errors import InputError
from optsched.formats.mir import MirRegion
from optsched.formats.scheduler_log import read_log
from optsched.inputs.compiled import regions_of
from optsched.inputs.options import LoadOptions
from optsched.program.log_regions import LogIndex, listed_mir


def load_log(path: Path, options: LoadOptions) -> list[MirRegion]:
    """A log names no target, so that comes from the options or else from the file's name."""
    functions = read_log(path)
    if named := re.search(r"gfx[0-9][0-9a-f]{2,3}", path.name):
        options = replace(options, target=options.target or named[0])
    if not (options.target or options.machine):
        raise InputError("a scheduler log does not name its target: give --target, such as --target gfx950", path)
    return regions_of(listed_mir(functions, path), options, amend=LogIndex(functions).amend)
