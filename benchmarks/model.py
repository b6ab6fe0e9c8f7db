"""How soon `optsched.Model` proves an optimum under a user's constraint, with the search's help and without.

Each constraint is one that the region's own optimum breaks. It is written either with a helper or directly on `.cp`,
by lot. The time includes building the model. Speedup is the geometric mean of the plain model's time over the helped
one's, on the runs that either proves. A run that is not proved counts as its time limit, and one under 0.01 s as that.
"""

import argparse
import json
import random
import sys
import time
from collections.abc import Callable, Iterator
from itertools import combinations, groupby, islice, pairwise
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import networkx
from tabulate import tabulate

import optsched
from optsched import Model, Region
from optsched.corpus import bundled_regions

SHORTEST_SECONDS = 0.01
Constraint = Callable[[Model], object]


class Forms(NamedTuple):
    helper: Constraint
    direct: Constraint


class Optimum(NamedTuple):
    """What the constraints are drawn against."""

    region: Region
    order: list[int]  # without markers
    issue: tuple[int, ...]
    registers: int
    reach: "networkx.DiGraph[int]"

    def are_free(self, *instructions: int) -> bool:
        return not any(self.reach.has_edge(a, b) for a, b in combinations(sorted(instructions), 2))

    def of_class(self, *slots: str) -> list[int]:
        return [i for i in self.order if self.region.timings[i].slot in slots]


def precedence(best: Optimum, rng: random.Random) -> Forms | None:
    """Two instructions go the other way round; written directly, with 20 cycles between them."""
    early, late = rng.choice([pair for pair in combinations(best.order, 2) if best.are_free(*pair)])
    return Forms(lambda m: m.keep_order([late, early]), lambda m: m.cp.add(m.start[early] >= m.start[late] + 20))


def pinned(best: Optimum, rng: random.Random) -> Forms | None:
    """Each of two instructions issues some cycles later than it does."""
    pins = {i: best.issue[i] + rng.randint(3, 30) for i in rng.sample(best.order, 2)}
    return Forms(
        lambda m: [m.pin(i, cycle) for i, cycle in pins.items()],
        lambda m: [m.cp.add(m.start[i] == cycle) for i, cycle in pins.items()],
    )


def together(best: Optimum, rng: random.Random) -> Forms | None:
    """Three of a class, between which others issue, go in a row; written directly, as close as their holds allow."""
    timings, runs = best.region.timings, []
    for slot in ("ds", "vmem", "matrix", "trans"):
        alike = best.of_class(slot)
        runs += [alike[k : k + 3] for k in range(len(alike) - 2)]
    reach = [sum(timings[i].span for i in run) for run in runs]
    options = [
        (run, most)
        for run, most in zip(runs, reach, strict=True)
        if best.are_free(*run)
        and best.issue[run[2]] - best.issue[run[0]] > most
        and best.order.index(run[2]) - best.order.index(run[0]) > 2
    ]
    if not options:
        return None
    run, most = rng.choice(options)
    return Forms(
        lambda m: m.keep_together(run),
        lambda m: [m.cp.add_linear_constraint(m.start[a] - m.start[b], -most, most) for a, b in combinations(run, 2)],
    )


