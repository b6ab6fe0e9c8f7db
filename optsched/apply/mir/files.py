"""`apply` on a file of MIR or LLVM IR."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from optsched.apply.mir.finish import AssemblyPass
from optsched.apply.mir.job import Job
from optsched.apply.mir.to_assembly import as_assembly
from optsched.apply.mir.to_mir import as_mir
from optsched.apply.result import Applied
from optsched.core.code import Launch
from optsched.core.errors import InputError
from optsched.core.rematerialisation import restored
from optsched.corpus.selection import names_corpus
from optsched.formats.files import read_text, suffix_of
from optsched.inputs.compiled import load_mir, regions_of
from optsched.inputs.folders import IR_SUFFIXES
from optsched.inputs.options import LoadOptions
from optsched.inputs.sources import Source, forms_of
from optsched.llvm.columns import STOCK, Column
from optsched.llvm.compiler import CompilerError, find_compilers
from optsched.llvm.finishing import finish_ir
from optsched.llvm.ir import TO_MIR, CompiledIr, compile_ir, is_from_triton, suited
from optsched.machine import load_machine
from optsched.solver.options import SolveOptions

NOT_WHAT_TRITON_SHIPS = (
    "Triton's MIR dump is not the code that it ships: another build of LLVM makes it, with no argument preloading. "
    "Give the .llir file of the kernel's entry in Triton's cache"
)
NOT_FROM_THIS_IR = (
    "The .amdgcn file, which counts as the stock code, is not what this compiler makes of the IR. "
    "If either file has been edited, the result may lack that edit."
)


def recompile(
    path: Path,
    loading: LoadOptions,
    solving: SolveOptions,
    strategy: str | None = None,
    last_pass: AssemblyPass | None = None,
) -> tuple[str, Applied]:
    """MIR or LLVM IR in the best order or in that of `strategy`: as MIR, or with `last_pass` as final assembly."""
    compilers, compiled = find_compilers(loading.llc, loading.cache), None
    if suffix_of(path) in IR_SUFFIXES or names_corpus(path):
        compiled = compile_ir(path, compilers, loading.target)
        text, compilers, loading = compiled.mir, [compiled.compiler], replace(loading, target=compiled.target)
    else:
        text = read_text(path)
        compilers = list(suited(compilers, text))
    is_dump = compiled is None and is_from_triton(text)
    if is_dump and last_pass:
        raise InputError(NOT_WHAT_TRITON_SHIPS, path)
    job = load_job(path, text, loading, solving, strategy, compiled)

    def retarget(column: Column) -> Job:
        assert compiled
        asking = compiled.ir._replace(source=column.prepare(compiled.ir.text))
        return load_job(path, asking.compile(compiled.compiler, [TO_MIR]), loading, solving, strategy, compiled)

    text, applied = as_assembly(job, compilers, last_pass, retarget) if last_pass else as_mir(job, compilers)
    notes = [f"{NOT_WHAT_TRITON_SHIPS}."] if is_dump else []
    if compiled:
        notes += compiled.ir.notes
    if _ships_other_code(job):
        notes.append(NOT_FROM_THIS_IR)
    return text, structs.replace(applied, notes=(*applied.notes, *notes))


def _ships_other_code(job: Job) -> bool:
    with suppress(CompilerError):
        return bool(job.ir and job.shipped and finish_ir(job.ir.ir, STOCK, job.ir.compiler).assembly != job.shipped)
    return True


def load_job(
    path: Path, text: str, loading: LoadOptions, solving: SolveOptions, strategy: str | None, ir: CompiledIr | None
) -> Job:
    mir, regions = load_mir(path, text, replace(loading, all_regions=True))
    # With the scheduler left out, nothing rematerialises to keep a wave.
    regions = [structs.replace(each, region=restored(each.region)) for each in regions]
    hot = [each.region.name for each in (regions if loading.all_regions else regions_of(mir, loading))]
    machine = load_machine(regions[0].region.target, loading.machine, loading.overrides)
    budget = loading.max_vector if loading.waves is None else machine.registers.vector_limit(loading.waves)
    shipped, launch = Source.of(forms_of(path)).assembly, Launch(loading.workgroup_waves, loading.lds)
    return Job(mir, regions, hot, machine, solving, strategy, budget, ir, read_text(shipped) if shipped else "", launch)
