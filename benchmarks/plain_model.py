"""One pass of a region as a direct CP-SAT model: a start variable for each instruction, and global constraints."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import groupby
from typing import NamedTuple

from ortools.sat.python.cp_model import FEASIBLE, OPTIMAL, UNKNOWN, CpModel, CpSolver, CpSolverStatus, IntVar

from optsched.core.pressure import FILES_OF, peak_pressure
from optsched.core.region import Limit, Region
from optsched.core.schedule import Objective, Schedule
from optsched.solver.options import SolveOptions
from optsched.timing.order import check_schedule, time_order

Times = Mapping[int, IntVar]  # by instruction


class Answer(NamedTuple):
    schedule: Schedule
    bound: int


class Precedence:
    """The DAG without its markers. They take no time and no registers, so a path through them is just an edge."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.issuing = [index for index, timing in enumerate(region.timings) if timing.issue]
        self.waits: list[dict[int, int]] = []  # for each instruction: an issuing one before it -> cycles between them
        self.to_end = {index: region.timings[index].span for index in self.issuing}
        for timing, incoming in zip(region.timings, region.edges_into, strict=True):
            waits: dict[int, int] = {}
            for before, _, _, latency in incoming:
                paths = {before: latency} if before in self.to_end else self.waits[before]
                for source, cycles in paths.items():
                    port = region.timings[source].issue if timing.issue else 0
                    waits[source] = max(waits.get(source, 0), cycles, port)
            self.waits.append(waits)
            if not timing.issue:
                self.to_end |= {source: max(self.to_end[source], cycles) for source, cycles in waits.items()}

    def schedule(self, solver: CpSolver, times: Times) -> Schedule:
        """The solver's schedule with the markers back in, less any slack that an unfinished search left."""
        issue = [
            solver.value(times[index])
            if index in times
            else max((solver.value(times[source]) + cycles for source, cycles in waits.items()), default=0)
            for index, waits in enumerate(self.waits)
        ]
        order = sorted(range(self.region.size), key=issue.__getitem__)
        as_found = check_schedule(self.region, order, issue)
        return min(as_found, time_order(self.region, order), key=lambda each: each.cycles)


def share_port(model: CpModel, region: Region, times: Times) -> None:
    model.add_no_overlap(model.new_fixed_size_interval_var(at, region.timings[i].issue, "") for i, at in times.items())


def share_units(model: CpModel, region: Region, times: Times, but: Collection[str] = ()) -> None:
    holds = defaultdict(list)
    for index, at in times.items():
        for unit, cycles in region.timings[index].units.items():
            if unit not in but:
                # A hold of 0 still waits for the unit, and the port keeps others out of that cycle anyway.
                holds[unit].append(model.new_fixed_size_interval_var(at, cycles or 1, ""))
    for intervals in holds.values():
        model.add_no_overlap(intervals)


def keep_windows(model: CpModel, region: Region, times: Times) -> None:
    """Each class is a resource. A closed stretch of a window takes one share, and an instruction takes them all."""
    stretches = defaultdict(list)
    for index, at in times.items():
        for slot, stages in region.timings[index].window.items():
            for state, run in groupby(range(1, len(stages)), stages.__getitem__):  # the port covers stage 0
                if state == "0":
                    first, *rest = run
                    stretches[slot].append(model.new_fixed_size_interval_var(at + first, 1 + len(rest), ""))
    for slot, closed in stretches.items():
        issues = [
            model.new_fixed_size_interval_var(at, 1, "") for i, at in times.items() if region.timings[i].slot == slot
        ]
        if issues:
            shares = len(closed)
            model.add_cumulative([*issues, *closed], [shares] * len(issues) + [1] * shares, shares)


def keep_limits(model: CpModel, region: Region, times: Times, end: int, limits: Mapping[Limit, int | IntVar]) -> None:
    """Each limit is a resource that live values share. The entry is at -1, and every time is below `end`."""
    written, released = {}, defaultdict(list)
    for index, at in times.items():
        instruction = region.instructions[index]
        written |= dict.fromkeys(instruction.defs, at)
        for read in instruction.uses:
            released[read].append(at + 1 if instruction.early_clobber else at)
    counted = {file for limit in limits for file in FILES_OF[limit]}
    lives = []
    for index, value in enumerate(region.values):
        if value.file not in counted:
            continue
        birth = written.get(index, -1)
        if value.live_out or (index not in written and index not in released):
            death = end
        elif len(ends := released.get(index) or [birth + 1]) == 1:
            (death,) = ends
        else:
            death = model.new_int_var(0, end, "")
            model.add_max_equality(death, ends)
        lives.append((value, model.new_interval_var(birth, model.new_int_var(1, end + 1, ""), death, "")))
    for limit, most in limits.items():
        held = [(value, life) for value, life in lives if value.file in FILES_OF[limit]]
        model.add_cumulative([life for _, life in held], [value.width for value, _ in held], most)


def configure(solver: CpSolver, options: SolveOptions, began: float) -> None:
    """Building the model counts against the time limit, as it does for optsched."""
    solver.parameters.max_time_in_seconds = max(0, options.time_limit - (time.perf_counter() - began))
    solver.parameters.num_workers = options.workers
    solver.parameters.random_seed = options.seed


def proved_bound(solver: CpSolver, status: CpSolverStatus) -> int:
    if status not in (OPTIMAL, FEASIBLE, UNKNOWN):
        raise AssertionError(f"a model that its start satisfies is {solver.status_name(status)}")
    return max(0, math.ceil(round(solver.best_objective_bound, 3)))


def solve(region: Region, objective: Objective, options: SolveOptions, start: Schedule) -> Answer:
    """`start` fits the limits. It is the hint, and caps the objective."""
    began, model, solver, dag = time.perf_counter(), CpModel(), CpSolver(), Precedence(region)
    if objective == "cycles":
        times = {i: model.new_int_var(0, start.cycles - dag.to_end[i], "") for i in dag.issuing}
        hints, known = dict(enumerate(start.issue)), start.cycles
        goal = model.new_int_var(0, known, "")
        for index, at in times.items():
            model.add(at + dag.to_end[index] <= goal)
            for source, cycles in dag.waits[index].items():
                model.add(times[source] + cycles <= at)
        share_port(model, region, times)
        share_units(model, region, times)
        keep_windows(model, region, times)
        keep_limits(model, region, times, start.cycles, region.limits)
    else:  # only the order matters, so times are positions
        times = {i: model.new_int_var(0, region.size - 1, "") for i in range(region.size)}
        hints, known = {i: place for place, i in enumerate(start.order)}, peak_pressure(region, start.order)["vector"]
        goal = model.new_int_var(0, known, "")
        model.add_all_different(times.values())
        for edge in region.edges:
            model.add(times[edge.before] < times[edge.after])
        scalar = {limit: most for limit, most in region.limits.items() if limit == "sgpr"}
        keep_limits(model, region, times, region.size, {"vector": goal, **scalar})
    for index, at in times.items():
        model.add_hint(at, hints[index])
    model.add_hint(goal, known)
    model.minimize(goal)
    configure(solver, options, began)
    status = solver.solve(model)
    bound = proved_bound(solver, status)
    if status == UNKNOWN:
        return Answer(start, bound)
    if objective == "cycles":
        return Answer(dag.schedule(solver, times), bound)
    return Answer(time_order(region, sorted(times, key=lambda i: solver.value(times[i]))), bound)
