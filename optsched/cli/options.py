"""Options that commands share.

A parameter annotated `LoadOptions`, `SolveOptions` or `RunOptions` stands for that whole group of options, and the
command receives the finished object.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from optsched.inputs.options import LoadOptions
from optsched.running.cache import default_cache
from optsched.running.options import RunOptions
from optsched.solver.options import SolveOptions


def _page(path: Path | None) -> Path | None:
    """In `--html a.mir b.mir`, the user has forgotten the page's name."""
    if path is not None and path.is_file() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm"):
        raise BadParameter(f"{path} exists and is not a page, so it is not overwritten")
    return path


INPUT_HELP = (
    "Assembly, code objects, LLVM IR, MIR, region files, scheduler logs or traces; folders of them, such as Triton's "
    "cache; or corpus:FILTERS."
)
Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help=INPUT_HELP, show_default=False)]
Format = Annotated[Literal["table", "markdown", "csv", "json"], Option("--format", help="How to print the report.")]
Html = Annotated[
    Path | None, Option(metavar="FILE", dir_okay=False, callback=_page, help="Also write a self-contained page.")
]
Details = Annotated[bool, Option("--details", help="Show every region, and all that is known of each.")]
Cache = Annotated[bool, Option(help="Reuse and keep results and compilations.")]
Target = Annotated[str | None, Option(metavar="NAME", help="The GPU, such as gfx950, for an input that names none.")]
MachineName = Annotated[
    str | None, Option(metavar="NAME|FILE", help="The profile (hardware, coexec, llvm) or machine file to time with.")
]
Overrides = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Replace one number of the machine.")]
WorkgroupWaves = Annotated[int | None, Option(metavar="N", help="The waves in a workgroup, if the input does not say.")]
Lds = Annotated[int | None, Option(metavar="BYTES", help="The LDS that a workgroup takes, likewise.")]


TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="For each solve.  [default: 10]")]
Tolerance = Annotated[float, Option(metavar="PERCENT", help="End a solve once its range is this narrow.")]
Workers = Annotated[int | None, Option(metavar="N", help="Threads in one solve.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds the search.")]
Deterministic = Annotated[bool, Option("--deterministic", help="Count work in place of time, so that a run repeats.")]


def _load_options(
    target: Target = None,
    machine: MachineName = None,
    overrides: Overrides = None,
    max_vector: Annotated[int | None, Option(metavar="N", min=0, help="Replace the limit on vector registers.")] = None,
    waves: Annotated[
        int | None, Option(metavar="N", min=1, help="Limit registers to what N waves allow; run N of compiled code.")
    ] = None,
    workgroup_waves: WorkgroupWaves = None,
    lds: Lds = None,
    through: Annotated[list[str] | None, Option(metavar="BLOCK", help="Time the path through this block.")] = None,
    skip: Annotated[list[str] | None, Option(metavar="BLOCK", help="Time a path that avoids this block.")] = None,
    all_regions: Annotated[bool, Option("--all-regions", help="Take every region, not only the hot ones.")] = False,
    one_pass: Annotated[bool, Option("--one-pass", help="Time a loop body once, from an idle machine.")] = False,
    llc: Annotated[
        str | None, Option(metavar="'[LLC] FLAGS'", help="The compiler and your flags for it; `none` to run none.")
    ] = None,
    compilers: Annotated[
        list[str] | None, Option("--compiler", metavar="'NAME=[LLC] FLAGS'", help="Also record this compiler's orders.")
    ] = None,
) -> LoadOptions:
    return LoadOptions(
        *(target, machine, tuple(overrides or ()), max_vector, waves, all_regions, one_pass),
        *(llc, tuple(compilers or ()), workgroup_waves, lds, tuple(through or ()), tuple(skip or ())),
    )


def _solve_options(
    time_limit: TimeLimit = None,
    tolerance: Tolerance = 0,
    workers: Workers = None,
    seed: Seed = 0,
    deterministic: Deterministic = False,
) -> SolveOptions:
    return RunOptions(time_limit, workers, seed=seed, deterministic=deterministic, tolerance=tolerance).for_one_solve()


def _run_options(
    time_limit: TimeLimit = None,
    tolerance: Tolerance = 0,
    workers: Workers = None,
    jobs: Annotated[int | None, Option(metavar="N", help="Regions at once.")] = None,
    seed: Seed = 0,
    deterministic: Deterministic = False,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
) -> RunOptions:
    return RunOptions(time_limit, workers, jobs, seed, deterministic, cluster=cluster, tolerance=tolerance)


def _idle_options(
    time_limit: Annotated[float | None, Option(hidden=True)] = None,
    workers: Annotated[int | None, Option(hidden=True)] = None,
    jobs: Annotated[int | None, Option(hidden=True)] = None,
    seed: Annotated[int, Option(hidden=True)] = 0,
) -> None:
    """Every command with inputs takes these, so that a script can pass one set of options to all."""
    RunOptions(time_limit, workers, jobs, seed)


GROUPS: dict[object, Callable[..., object]] = {
    LoadOptions: _load_options,
    SolveOptions: _solve_options,
    RunOptions: _run_options,
}


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer wants it, with one parameter for each option."""
    own = inspect.signature(command, eval_str=True).parameters
    builders = {
        name: GROUPS[each.annotation]
        for name, each in own.items()
        if isinstance(each.annotation, type) and each.annotation in GROUPS
    }
    members = {name: inspect.signature(builder).parameters for name, builder in builders.items()}
    flat = [each for name, each in own.items() if name not in builders]
    flat += [each for group in members.values() for each in group.values()]
    shared = inspect.signature(_idle_options).parameters.values() if builders else ()
    idle = [each for each in shared if all(each.name != used.name for used in flat)]
    flat += idle

    @wraps(command)
    def expanded(**values: Any) -> None:
        # These two hold for reading the inputs too.
        reading: dict[str, Any] = {
            "cache": None if values.get("cache") is False else default_cache(),
            "jobs": values.get("jobs"),
        }
        _idle_options(**{each.name: values.pop(each.name) for each in idle})
        groups = {name: build(**{key: values.pop(key) for key in members[name]}) for name, build in builders.items()}
        groups |= {name: replace(each, **reading) for name, each in groups.items() if isinstance(each, LoadOptions)}
        command(**values, **groups)

    expanded.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in flat}
    return expanded
