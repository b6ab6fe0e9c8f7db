"""The fewest cycles at each register count. All the points share one time limit, their schedules and their bounds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf

from optsched.core.region import Region
from optsched.core.schedule import Frontier, FrontierPoint, Objective, Solution, known_at
from optsched.solver.clock import Clock
from optsched.solver.driver import CHECKING_SECONDS, solve_by, warm_up
from optsched.solver.options import SolveOptions

END_SHARE = 0.15  # of the time, for each of the two ends
MARKS_SHARE = 0.5  # at most, for the first turn of all the marks
FIRST_SECONDS = 0.04  # for a point; each round doubles it
MARK_TURNS = 3  # a mark or the roomy end gets so many times as long as another point


def frontier(
    region: Region,
    options: SolveOptions | None = None,
    *,
    starts: Iterable[Sequence[int]] = (),
    marks: Iterable[int] = (),
) -> Frontier:
    """`marks` are register counts that get a point and the first turn. The region's own `vector` limit is ignored."""
    warm_up()
    return Tracer(region, marks).trace(options or SolveOptions(), starts)


class Tracer:
    """Each `trace` continues from those before it."""

    def __init__(self, region: Region, marks: Iterable[int]) -> None:
        self._region, self._marks = region, sorted(marks)
        self._starts: list[Sequence[int]] = []
        self._fewest: Solution | None = None
        self._results: list[tuple[float, Solution]] = []  # for cycles, each with the limit that it was solved for

    @property
    def spent(self) -> float:
        """What the last `trace` took of its time limit."""
        return self._clock.spent

    def trace(self, options: SolveOptions, starts: Iterable[Sequence[int]] = ()) -> Frontier:
        self._clock = clock = Clock(options, CHECKING_SECONDS * self._region.size)
        self._starts += [order for order in starts if order not in self._starts]
        fewest, seconds = self._fewest, max(FIRST_SECONDS, 2e-4 * self._region.size)
        if fewest is None:
            fewest = self._solve("registers", inf, END_SHARE * options.time_limit)
            self._solve("cycles", inf, END_SHARE * options.time_limit)
            self._visit_marks(fewest, MARK_TURNS * seconds, MARKS_SHARE * options.time_limit)
        while clock.left and self._known(inf).status != "infeasible":
            if not self._is_settled(fewest):
                fewest = self._solve("registers", inf, 4 * seconds, fewest)
            asked = [inf, *self._open_marks(fewest)]
            # Below the fewest registers found there is no schedule to improve, so only a mark gets time there.
            limits = [*asked, *_spread(fewest.value or 0, self._top(fewest))]
            if self._is_settled(fewest) and not any(map(self._is_open, limits)):
                break
            for limit in limits:
                if clock.left and self._is_open(limit):
                    self._solve("cycles", limit, seconds * (MARK_TURNS if limit in asked else 1), self._known(limit))
            seconds *= 2
        self._fewest = fewest
        return Frontier(fewest, self._known(inf), self._points(fewest), clock.seconds, clock.interrupted)

    def _open_marks(self, fewest: Solution) -> list[int]:
        low, top = fewest.lower_bound or 0, self._top(fewest)
        return [mark for mark in self._marks if low <= mark < top and self._is_open(mark)]

    def _visit_marks(self, fewest: Solution, seconds_each: float, seconds_in_all: float) -> None:
        """Even with no time left, each then has the best of the starts that fit it."""
        marks = self._open_marks(fewest)
        for mark in filter(self._is_open, marks):
            self._solve("cycles", mark, min(seconds_each, seconds_in_all / len(marks)), self._known(mark))

    def _solve(self, objective: Objective, limit: float, seconds: float, resume: Solution | None = None) -> Solution:
        limits = dict(self._region.limits)
        limits.pop("vector", None)
        if limit < inf:
            limits["vector"] = int(limit)
        region = self._region.replace(limits=limits)
        clock = Clock(replace(self._clock.options, time_limit=min(seconds, self._clock.left)))
        try:
            solution = solve_by(clock, region, objective, self._starts, resume)
        except KeyboardInterrupt:
            # Only a search catches Ctrl-C, and short solves spend much of their time setting up and checking.
            if self._clock.interrupted:
                raise
            clock.interrupted = True
            solution = solve_by(clock, region, objective, self._starts, resume)
        self._clock.charge(clock.spent + 1e-3)
        self._clock.interrupted |= clock.interrupted
        if objective == "cycles":
            self._results.append((limit, solution))
        elif solution.order is not None:
            self._starts.append(solution.order)
        return solution

    def _known(self, limit: float) -> Solution:
        return known_at(self._results, limit)

    def _is_open(self, limit: float) -> bool:
        return not self._is_settled(self._known(limit))

    def _is_settled(self, solution: Solution) -> bool:
        return self._clock.options.settles(solution)

    def _top(self, fewest: Solution) -> int:
        """The count past which more registers are not known to help."""
        return max(self._known(inf).vector_registers, fewest.vector_registers)

    def _points(self, fewest: Solution) -> tuple[FrontierPoint, ...]:
        """One wherever the schedule changes, and one wherever the bound is about to."""
        if fewest.value is None:
            return ()
        if self._known(fewest.value).value is None:
            self._solve("cycles", fewest.value, 0)
        top = self._top(fewest)
        changes = {each.vector_registers for _, each in self._results} | {
            int(at) for at, _ in self._results if at < top
        }
        steps = {
            limit
            for limit in changes
            if fewest.value <= limit <= top
            and (
                self._known(limit).value != self._known(limit - 1).value
                or self._known(limit).lower_bound != self._known(limit + 1).lower_bound
            )
        }
        steps |= {fewest.value, top, *(mark for mark in self._marks if (fewest.lower_bound or 0) <= mark <= top)}
        return tuple(FrontierPoint(limit, self._known(limit)) for limit in sorted(steps))


def _spread(low: int, high: int) -> list[int]:
    """From low up to high, coarse steps first, so that a hurried frontier has its shape."""
    return sorted(range(low, high), key=lambda limit: (-((limit - low) & -(limit - low) or 1 << 30), -limit))
