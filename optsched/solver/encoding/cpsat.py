"""Runs CP-SAT on a clock."""

import math
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

from ortools.sat.python import cp_model
from ortools.sat.python.cp_model import CpModel, CpSolver

from optsched.core.errors import InputError
from optsched.solver.clock import Clock
from optsched.solver.encoding.variables import Variables

SECONDS_FOR_A_UNIT = 4  # of CP-SAT's deterministic time, on these models
POLLING_SECONDS = 0.005


class InvalidModelError(InputError):
    """CP-SAT refuses the model, as it does if a sum could overflow."""


class Effort(NamedTuple):
    seconds: float
    workers: int = 1
    seed: int = 0
    lean: bool = True  # no linear relaxation, probing or symmetry detection: once windows are tight, they only cost


class Answer(NamedTuple):
    solver: CpSolver | None  # holds the best solution found, if any
    is_complete: bool  # that solution is the best, or there is none
    bound: int | None = None  # on the objective, where it got so far

    @property
    def is_refuted(self) -> bool:
        return self.is_complete and self.solver is None


def shorten_to(m: Variables, cycles: int) -> None:
    """Leaves only the schedules of at most so many cycles, by narrowing the times within them."""
    variables = m.cp.proto.variables
    for index in m.times_within:
        domain, latest = variables[index].domain, m.steps_per_cycle[index] * (cycles + 1)
        # A domain that the user has changed is left alone if it has holes, or would become empty.
        if len(domain) == 2 and domain[0] <= latest < domain[1]:
            domain[1] = latest
    m.cp.add(m.cycles <= cycles)


def run(cp: CpModel, effort: Effort, clock: Clock) -> Answer:
    """Ends early when the clock is halted, or on Ctrl-C, which it records there."""
    solver = CpSolver()
    parameters, repeatable = solver.parameters, clock.options.deterministic
    if repeatable:
        parameters.max_deterministic_time = effort.seconds / SECONDS_FOR_A_UNIT
    else:
        parameters.max_time_in_seconds = effort.seconds
    parameters.num_workers, parameters.random_seed = 1 if repeatable else effort.workers, effort.seed % 2**31
    parameters.catch_sigint_signal = False  # it would hide Ctrl-C from the caller, and remove Python's handler
    parameters.relative_gap_limit = clock.options.tolerance / 100
    if effort.lean:
        parameters.linearization_level = parameters.cp_model_probing_level = parameters.symmetry_level = 0

    status = _solve_watching(solver, cp, clock)
    if status == cp_model.MODEL_INVALID:
        cause = (cp.validate() or solver.solution_info()).splitlines()[0]
        raise InvalidModelError(f"CP-SAT refuses the model: {cause}")
    is_complete = status in (cp_model.OPTIMAL, cp_model.INFEASIBLE)
    clock.charge(1e-3 + SECONDS_FOR_A_UNIT * solver.deterministic_time if is_complete else effort.seconds)
    is_solved = status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    # Stopped before it has a bound, it reports 0.
    has_bound = is_solved or (status == cp_model.UNKNOWN and solver.best_objective_bound != 0)
    bound = math.ceil(round(solver.best_objective_bound, 3)) if has_bound and cp.has_objective() else None
    return Answer(solver if is_solved else None, is_complete, bound)


def _solve_watching(solver: CpSolver, cp: CpModel, clock: Clock) -> cp_model.CpSolverStatus:
    """Python sees Ctrl-C only between its own steps, so the solve gets a thread of its own."""
    with ThreadPoolExecutor(1) as pool:
        solving, stopping = pool.submit(solver.solve, cp), False
        while True:
            try:
                while not wait([solving], POLLING_SECONDS).done:
                    if stopping or clock.stop[0]:
                        solver.stop_search()
                return solving.result()
            except KeyboardInterrupt:
                stopping = clock.interrupted = True
