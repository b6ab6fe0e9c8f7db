"""`optsched.Model`. docs/model.md is its manual."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from os import PathLike
from pathlib import Path

from ortools.sat.python.cp_model import IntVar, LinearExprT, ObjLinearExprT

from optsched.core.errors import InputError
from optsched.core.pressure import FILES_OF
from optsched.core.region import Limit, Region
from optsched.core.schedule import Solution
from optsched.core.validation import require_region, validate
from optsched.solver.encoding import exactness
from optsched.solver.encoding.families import FAMILIES, add_families, fit_registers, lifted
from optsched.solver.encoding.variables import DEFINITION, Variables
from optsched.solver.model import helpers, solving
from optsched.solver.model.goal import Goal, goal_of, minimising
from optsched.solver.model.solved_values import SolvedValues
from optsched.solver.options import SolveOptions, check_ranges
from optsched.timing.order import checked_order

Instructions = str | Iterable[int]  # indices, or what `Model.select` takes


class Model(Variables):
    """A region as a CP-SAT model, `cp`, to which any constraint and objective can be added.

    `without` names families of constraints to leave out. `replace` gives for each name a function of the model to call
    in that family's place. Unless told otherwise, it minimises `cycles`.
    """

    def __init__(
        self,
        region: Region,
        *,
        without: str | Iterable[str] = (),
        replace: Mapping[str, Callable[["Model"], object]] | None = None,
    ) -> None:
        require_region(region)
        replace = replace or {}
        absent = [*([without] if isinstance(without, str) else without), *replace]
        if unknown := [name for name in absent if name not in FAMILIES]:
            raise InputError(f"{unknown[0]!r} is not a family of constraints; they are {', '.join(FAMILIES)}")
        if wrong := [name for name, constrain in replace.items() if not callable(constrain)]:
            raise InputError(f"{wrong[0]!r} must be replaced by a function of the model; `without` leaves it out")
        super().__init__(validate(region), lifted(region, absent))
        self._tie_breakers: list[Goal] = []
        self._values: SolvedValues | None = None

        add_families(self, but=absent)
        # What a replacement asks of the next iteration is unknown here, so it may need more than the least period.
        self.is_period_least = not any(FAMILIES[name].crosses_iterations for name in replace) or not region.loop
        exactness.make_cycles_exact(self)
        self.cp.minimize(self.cycles)
        for constrain in replace.values():
            constrain(self)

    # Variables, beside `start`, `cycles`, `before` and `position`

    @property
    def registers(self) -> IntVar:
        """The most vector registers that are live at once."""
        return self.peak("vector")

    def peak(self, limit: Limit) -> IntVar:
        """The most registers that are live at once in `vgpr`, `agpr`, `sgpr` or `vector`."""
        if limit not in FILES_OF:
            raise InputError(f"{limit!r} is not a register limit; they are {', '.join(FILES_OF)}")
        if limit not in self.peaks:
            values = self.values_in(limit)
            peak = self.cp.new_int_var(0, sum(self.region.values[v].width for v in values), f"{limit} registers")
            with self.part(DEFINITION):
                fit_registers(self, values, peak)
            with self.part(exactness.EXACT_PEAKS):
                exactness.reach_peak(self, values, peak)
            self.peaks[limit] = peak
        return self.peaks[limit]

    def select(self, which: Instructions) -> list[int]:
        """The instructions of a class, such as "ds", or whose opcodes match a pattern, such as "DS_READ*"."""
        if not isinstance(which, str):
            return [self.checked(each) for each in which]
        pairs = enumerate(zip(self.region.instructions, self.region.timings, strict=True))
        if found := [i for i, (each, timing) in pairs if which == timing.slot or fnmatchcase(each.op, which)]:
            return found
        classes = ", ".join(sorted({timing.slot for timing in self.region.timings}))
        raise InputError(f"no instruction has the class or opcode {which!r}; the region's classes are {classes}")

    # Helpers for the usual constraints

    def pin(self, instruction: int, cycle: int) -> None:
        """It issues at this cycle."""
        if isinstance(cycle, float):
            raise InputError(f"a cycle is a whole number, not {cycle!r}")
        self.cp.add(self.start[self.checked(instruction)] == cycle)

    def keep_order(self, instructions: Instructions) -> None:
        """They come in the order given. Others may come between them."""
        self.cp.add_bool_and([self.before(a, b) for a, b in pairwise(self.select(instructions))])

    def keep_together(self, instructions: Instructions) -> None:
        """No other instruction issues between them. They may come in any order."""
        helpers.keep_together(self, self.select(instructions))

    def limit_in_flight(self, loads: Instructions, most: int) -> None:
        """At most so many have issued and not yet returned, which each does after its `latency`."""
        helpers.limit_in_flight(self, self.select(loads), most)

    def limit_live(self, instructions: Instructions, most: int) -> None:
        """The results of these instructions never hold more than so many registers."""
        helpers.limit_live(self, self.select(instructions), most)

    def follow_pattern(self, groups: Sequence[tuple[Instructions, int]], *, repeat: bool = True) -> None:
        """Among the instructions named, the order begins with so many of the first kind, then of the next, and so on.

        With `repeat`, the pattern goes round until it comes to a group that cannot be filled.
        """
        if not all(isinstance(group, tuple | list) and len(group) == 2 for group in groups):
            raise InputError('a pattern is a list of pairs, such as [("ds", 2), ("matrix", 4)]')
        helpers.follow_pattern(self, [(tuple(sorted({*self.select(which)})), count) for which, count in groups], repeat)

    def stay_near(self, order: Sequence[int], places: int) -> None:
        """No instruction is more than so many places from where it is in this order."""
        helpers.stay_near(self, checked_order(self.region.replace(edges=()), order), places)

    # Objectives and solving

    def then_minimize(self, objective: ObjLinearExprT) -> None:
        """Adds an objective that ranks after that of `cp`, and after those added before. Negate one to maximise it."""
        self._tie_breakers.append(minimising(objective))

    def solve(
        self,
        time_limit: float = SolveOptions.time_limit,
        *,
        workers: int | None = None,
        seed: int = 0,
        deterministic: bool = False,
        tolerance: float = 0.0,
        plain: bool = False,
        allow_for_compiler: bool = False,
    ) -> Solution:
        """The best schedule found in the time limit. Its value and bound are those of the first objective.

        They are about this model: the instructions as they stand, in any order. With `allow_for_compiler`, the bound
        also holds for what else LLVM may do, as that of `optsched.solve` does. With `plain`, CP-SAT gets no help from
        the search. The model is not changed, and can be added to afterwards.
        """
        workers = SolveOptions().workers if workers is None else workers
        options = SolveOptions(time_limit, workers, seed, deterministic, tolerance)
        check_ranges(options)
        self._values = None

        def as_it_stands(options: SolveOptions) -> Solution:
            solution, solver = solving.solve(self, [goal_of(self), *self._tie_breakers], options, plain=plain)
            self._values = None if solver is None else SolvedValues(self, solution, solver)
            return solution

        if allow_for_compiler:
            from optsched.solver.model.freedom import allowing  # slow to import

            return allowing(self, options, as_it_stands)
        return as_it_stands(options)

    def value(self, expression: LinearExprT) -> int:
        """What a variable or an expression is in the schedule that the last solve returned."""
        if self._values is None:
            raise InputError("there is no value: the last solve, if there was one, found no schedule")
        return self._values.value(self, expression)

    def export(self, path: str | PathLike[str]) -> None:
        """Writes the model with its first objective as a CP-SAT file: as text if the name ends in `txt`."""
        if not solving.within_horizon(self).cp.export_to_file(str(Path(path))):
            raise InputError("the model cannot be written there", Path(path))
