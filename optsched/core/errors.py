"""The errors that a user can cause. The command line prints them without a traceback."""

import re
from dataclasses import dataclass
from pathlib import Path

_ENDLESS_WORD = re.compile(r"(?<!\S)(\S{300})\S{100,}")  # as quoted from a damaged file


class OptschedError(Exception):
    """Something that the user can put right."""


class InputError(OptschedError):
    """Bad input, with the file and the line where they are known."""

    def __init__(self, cause: str, file: str | Path | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        cause = _ENDLESS_WORD.sub(r"\1...", self.cause)
        return f"{place}: {cause}" if place else cause


class IllegalScheduleError(OptschedError):
    """An order or a schedule that the region does not allow."""


@dataclass(frozen=True)
class Failure:
    """An input or a region that gave no result."""

    input: str
    message: str
