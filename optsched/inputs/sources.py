"""One kernel's files: the one that is read, and those that hold the same kernel at a later or an earlier stage."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from optsched.formats.files import suffix_of
from optsched.formats.launch_file import entry_beside
from optsched.inputs.folders import ASSEMBLY_SUFFIXES, CODE_OBJECT_SUFFIXES

_TEXT_IR = (".ll", ".llir")
_IN_CACHE_ENTRY = (".llir", ".amdgcn")


class Source(NamedTuple):
    path: Path
    ir: Path | None = None  # that its MIR was made from
    assembly: Path | None = None  # that was made from it

    @classmethod
    def of(cls, forms: Sequence[Path]) -> "Source":
        """From a kernel's files, the first of which is to be read."""
        path, *others = forms
        if suffix_of(path) in (*ASSEMBLY_SUFFIXES, *CODE_OBJECT_SUFFIXES):
            return cls(path)
        ir = None if suffix_of(path) in _TEXT_IR else _first(others, _TEXT_IR)
        return cls(path, ir, _first(others, ASSEMBLY_SUFFIXES))


def forms_of(path: Path) -> list[Path]:
    """A file that the user names, with those that belong to it, best first.

    Only Triton's own files are taken together. Any other `.s` beside a `.ll` may be older than the last edit.
    """
    if path.suffix == ".json" and path.is_file():
        entry = path.with_name(path.name.removeprefix("__grp__"))
        found = [each for each in map(entry.with_suffix, _IN_CACHE_ENTRY) if each.is_file()]
        return found if found and entry_beside(found[0]) else [path]
    shipped = path.with_suffix(".amdgcn") if path.suffix == ".llir" and path.is_file() else None
    return [path, shipped] if shipped and shipped.is_file() else [path]


def _first(files: Sequence[Path], suffixes: Sequence[str]) -> Path | None:
    return next((each for each in files if suffix_of(each) in suffixes), None)
