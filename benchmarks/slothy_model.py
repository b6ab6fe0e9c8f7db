"""The fewest cycles of one pass, by SLOTHY 0.2.2 (https://github.com/slothy-optimizer/slothy).

SLOTHY reads assembly, so the DAG is written as a made-up program in which each register stands for the edges out of one
instruction. SLOTHY models the order, latencies and units, and runs the search. What it has no words for is added
through its hook for further constraints: long issues, windows, the holds at the end, and the register limits.
"""

import logging
import math
import time
from collections.abc import Mapping
from enum import Enum
from types import SimpleNamespace
from typing import Any, Self

from ortools.sat.python.cp_model import FEASIBLE, OPTIMAL, UNKNOWN, CpSolver, CpSolverStatus, IntVar
from plain_model import Answer
from slothy.core.config import Config
from slothy.core.core import SlothyBase
from slothy.helper import SourceLine

from optsched.core.region import Region
from optsched.core.schedule import Objective, Schedule
from optsched.solver.encoding.families import keep_register_limits, keep_windows, share_port, share_units
from optsched.solver.encoding.variables import Variables
from optsched.solver.options import SolveOptions
from optsched.timing.order import check_schedule, time_order

PORT = "issue port"  # SLOTHY wants a unit for every instruction
Times = Mapping[int, IntVar]  # by instruction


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


def configure(solver: CpSolver, options: SolveOptions, began: float) -> None:
    """Building the model counts against the time limit, as it does for optsched."""
    solver.parameters.max_time_in_seconds = max(0, options.time_limit - (time.perf_counter() - began))
    solver.parameters.num_workers = options.workers
    solver.parameters.random_seed = options.seed


def proved_bound(solver: CpSolver, status: CpSolverStatus) -> int:
    if status not in (OPTIMAL, FEASIBLE, UNKNOWN):
        raise AssertionError(f"a model that its start satisfies is {solver.status_name(status)}")
    return max(0, math.ceil(round(solver.best_objective_bound, 3)))


class Register(Enum):
    """SLOTHY's `RegisterType`, with nothing to allocate."""

    EDGE = "edge"

    @classmethod
    def find_type(cls, _name: str) -> "Register":
        return cls.EDGE

    @staticmethod
    def list_registers(*_: object, **__: object) -> list[str]:
        return []

    def is_renamed(self) -> bool:
        return False

    spillable = is_renamed
    default_reserved, default_aliases = staticmethod(set), staticmethod(dict)


class Line:
    """SLOTHY's `Instruction`. `9 | e9 | e3 e4` is instruction 9, which others wait for, and which waits for 3 and 4."""

    args_in_combinations = args_in_out_combinations = args_out_combinations = None
    args_in_inout_different = args_in_out_different = None

    def __init__(self, text: str) -> None:
        (self.mnemonic,), self.args_out, self.args_in = (part.split() for part in text.split("|"))
        self.index, self.num_out, self.num_in = int(self.mnemonic), len(self.args_out), len(self.args_in)
        self.arg_types_out, self.args_out_restrictions = [Register.EDGE] * self.num_out, [None] * self.num_out
        self.arg_types_in, self.args_in_restrictions = [Register.EDGE] * self.num_in, [None] * self.num_in
        self.num_in_out, self.args_in_out, self.arg_types_in_out, self.args_in_out_restrictions = 0, [], [], []

    @classmethod
    def parser(cls, source: SourceLine) -> list[Self]:
        return [cls(source.text)]

    def write(self) -> str:
        return f"{self.index} | {' '.join(self.args_out)} | {' '.join(self.args_in)}"

    def __str__(self) -> str:
        return self.write()

    def global_parsing_cb(self, *_: object, **__: object) -> bool:
        return False

    def is_load_store_instruction(self) -> bool:
        return False


class Microarchitecture:
    """SLOTHY's target, for one solve."""

    issue_rate = 1

    def __init__(self, dag: Precedence, options: SolveOptions, start: Schedule, began: float) -> None:
        self.dag, self.options, self.start, self.began = dag, options, start, began
        self.times: Times = {}
        held = [timing.units for timing in dag.region.timings]
        # SLOTHY gives an instruction one hold, so units that are held together with others are left to the hook.
        alone = set().union(*held) - set().union(*(units for units in held if len(units) > 1))
        self.holds = [next((hold for hold in units.items() if hold[0] in alone), (PORT, 1)) for units in held]
        self.ExecutionUnit = [PORT, *sorted(alone)]

    def get_units(self, line: Line) -> list[str]:
        return [self.holds[line.index][0]]

    def get_inverse_throughput(self, line: Line) -> int:
        return self.holds[line.index][1] or 1

    def get_latency(self, earlier: Line, _operand: int, later: Line) -> int:
        return self.dag.waits[later.index][earlier.index]

    def add_further_constraints(self, slothy: Any) -> None:
        built, region = slothy._model, self.dag.region
        model = built.cp_model
        self.times = {node.inst.index: node.cycle_start_var for node in built.tree.nodes}
        for index, at in self.times.items():
            model.add(at + self.dag.to_end[index] <= built.program_padded_size)
            model.add_hint(at, self.start.issue[index])
        # optsched's own families, over SLOTHY's model and start cycles. None of them looks at a marker.
        m = Variables(region)
        m.cp, m.start = model, [self.times.get(index) for index in range(region.size)]
        if any(timing.issue > 1 for timing in region.timings):
            share_port(m)
        if any(unit not in self.ExecutionUnit for timing in region.timings for unit in timing.units):
            share_units(m)
        keep_windows(m)
        keep_register_limits(m)
        configure(built.cp_solver, self.options, self.began)


def program(dag: Precedence, start: Schedule) -> list[SourceLine]:
    awaited = {source for index in dag.issuing for source in dag.waits[index]}
    return [
        SourceLine(f"{i} | {f'e{i}' if i in awaited else ''} | {' '.join(f'e{source}' for source in dag.waits[i])}")
        for i in start.order
        if i in dag.to_end
    ]


def solve(region: Region, objective: Objective, options: SolveOptions, start: Schedule) -> Answer:
    """`start` fits the limits. It is the hint, and caps the stalls."""
    if objective != "cycles":
        raise ValueError("SLOTHY is set up for cycles only")
    began, dag = time.perf_counter(), Precedence(region)
    if not dag.issuing:
        return Answer(start, 0)
    architecture = SimpleNamespace(Instruction=Line, RegisterType=Register)
    target, logger = Microarchitecture(dag, options, start, began), logging.getLogger("slothy")
    config = Config(architecture, target, logger)
    config.variable_size = True  # minimise the stalls in one search
    config.constraints.stalls_allowed = start.cycles - len(dag.issuing)
    config.max_solutions = start.cycles + 1  # more than it can find, so only the time limit stops it
    config.selftest = False  # it would emulate the program
    slothy = SlothyBase(architecture, target, logger=logger, config=config)
    solved = slothy.optimize(program(dag, start))
    solver = slothy._model.cp_solver
    stalls = proved_bound(solver, slothy._model.cp_model.status)
    return Answer(dag.schedule(solver, target.times) if solved else start, len(dag.issuing) + stalls)