def in_flight(best: Optimum, rng: random.Random) -> Forms | None:
    """Fewer LDS accesses are in flight at once than the most that are now."""
    loads = {i: best.region.timings[i].latency for i in best.of_class("ds")}
    now = [sum(0 <= best.issue[i] - best.issue[j] < loads[j] for j in loads) for i in loads]
    if max(now, default=0) < 2:
        return None
    most = rng.randint((max(now) + 1) // 2, max(now) - 1)

    def direct(m: Model) -> None:
        flights = [m.cp.new_fixed_size_interval_var(m.start[i], cycles, "") for i, cycles in loads.items()]
        m.cp.add_cumulative(flights, [1] * len(flights), most)

    return Forms(lambda m: m.limit_in_flight(loads, most), direct)


def pattern(best: Optimum, rng: random.Random) -> Forms | None:
    """LDS and matrix instructions form the groups that one of LLVM's orders has; written directly, that very order."""
    timings, mine = best.region.timings, best.of_class("ds", "matrix")

    def groups(order: list[int]) -> list[tuple[str, int]]:
        return [(slot, len(list(run))) for slot, run in groupby(timings[i].slot for i in order)]

    orders = [[i for i in order if i in mine] for order in best.region.orders.values()]
    if not (others := [order for order in orders if groups(order) != groups(mine)]):
        return None
    order = rng.choice(others)
    return Forms(
        lambda m: m.follow_pattern(groups(order), repeat=False),
        lambda m: [m.cp.add(m.start[a] < m.start[b]) for a, b in pairwise(order)],
    )


def registers(best: Optimum, rng: random.Random) -> Forms | None:
    """It holds fewer registers than now, but no fewer than some order does. There is no helper for this."""
    fewest = optsched.solve(best.region, "registers", time_limit=0.3, deterministic=True).value
    if fewest is None or fewest >= best.registers:
        return None
    most = rng.randrange(fewest, best.registers)
    return Forms(*[lambda m: m.cp.add(m.registers <= most)] * 2)


KINDS = {kind.__name__: kind for kind in (precedence, pinned, together, in_flight, pattern, registers)}


def questions(region: Region, number: int, args: argparse.Namespace) -> Iterator[tuple[str, str, Constraint]]:
    """Each kind that applies, in one form, with its constraint. The kinds take turns to come first."""
    found = optsched.solve(region, time_limit=1, deterministic=True)
    if found.order is None or found.issue is None:
        return
    order = [i for i in found.order if region.timings[i].issue]
    reach = networkx.transitive_closure_dag(networkx.DiGraph(region.graph()))
    best = Optimum(region, order, found.issue, found.vector_registers, reach)
    first = number % len(args.kinds)
    for name in args.kinds[first:] + args.kinds[:first]:
        if forms := KINDS[name](best, random.Random(f"{args.seed} {region.name} {name}")):
            form = random.Random(f"{region.name} {name}").choice(Forms._fields)
            yield name, form, getattr(forms, form)


class Run(NamedTuple):
    region: str
    kind: str
    form: str
    plain: bool
    seconds: float = 0
    bound: int | None = None  # None if infeasible
    value: int | None = None

    @property
    def is_proved(self) -> bool:
        return self.bound == self.value


def measure(run: Run, region: Region, constrain: Constraint, args: argparse.Namespace) -> Run:
    began = time.perf_counter()
    m = Model(region)
    constrain(m)
    found = m.solve(args.time_limit, workers=args.workers, seed=args.seed, plain=run.plain)
    run = run._replace(seconds=round(time.perf_counter() - began, 4), bound=found.lower_bound, value=found.value)
    print(json.dumps(run), file=sys.stderr)
    if args.log:
        with args.log.open("a") as log:
            print(json.dumps(run), file=log)
    return run


def contradict(*runs: Run) -> bool:
    values = [run.value for run in runs if run.value is not None]
    return bool(values) and any(run.bound is None or run.bound > min(values) for run in runs)


def table(pairs: list[tuple[Run, Run]]) -> str:
    """Each pair is a plain run and a helped one."""
    lines = []
    for group in (*KINDS, *Forms._fields, "all"):
        chosen = [pair for pair in pairs if group in (pair[0].kind, pair[0].form, "all")]
        ratios = [
            max(plain.seconds, SHORTEST_SECONDS) / max(helped.seconds, SHORTEST_SECONDS)
            for plain, helped in chosen
            if plain.is_proved or helped.is_proved
        ]
        if ratios:
            proved = [sum(run.is_proved for run in side) for side in zip(*chosen, strict=True)]
            lines.append([group, len(chosen), *proved, geometric_mean(ratios)])
    headers = ["Constraint", "Runs", "Proved, plain", "Proved, helped", "Speedup"]
    return tabulate(lines, headers, "github", floatfmt=".1f")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="*", type=Path, help="anything that optsched reads (default: bundled regions)")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument(
        "--each", type=int, help="at most so many constraints for each region (default: one of each kind)"
    )
    parser.add_argument("--one-pass", action="store_true", help="time each loop once, from an idle machine")
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--log", type=Path, help="keeps each run as a line of JSON; runs that it holds are not repeated"
    )
    return parser.parse_args()


def main() -> None:
    args = arguments()
    lines = args.log.read_text().splitlines() if args.log and args.log.exists() else []
    done = {run[:4]: run for run in (Run(*json.loads(line)) for line in lines)}
    Model(optsched.gemm(1, 1, 1)).solve()  # loads the libraries
    pairs = []
    for number, region in enumerate(optsched.load(*(args.inputs or bundled_regions()), one_pass=args.one_pass)):
        for kind, form, constrain in islice(questions(region, number, args), args.each):
            runs = (Run(region.name, kind, form, plain) for plain in (True, False))
            plain, helped = (done.get(run[:4]) or measure(run, region, constrain, args) for run in runs)
            if contradict(plain, helped):
                sys.exit(f"the two contradict each other: {plain}, {helped}")
            pairs.append((plain, helped))
    print(table(pairs))


if __name__ == "__main__":
    main()
