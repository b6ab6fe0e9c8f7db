"""`apply` on every kernel in a folder."""

from collections.abc import Iterator
from pathlib import Path

from optsched.apply.files import Request, apply_file, refuse_input, warm_up
from optsched.apply.result import Applied, AppliedFile, AppliedFolder
from optsched.core.errors import InputError, OptschedError
from optsched.formats.files import read_text, suffix_of, unzipped
from optsched.formats.mir import looks_like_mir
from optsched.formats.mir.printed import is_printed
from optsched.inputs.folders import ASSEMBLY_SUFFIXES, IR_SUFFIXES, MIR_SUFFIXES, contents_of
from optsched.running.processes import CAN_FORK, run_in_processes
from optsched.solver.options import available_cores


def apply_folder(folder: Path, output: Path, request: Request) -> AppliedFolder:
    """Each kernel in the folder and below, to the same place under `output`. A file that fails stops no other."""
    paths = _inputs(folder, output)
    names = (unzipped(each).with_suffix(".mir") if suffix_of(each) in IR_SUFFIXES else each for each in paths)
    outputs = [output / each.relative_to(folder) for each in names]

    def work(number: int) -> Applied | str:
        try:
            return apply_file(paths[number], outputs[number], request)
        except OptschedError as error:
            return str(error)

    for kind in {suffix_of(each) in ASSEMBLY_SUFFIXES for each in paths}:
        warm_up(request, for_assembly=kind)
    jobs = min(request.loading.jobs or available_cores(), len(paths)) if CAN_FORK else 1
    outcomes = run_in_processes(work, len(paths), jobs) if jobs > 1 else ((x, work(x)) for x in range(len(paths)))
    done: dict[int, AppliedFile] = {}
    interrupted = False
    try:
        for number, outcome in outcomes:
            applied, error = (None, outcome) if isinstance(outcome, str) else (outcome, "")
            done[number] = AppliedFile(str(paths[number]), str(outputs[number]), applied, error)
            if jobs == 1 and applied and applied.interrupted:
                raise KeyboardInterrupt
    except KeyboardInterrupt:
        interrupted = True
    return AppliedFolder(files=tuple(done[each] for each in sorted(done)), interrupted=interrupted)


def _inputs(folder: Path, output: Path) -> list[Path]:
    refuse_input(folder, output)
    if output.exists() and not output.is_dir():
        raise InputError("this is a file; the result of a folder is a folder", output)
    if output.resolve() in folder.resolve().parents:
        raise InputError("this holds the input, which could be written over", output)
    paths = [each for each in _kernel_files(folder) if not each.resolve().is_relative_to(output.resolve())]
    if not paths:
        raise InputError("there is no assembly, MIR or LLVM IR in this folder", folder)
    return paths


def _kernel_files(folder: Path) -> Iterator[Path]:
    """Where a kernel is there in several forms, its assembly: that is the code which runs."""

    def unreadable(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", error.filename)

    for forms in contents_of(folder, lambda: True, unreadable).kernels:
        first = min(forms, key=lambda each: suffix_of(each) not in ASSEMBLY_SUFFIXES)
        is_code = suffix_of(first) in (*ASSEMBLY_SUFFIXES, *MIR_SUFFIXES, *IR_SUFFIXES)
        if is_code and (suffix_of(first) != ".txt" or _is_dump(first)):
            yield first


def _is_dump(path: Path) -> bool:
    try:
        return looks_like_mir(text := read_text(path)) and not is_printed(text)
    except InputError:
        return False
