"""`apply` on one file. Assembly is rewritten as it stands; MIR and IR go through a compiler."""

from collections.abc import Callable, Set
from dataclasses import dataclass
from pathlib import Path

from optsched.apply.assembly.options import SearchOptions
from optsched.apply.result import Applied
from optsched.core.errors import InputError
from optsched.corpus.selection import names_corpus
from optsched.formats.assembly import is_assembly, is_trace
from optsched.formats.files import read_bytes, read_text, suffix_of, text_of, write_text
from optsched.formats.launch_file import launch_beside
from optsched.formats.mir import looks_like_mir
from optsched.formats.mir.printed import is_printed
from optsched.inputs.folders import ASSEMBLY_SUFFIXES, CODE_OBJECT_SUFFIXES, IR_SUFFIXES
from optsched.inputs.options import LoadOptions
from optsched.inputs.readers import is_machine_code
from optsched.inputs.sources import forms_of
from optsched.solver.options import SolveOptions


@dataclass(frozen=True)
class Request:
    loading: LoadOptions
    solving: SolveOptions
    strategy: str | None = None  # for MIR: write its order, and not the best
    lifted: Set[str] = frozenset()  # for assembly: the author's marks that need not hold
    announce: Callable[[str], None] | None = None  # is told of one-time compilation

    @property
    def search(self) -> SearchOptions:
        solving = self.solving
        limit = self.loading.max_vector
        return SearchOptions(solving.time_limit, solving.seed, solving.deterministic, frozenset(self.lifted), limit)


def apply_file(path: Path, output: Path, request: Request) -> Applied:
    """Assembly is written as assembly, and MIR and LLVM IR as MIR unless `output` has a suffix of assembly."""
    refuse_input(path, output)
    if request.loading.compilers:
        raise InputError("--compiler adds a column to `gap`; `apply` takes its compiler from --llc")
    if output.is_dir():
        raise InputError("this is a folder; give the name of the file to write", output)
    is_of_assembly = _holds_assembly(path)
    _refuse_misleading_name(output, is_of_assembly=is_of_assembly)
    if not is_of_assembly:
        return _apply_before_allocation(path, output, request)
    if request.strategy is not None:
        raise InputError("--strategy is for MIR and LLVM IR, since a strategy runs before register allocation", path)

    from optsched.apply.assembly.run import rewrite_assembly

    options, text, entry = request.search, read_text(path, verbatim=True), launch_beside(path)
    text, applied = rewrite_assembly(
        text, request.loading, options, entry=entry, path=str(path), announce=request.announce
    )
    write_text(output, text)
    return applied


def _apply_before_allocation(path: Path, output: Path, request: Request) -> Applied:
    from optsched.apply.mir.files import recompile
    from optsched.apply.mir.finish import AssemblyPass

    for each in forms_of(path):
        refuse_input(each, output)
    to_assembly = suffix_of(output) in ASSEMBLY_SUFFIXES
    if request.lifted and not to_assembly:
        raise InputError("--lift is for assembly, as the input or the output", path)
    last_pass = AssemblyPass(request.loading, request.search, announce=request.announce) if to_assembly else None
    warm_up(request, for_assembly=False)
    text, applied = recompile(path, request.loading, request.solving, request.strategy, last_pass)
    write_text(output, text)
    return applied


def refuse_input(path: Path, output: Path) -> None:
    if path.exists() and output.resolve().exists() and output.resolve().samefile(path):
        raise InputError("this is the input, and `apply` never writes over it", output)


def _refuse_misleading_name(output: Path, *, is_of_assembly: bool) -> None:
    suffix = suffix_of(output)
    if suffix in (*IR_SUFFIXES, *CODE_OBJECT_SUFFIXES) or (is_of_assembly and suffix == ".mir"):
        names = ".s, for assembly" if is_of_assembly else ".s for assembly, or .mir for MIR"
        raise InputError(f"`apply` cannot make a {suffix} file of this input; end the name in {names}", output)


def _holds_assembly(path: Path) -> bool:
    suffix = suffix_of(path)
    if suffix in (*ASSEMBLY_SUFFIXES, *IR_SUFFIXES, ".mir") or names_corpus(path):
        return suffix in ASSEMBLY_SUFFIXES
    if is_machine_code(content := read_bytes(path)):
        raise InputError(
            "machine code cannot be rewritten; give its assembly, which `-S` or `--save-temps` writes", path
        )
    if is_printed(text := text_of(content, path)):
        raise InputError(
            "a printed listing cannot be compiled again; give `llc -stop-before=machine-scheduler`'s MIR", path
        )
    if looks_like_mir(text):
        return False
    if suffix == ".json" or is_trace(text) or not is_assembly(text):
        raise InputError("`apply` needs assembly, MIR or LLVM IR: no other input can be compiled again", path)
    return True


def warm_up(request: Request, *, for_assembly: bool) -> None:
    if for_assembly:
        from optsched.apply.assembly.search import annealer

        annealer.warm_up(request.announce)
    elif request.strategy is None:
        from optsched.solver import driver

        driver.warm_up(request.announce)
