"""Chooses which of a folder's files to read: each kernel once, and never before it has been optimised."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from optsched.formats.files import suffix_of, unzipped

MIR_SUFFIXES = (".mir", ".txt")
IR_SUFFIXES = (".ll", ".llir", ".bc")
ASSEMBLY_SUFFIXES = (".s", ".amdgcn", ".rocmasm", ".asm", ".dis", ".objdump")
CODE_OBJECT_SUFFIXES = (".hsaco", ".co", ".hipfb", ".o")
OTHER_SUFFIXES = (".json", ".log", ".gz")
# Files like these hold all sorts of things, so in a folder one that is not ours is no error.
GENERAL_SUFFIXES = (".txt", ".o", *OTHER_SUFFIXES)

# Bitcode beside assembly is nearly always an earlier stage of it, and nothing in its name says which.
_RANKING_WITH_LLVM = (*MIR_SUFFIXES, ".ll", ".llir", *ASSEMBLY_SUFFIXES, *CODE_OBJECT_SUFFIXES, ".bc")
_RANKING_WITHOUT = (*MIR_SUFFIXES, *ASSEMBLY_SUFFIXES, *CODE_OBJECT_SUFFIXES, *IR_SUFFIXES)

# The names that `--save-temps` gives in clang, hipcc and the linker.
_PREPROCESSED_SUFFIXES = (".hipi", ".cui", ".cli", ".i", ".ii")
_OTHER_PROCESSOR = re.compile(r"-(host-(x86_64|aarch64|powerpc64le|riscv64)|\w+-(nvptx|spirv)64)-")
_BEFORE_OPTIMISING = re.compile(r"\.(tmp|\d+\.\d\.(preopt|promote|internalize|import))\.bc$")
_LINKED = re.compile(r"(.*)\.\d+\.\d\.(opt|precodegen)\.bc")


class Contents(NamedTuple):
    kernels: list[list[Path]]  # each input, as the files that hold it, best first
    early: list[Path]  # code that the compiler had not finished optimising
    foreign: list[Path]  # code for the host, or for another make of GPU


def contents_of(folder: Path, have_llvm: Callable[[], bool], unreadable: Callable[[OSError], None]) -> Contents:
    """The inputs in the folder and below.

    Files that differ only in suffix are one kernel. Its MIR is best, since that is the scheduler's own input; then IR,
    if it can be compiled; then assembly.
    """
    found = Contents([], [], [])
    for files in _files_by_folder(folder, unreadable):
        names = {file.name for file in files}
        linked = any(map(_LINKED.fullmatch, names))
        wanted = []
        for file in _without_copies(_without_cache_clutter(files)):
            if _is_foreign(file, names):
                found.foreign.append(file)
            elif _is_early(file, names, linked):
                found.early.append(file)
            else:
                wanted.append(file)
        found.kernels.extend(_grouped(wanted, have_llvm))
    return found


def is_unoptimised(file: Path) -> bool:
    """Whether this is bitcode that `--save-temps` kept from before the optimiser ran."""
    if file.suffix != ".bc":
        return False
    # Where the optimiser's result is bitcode too, its input is the `.tmp.bc`.
    from_front_end = _has_source(file) and not file.with_suffix(".tmp.bc").exists()
    return from_front_end or bool(_BEFORE_OPTIMISING.search(file.name))


def _has_source(file: Path) -> bool:
    return any(file.with_suffix(suffix).exists() for suffix in _PREPROCESSED_SUFFIXES)


def _is_early(file: Path, names: set[str], linked: bool) -> bool:
    """`linked` says that the folder holds the result of link-time optimisation, which outdates each source's own."""
    if stage := _LINKED.fullmatch(file.name):
        return stage[2] == "opt" or f"{stage[1]}.lto.s" in names
    return is_unoptimised(file) or (linked and file.suffix == ".bc" and _has_source(file))


def _is_foreign(file: Path, names: set[str]) -> bool:
    is_code = suffix_of(file) in (*IR_SUFFIXES, *ASSEMBLY_SUFFIXES)
    return is_code and (bool(_OTHER_PROCESSOR.search(file.name)) or f"{file.stem}.ptx" in names)


def _without_cache_clutter(files: list[Path]) -> list[Path]:
    """Of an entry in Triton's cache, only the IR and the assembly."""
    if any(file.name.startswith("__grp__") for file in files):
        return [file for file in files if file.suffix in (".llir", ".amdgcn")]
    return files


def _without_copies(files: list[Path]) -> list[Path]:
    """A build's objects hold, under other names, the kernels of any assembly or code objects beside them."""
    if any(suffix_of(file) in (*ASSEMBLY_SUFFIXES, ".hsaco", ".co") for file in files):
        return [file for file in files if suffix_of(file) not in (".o", ".hipfb")]
    return files


def _grouped(files: Iterable[Path], have_llvm: Callable[[], bool]) -> Iterator[list[Path]]:
    kernels: dict[tuple[Path, bool], list[Path]] = {}
    for file in files:
        if suffix_of(file) in _RANKING_WITHOUT:
            kernels.setdefault((unzipped(file).with_suffix(""), True), []).append(file)
        elif file.suffix.lower() in OTHER_SUFFIXES:
            kernels[file, False] = [file]
    for forms in kernels.values():
        if len(forms) > 1:
            # Looking for an LLVM takes time, so only a choice that depends on it does.
            compilable = any(suffix_of(file) in IR_SUFFIXES for file in forms) and have_llvm()
            ranking = _RANKING_WITH_LLVM if compilable else _RANKING_WITHOUT
            forms = sorted(forms, key=lambda file: ranking.index(suffix_of(file)))
        yield forms


def _files_by_folder(folder: Path, unreadable: Callable[[OSError], None]) -> Iterator[list[Path]]:
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = sorted(name for name in folders if name[0] != "." and Path(parent, name).resolve() not in seen)
        yield [Path(parent, name) for name in sorted(names) if name[0] != "."]
