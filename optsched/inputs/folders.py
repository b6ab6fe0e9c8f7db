"""Chooses which of a folder's files to read."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

MIR_SUFFIXES = (".mir", ".txt")
IR_SUFFIXES = (".ll", ".llir", ".bc")
ASSEMBLY_SUFFIXES = (".s", ".amdgcn", ".rocmasm", ".asm", ".dis", ".objdump")
OTHER_SUFFIXES = (".json", ".log", ".gz")
# Files like these hold all sorts of things, so in a folder one that is not ours is no error.
GENERAL_SUFFIXES = (".txt", *OTHER_SUFFIXES)


def kernels_in(folder: Path, have_llvm: Callable[[], bool], unreadable: Callable[[OSError], None]) -> list[list[Path]]:
    """Each input in the folder and below, as the files that hold it, best first.

    Files that differ only in suffix are one kernel. Its MIR is best, since that is the scheduler's own input; then IR,
    if it can be compiled; then assembly.
    """
    files = list(_files(folder, unreadable))
    ranking: tuple[str, ...] = MIR_SUFFIXES + ASSEMBLY_SUFFIXES
    if any(file.suffix.lower() in (*IR_SUFFIXES, ".amdgcn") for file in files):
        from optsched.llvm.ir import without_cache_clutter

        files = without_cache_clutter(files, have_llvm())
        ranking = MIR_SUFFIXES + (IR_SUFFIXES + ASSEMBLY_SUFFIXES if have_llvm() else ASSEMBLY_SUFFIXES + IR_SUFFIXES)
    kernels: dict[tuple[Path, bool], list[Path]] = {}
    for file in files:
        if file.suffix.lower() in ranking:
            kernels.setdefault((file.with_suffix(""), True), []).append(file)
        elif file.suffix.lower() in OTHER_SUFFIXES:
            kernels[file, False] = [file]
    order = {suffix: place for place, suffix in enumerate(ranking)}
    return [sorted(forms, key=lambda file: order.get(file.suffix.lower(), 0)) for forms in kernels.values()]


def _files(folder: Path, unreadable: Callable[[OSError], None]) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = sorted(name for name in folders if name[0] != "." and Path(parent, name).resolve() not in seen)
        yield from (Path(parent, name) for name in sorted(names) if name[0] != ".")
