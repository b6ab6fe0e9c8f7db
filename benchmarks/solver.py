"""optsched's solver beside a plain CP-SAT model and, when it is installed, SLOTHY 0.2.2.

  cycles     the fewest cycles of one pass, within the region's limits, with units held from issue: SLOTHY has no queues
  tight      the same, within the fewest vector registers of any recorded order
  registers  the fewest vector registers, with no limits (not SLOTHY)
  period     the shortest period of each loop, within the region's limits and with its queues (not SLOTHY)

Every solver starts from the best recorded order, and every answer is checked. A gap is 1 - bound / value. Proved is the
mean over the seeds. Speedup is the geometric mean of the plain model's time over the solver's, on the runs that either
proves; times under 0.01 s count as 0.01 s.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

import plain_model
from plain_model import Answer, answer_of
from tabulate import tabulate

import optsched
from optsched.core.errors import IllegalScheduleError, InputError
from optsched.core.pressure import peak_pressure, within_limits
from optsched.core.queues import behind_queues
from optsched.core.region import Region
from optsched.core.schedule import Objective, Schedule
from optsched.corpus import bundled_regions
from optsched.solver import driver
from optsched.solver.options import SolveOptions
from optsched.timing.order import check_schedule, time_order

SOLVERS_OF = {
    "cycles": ("optsched", "plain", "slothy"),
    "tight": ("optsched", "plain", "slothy"),
    "registers": ("optsched", "plain"),
    "period": ("optsched", "plain"),
}
BANDS = {"up to 100": (0, 100), "101 to 250": (101, 250), "over 250": (251, math.inf), "all": (0, math.inf)}
SHORTEST_SECONDS = 0.01

Solver = Callable[[Region, Objective, SolveOptions, Schedule], Answer]


class Run(NamedTuple):
    value: int
    bound: int
    seconds: float

    @property
    def gap(self) -> float:
        return 1 - self.bound / self.value if self.value else 0


Trial = dict[str, Run]  # one region and one seed, by solver


def solve_with_optsched(region: Region, objective: Objective, options: SolveOptions, start: Schedule) -> Answer:
    return answer_of(region, driver.solve(region, objective, options, starts=[start.order]))


def ready(name: str) -> Solver:
    """Imports and compiles ahead of the clock."""
    if name == "slothy":
        import slothy_model

        return slothy_model.solve
    if name == "plain":
        return plain_model.solve
    driver.warm_up()
    return solve_with_optsched


def recorded(region: Region) -> Iterator[Schedule]:
    """The recorded orders that keep the edges."""
    for order in region.orders.values():
        with suppress(IllegalScheduleError):
            yield time_order(region, order)


def posed(region: Region, problem: str) -> tuple[Region, list[Schedule]]:
    """The region as the problem has it, and the known schedules that fit."""
    region = region if problem == "period" else behind_queues(region, {}).replace(loop=None)
    source, known = time_order(region, range(region.size)), list(recorded(region))
    if problem == "tight":
        fewest = min(value_of(region, "registers", each) for each in known or [source])
        region = region.replace(limits={"vector": fewest})
    elif problem == "registers":
        region = region.replace(limits={})
    return region, [each for each in (*known, source) if fits(region, each)]


def fits(region: Region, schedule: Schedule) -> bool:
    return within_limits(peak_pressure(region, schedule.order), region.limits)


def value_of(region: Region, objective: Objective, schedule: Schedule) -> int:
    return schedule.cycles if objective == "cycles" else peak_pressure(region, schedule.order)["vector"]


def measure(
    region: Region, objective: Objective, known: list[Schedule], solvers: dict[str, Solver], runs: list[SolveOptions]
) -> list[Trial]:
    start = min(known, key=lambda each: value_of(region, objective, each))
    trials: list[Trial] = [{} for _ in runs]
    for trial, options in zip(trials, runs, strict=True):
        for name, solver in solvers.items():
            began = time.perf_counter()
            claimed, bound = solver(region, objective, options, start)
            seconds = time.perf_counter() - began
            schedule = check_schedule(region, claimed.order, claimed.issue)
            if not fits(region, schedule):
                sys.exit(f"{region.name}: the schedule of {name} breaks a register limit")
            trial[name] = Run(value_of(region, objective, schedule), bound, seconds)
        cells = (f"{name} {run.bound}..{run.value} in {run.seconds:.2f} s" for name, run in trial.items())
        print(f"{region.name} ({region.size}), seed {options.seed}: {', '.join(cells)}", file=sys.stderr)
    bound, prover = max((run.bound, name) for trial in trials for name, run in trial.items())
    value, finder = min((run.value, name) for trial in trials for name, run in trial.items())
    if bound > min(value, value_of(region, objective, start)):
        sys.exit(f"{region.name}: {prover} claims a bound of {bound}, but {finder} or the start does better")
    return trials


def speedup(trials: list[Trial], name: str) -> str:
    ratios = [
        max(trial["plain"].seconds, SHORTEST_SECONDS) / max(trial[name].seconds, SHORTEST_SECONDS)
        for trial in trials
        if "plain" in trial and 0 in (trial["plain"].gap, trial[name].gap)
    ]
    return f"{geometric_mean(ratios):.1f}" if ratios else "-"


def table(results: list[tuple[int, list[Trial]]], names: list[str]) -> str:
    """`results` has each region's size and trials."""
    rows = []
    for band, (least, most) in BANDS.items():
        regions = [trials for size, trials in results if least <= size <= most]
        trials = [trial for each in regions for trial in each]
        for name in names if trials else ():
            gaps = [100 * trial[name].gap for trial in trials]
            proved = f"{round(gaps.count(0) / len(regions[0]), 1):g} of {len(regions)}"
            rows.append([band, name, proved, f"{fmean(gaps):.2f} %", f"{max(gaps):.1f} %", speedup(trials, name)])
    headers = ["Instructions", "Solver", "Proved", "Mean gap", "Worst gap", "Speedup"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="*", type=Path, help="anything that optsched reads (default: bundled regions)")
    parser.add_argument("--held-out", action="store_true", help="the regions in benchmarks/held_out")
    parser.add_argument("--least-size", type=int, default=0, help="leave out regions with fewer instructions")
    parser.add_argument("--every", type=int, default=1, help="take only every so many of the others")
    parser.add_argument("--problem", choices=SOLVERS_OF, default="cycles")
    parser.add_argument("--solvers", nargs="+", choices=SOLVERS_OF["cycles"], help="default: all that apply")
    parser.add_argument("--seeds", type=int, default=3, help="how many (default: 3)")
    parser.add_argument("--time-limit", type=float, default=10, help="seconds for each solve (default: 10)")
    parser.add_argument("--workers", type=int, default=SolveOptions().workers)
    args = parser.parse_args()
    if min(args.seeds, args.every, args.time_limit, args.workers) <= 0:
        parser.error("--seeds, --every, --time-limit and --workers must be above 0")
    usable = [name for name in SOLVERS_OF[args.problem] if name != "slothy" or find_spec("slothy")]
    args.solvers = args.solvers or usable
    if not set(args.solvers) <= set(usable):
        parser.error(f"the installed solvers for {args.problem} are: {', '.join(usable)}")
    if args.held_out:
        args.inputs += sorted((Path(__file__).parent / "held_out").glob("*.json"))
    return args


def main() -> None:
    args = arguments()
    try:
        regions = optsched.load(*(args.inputs or bundled_regions()))
    except InputError as error:
        sys.exit(str(error))
    solvers = {name: ready(name) for name in args.solvers}
    objective: Objective = "registers" if args.problem == "registers" else "cycles"
    runs = [SolveOptions(args.time_limit, args.workers, seed) for seed in range(args.seeds)]
    results = []
    chosen = [each for each in regions if each.size >= args.least_size and (each.loop or args.problem != "period")]
    for given in chosen[:: args.every]:
        region, known = posed(given, args.problem)
        if known:
            results.append((region.size, measure(region, objective, known, solvers, runs)))
        else:
            print(f"{region.name}: left out, as no recorded order fits its limits", file=sys.stderr)
    if not results:
        sys.exit(f"no region poses the {args.problem} problem")
    print(table(results, list(solvers)))


if __name__ == "__main__":
    main()
