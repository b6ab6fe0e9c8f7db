"""Turns what `-print-before` and `-print-after` write into MIR, line for line."""

import re
from pathlib import Path

from optsched.core.errors import InputError

_STARTS = re.compile(r"^# Machine code for function (.*): .*$", re.MULTILINE)
_BANNER = re.compile(r"#? ?\*\*\* IR Dump (.*?) \*\*\*")
_SLOT_INDEX = re.compile(r"^[0-9]+B(?=\s)", re.MULTILINE)
_WANTED = re.compile(r"Before .*\bmachine-scheduler\b|Before MachineSchedulerPass")


def is_printed(text: str) -> bool:
    return _STARTS.search(text) is not None and "\nbody:" not in text


def without_slot_indexes(text: str) -> str:
    return _SLOT_INDEX.sub("", text)


def printed_as_mir(text: str, path: str | Path) -> str:
    """Of a function that is printed several times, the listing before the scheduler is taken."""
    lines = without_slot_indexes(text).split("\n")
    listings: dict[str, list[tuple[str, range]]] = {}
    banner, name, start = "", None, 0
    for index, line in enumerate(lines):
        if found := _BANNER.match(line):
            banner = found[1]
        elif found := _STARTS.match(line):
            if name is not None:
                break
            name, start = found[1], index
        elif line.startswith("# End machine code") and name is not None:
            listings.setdefault(name, []).append((banner, range(start, index)))
            name = None
    if name is not None:
        raise InputError(f"the listing of {name} does not end: the file seems to be cut short", path, start + 1)
    mir = [""] * len(lines)
    for name, versions in listings.items():
        wanted = [span for banner, span in versions if len(versions) == 1 or _WANTED.match(banner)]
        if len(wanted) != 1:
            cause = f"{name} is listed {len(versions)} times; print it once, with -print-before=machine-scheduler"
            raise InputError(cause, path, versions[1][1].start + 1)
        [span] = wanted
        first = next((index for index in span if lines[index].lstrip().startswith("bb.")), span.stop)
        if first - span.start < 2:
            raise InputError("an empty line must come before a function's first block", path, first + 1)
        # The two lines that are always there have to hold the header, so `---` is left to the end of the one before.
        mir[span.start], mir[first - 1] = "name: '{}'".format(name.replace("'", "''")), "body: |"
        mir[first : span.stop + 1] = [*(f"  {line}" for line in lines[first : span.stop]), "..."]
    return "\n".join(mir)
