"""`apply` on a file of MIR or LLVM IR."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from optsched.apply.mir.job import Job
from optsched.apply.mir.run import apply_orders
from optsched.apply.result import Applied
from optsched.core.code import Launch
from optsched.core.rematerialisation import restored
from optsched.corpus.selection import names_corpus
from optsched.formats.files import read_text, write_text
from optsched.inputs.compiled import load_mir
from optsched.inputs.folders import IR_SUFFIXES
from optsched.inputs.options import LoadOptions
from optsched.inputs.sources import Source, forms_of
from optsched.llvm.compiler import find_compilers
from optsched.llvm.ir import compile_ir, suited
from optsched.machine import load_machine
from optsched.solver.options import SolveOptions


def apply_file(
    path: Path, output: Path, loading: LoadOptions, solving: SolveOptions, strategy: str | None = None
) -> Applied:
    """Write the MIR of `path`, which is MIR or LLVM IR, to `output` in the best order or in that of `strategy`."""
    compilers, compiled = find_compilers(loading.llc, loading.cache), None
    if path.suffix.lower() in IR_SUFFIXES or names_corpus(path):
        compiled = compile_ir(path, compilers, loading.target)
        text, compilers, loading = compiled.mir, [compiled.compiler], replace(loading, target=compiled.target)
    else:
        text = read_text(path)
        compilers = list(suited(compilers, text))
    mir, regions = load_mir(path, text, replace(loading, all_regions=True))
    # With the scheduler left out, nothing rematerialises to keep a wave.
    regions = [structs.replace(each, region=restored(each.region)) for each in regions]
    hot = regions if loading.all_regions else load_mir(path, text, loading)[1]
    machine = load_machine(regions[0].region.target, loading.machine, loading.overrides)
    budget = loading.max_vector if loading.waves is None else machine.registers.vector_limit(loading.waves)
    shipped, launch = Source.of(forms_of(path)).assembly, Launch(loading.workgroup_waves, loading.lds)
    names, stock = [each.region.name for each in hot], read_text(shipped) if shipped else ""
    job = Job(mir, regions, names, machine, solving, strategy, budget, compiled, stock, launch)
    text, applied = apply_orders(job, compilers)
    write_text(output, text)
    return applied
