"""The values of a model's variables in the schedule that a solve returned."""

from ortools.sat.python.cp_model import CpSolver, LinearExprT

from optsched.core.errors import InputError
from optsched.core.schedule import Solution
from optsched.solver.clock import Clock
from optsched.solver.encoding.cpsat import Effort, run
from optsched.solver.encoding.exactness import EXACT_CYCLES, EXACT_PEAKS
from optsched.solver.encoding.families import FAMILIES
from optsched.solver.encoding.variables import Variables
from optsched.solver.options import SolveOptions


class SolvedValues:
    """`registers`, `before` and `position` make their variables on first use, which may come after the solve."""

    def __init__(self, model: Variables, solution: Solution, solver: CpSolver) -> None:
        self._solution, self._solver = solution, solver
        self._variables = len(model.cp.proto.variables)  # the solver's further ones are the solve's own

    def value(self, model: Variables, expression: LinearExprT) -> int:
        if len(model.cp.proto.variables) > self._variables:
            self._solver, self._variables = self._extended(model.fork()), len(model.cp.proto.variables)
        return self._solver.value(expression)

    def _extended(self, m: Variables) -> CpSolver:
        """Works out the new variables, with the old ones as they were."""
        order, registers = self._solution.order, self._solution.registers
        assert order is not None and registers is not None
        m.drop(EXACT_CYCLES, EXACT_PEAKS, *FAMILIES)  # the schedule has been checked
        m.cp.proto.clear_objective()
        m.cp.proto.clear_floating_point_objective()
        for index in range(self._variables):
            variable = m.cp.get_int_var_from_proto_index(index)
            m.cp.add(variable == self._solver.value(variable))
        m.fix_order_and_peaks(order, registers)
        clock = Clock(SolveOptions(workers=1))
        solver = run(m.cp, Effort(clock.left), clock).solver
        if solver is None:
            raise InputError("the last schedule does not meet the constraints that were added since; solve again")
        return solver
