"""`optsched hints`"""

import sys
from typing import Annotated, Literal

from typer import Option

from optsched.cli.one_region import RegionName, choose_region, prepare_to_solve, reaching
from optsched.cli.options import Cache, Inputs
from optsched.core.errors import InputError
from optsched.inputs.options import LoadOptions
from optsched.solver.options import SolveOptions


def command(
    inputs: Inputs,
    loading: LoadOptions,
    solving: SolveOptions,
    region: RegionName = None,
    format: Annotated[Literal["table", "json"], Option("--format", help="How to print the report.")] = "table",
    cache: Cache = True,
) -> None:
    """Print the sched_group_barrier lines that make a HIP kernel's compiled loop fastest, if any make it faster.

    The input is LLVM IR or MIR. The time limit is for all the patterns that are tried.
    """
    from optsched.analysis.hints.advice import advise
    from optsched.corpus.selection import as_ir
    from optsched.inputs.editing import KernelText
    from optsched.inputs.load import load_regions
    from optsched.report.hints import advice_json, advice_text
    from optsched.solver.budget import Budget

    loading = reaching(loading, region)
    regions = load_regions(map(as_ir, inputs), loading)
    chosen = regions[choose_region(regions, region)]
    try:
        text = KernelText.of(chosen, loading)
    except InputError as error:
        raise InputError(f"hints cannot be tried on {chosen.name}: {error.cause}") from None
    prepare_to_solve("Compiling patterns of groups")
    advice = advise(text, Budget(solving))
    sys.stdout.write((advice_json if format == "json" else advice_text)(chosen, advice))
