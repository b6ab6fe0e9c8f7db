"""`optsched reduce`"""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from optsched.cli.one_region import RegionName, choose_region, prepare_to_solve, reaching, usual_strategy
from optsched.cli.real_compilers import COMPILER_HELP, require_order
from optsched.core.errors import InputError
from optsched.core.schedule import Objective
from optsched.inputs.options import LoadOptions
from optsched.inputs.real_compilers import with_compilers
from optsched.solver.options import SolveOptions

if TYPE_CHECKING:
    from optsched.formats.mir import MirRegion
    from optsched.inputs.readers import Reader
    from optsched.llvm.columns import Column


def command(
    input: Annotated[Path, Argument(metavar="INPUT", dir_okay=False, help="A region file, MIR or LLVM IR.")],
    loading: LoadOptions,
    solving: SolveOptions,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE", dir_okay=False, help="NAME.json; from MIR, NAME.mir is written too."),
    ],
    strategy: Annotated[
        str | None, Option(metavar="NAME|FILE", help=f"Whose gap: a strategy, {COMPILER_HELP}.  [default: default]")
    ] = None,
    region: RegionName = None,
    objective: Annotated[Objective, Option(help="Which gap to keep.")] = "cycles",
    format: Annotated[Literal["table", "json"], Option("--format", help="How to print the report.")] = "table",
    cache: Annotated[bool, Option(help="Reuse and keep the whole region's optimum.")] = True,
) -> None:
    """Shrink a region to a few instructions that keep at least half of a strategy's relative gap."""
    from optsched.analysis.reduce.reduction import RecordedOrder, reduce_region
    from optsched.formats.files import write_text
    from optsched.formats.region_file import region_text
    from optsched.inputs.mir_cases import MirCases
    from optsched.inputs.readers import Reader
    from optsched.inputs.sources import Source, forms_of
    from optsched.report.reduction import closing_comment, reduction_json, reduction_text
    from optsched.strategy import load_strategy, strategy_name, strategy_names

    loading, real = with_compilers(loading, [strategy] if strategy else [])
    reader = Reader(reaching(loading, region), real_orders=bool(real))
    regions = reader.read(Source.of(forms_of(input)), notes=[])
    place = choose_region(regions, region)
    strategy = strategy or usual_strategy(regions[place])
    source = reader.last_mir[place] if reader.last_mir else None
    if source is None and (real or (strategy in regions[place].orders and strategy not in strategy_names())):
        raise InputError(f"{strategy} is a compiler's order; give MIR or LLVM IR, on which reduce can rerun it")
    column = _column(reader, source, strategy) if real and source else None
    loaded, name = (RecordedOrder(strategy), strategy) if real else (load_strategy(strategy), strategy_name(strategy))
    region_file, test_file = _outputs(input, output, source)
    cases = MirCases(source, test_file, loading, column) if source else None

    prepare_to_solve("Solving, then shrinking")
    reduction = reduce_region(regions[place], loaded, objective, solving, loading.cache, cases)
    written = {region_file: ""}
    write_text(region_file, region_text(reduction.after.region))
    if cases:
        own, best = reduction.after.order, reduction.after.solution.order or ()
        test = cases.test(reduction.kept, name, own, best, reader.toolchain.compilers)
        write_text(test_file, test.text + closing_comment(reduction, name, objective))
        written[test_file] = test.verdict
    sys.stdout.write((reduction_json if format == "json" else reduction_text)(reduction, name, objective, written))


def _column(reader: "Reader", source: "MirRegion", name: str) -> "Column":
    """With the very compiler that gave the region its order."""
    region = source.region
    require_order(region, name)
    column = next(each for each in reader.toolchain.columns if each.name == name)
    # The origin names the one that read the file, and then its flags.
    readers = (each for each in reader.toolchain.compilers if region.origin.compiler.startswith(each.title))
    compiler = column.compiler or next(readers)
    # The test has none of the function's choice of a strategy, so its command makes that choice.
    asked = None if column.chooses_strategy else source.function.ir.attributes.get("amdgpu-sched-strategy")
    return column._replace(compiler=compiler, flags=(*column.flags, *[f"-amdgpu-sched-strategy={asked}"] * bool(asked)))


def _outputs(input: Path, output: Path, source: "MirRegion | None") -> tuple[Path, Path]:
    """The region file and the test. The one that the user did not name replaces only an earlier reduction."""
    if output.suffix == ".mir" and source is None:
        raise InputError("only a region from MIR can be written as MIR; name a .json file", output)
    paths = output.with_suffix(".json") if output.suffix == ".mir" else output, output.with_suffix(".mir")
    for path in paths[: 2 if source else 1]:
        if path.exists() and input.exists() and path.samefile(input):
            raise InputError("this is the input, and is never written over; choose another -o", path)
        if path.exists() and path != output and not _is_reduction(path):
            raise InputError(f"it would be written beside {output.name}, but holds something else", path)
    return paths


def _is_reduction(path: Path) -> bool:
    from optsched.formats.files import read_text

    return re.search(r'^# Reduced by optsched|^ *"name": ".*\.reduced",$', read_text(path), re.MULTILINE) is not None
