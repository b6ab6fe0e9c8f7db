"""The fewest cycles at each register count. All the points share one time limit, their schedules and their bounds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from msgspec import structs

from optsched.region import Region
from optsched.schedule import Frontier, FrontierPoint, Objective, Solution
from optsched.solver.clock import Clock
from optsched.solver.driver import CHECKING_SECONDS, solve_by, warm_up
from optsched.solver.options import SolveOptions

END_SHARE = 0.15  # of the time, for each of the two ends
FIRST_SECONDS = 0.04  # for a point; each round doubles it


def frontier(
    region: Region,
    options: SolveOptions | None = None,
    *,
    starts: Iterable[Sequence[int]] = (),
    marks: Iterable[int] = (),
) -> Frontier:
    """`marks` are register counts that get a point and the first turn. The region's own `vector` limit is ignored."""
    warm_up()
    tracer = _Tracer(region, options or SolveOptions(), list(starts))
    return tracer.trace(sorted(marks))


class _Tracer:
    def __init__(self, region: Region, options: SolveOptions, starts: list[Sequence[int]]) -> None:
        self._region, self._starts = region, starts
        self._clock = Clock(options, CHECKING_SECONDS * region.size)
        self._results: list[tuple[float, Solution]] = []  # each with the limit that it was solved for

    def trace(self, marks: list[int]) -> Frontier:
        clock = self._clock
        share = END_SHARE * clock.options.time_limit
        fewest = self._solve("registers", None, share)
        if fewest.order is not None:
            self._starts.append(fewest.order)
        fastest = self._solve("cycles", None, share)
        lowest = fewest.lower_bound or 0
        seconds = FIRST_SECONDS + 5e-4 * self._region.size * (self._region.size > 400)
        while clock.left and fastest.status != "infeasible":
            top = _registers(self._known(None)) or fewest.value or lowest
            limits = [None, *(mark for mark in marks if lowest <= mark < top), *_spread(lowest, top)]
            if fewest.status == "bounded":
                fewest = self._solve("registers", None, 4 * seconds, fewest)
                self._starts.append(fewest.order or ())
                lowest = fewest.lower_bound or 0
            tried = False
            for limit in limits:
                known = self._known(limit)
                # Below the fewest registers found there is no schedule to improve, unless a user asks of that count.
                within_reach = limit is None or limit in marks or limit >= (fewest.value or 0)
                if clock.left and within_reach and known.status in ("bounded", "unknown"):
                    self._solve("cycles", limit, seconds * (3 if limit is None or limit in marks else 1), known)
                    tried = True
            if not tried and fewest.status != "bounded":
                break
            seconds *= 2
        return Frontier(fewest, self._points(fewest, marks), clock.seconds, clock.interrupted)

    def _solve(
        self, objective: Objective, limit: int | None, seconds: float, resume: Solution | None = None
    ) -> Solution:
        limits = {file: most for file, most in self._region.limits.items() if file != "vector"}
        region = self._region.replace(limits=limits if limit is None else {**limits, "vector": limit})
        clock = Clock(replace(self._clock.options, time_limit=min(seconds, self._clock.left)))
        solution = solve_by(clock, region, objective, self._starts, resume)
        self._clock.charge(clock.spent + 1e-3)
        self._clock.interrupted |= clock.interrupted
        if objective == "cycles":
            self._results.append((float("inf") if limit is None else limit, solution))
        return solution

    def _known(self, limit: int | None) -> Solution:
        """A schedule holds for every higher limit, and a bound for every lower one."""
        most = float("inf") if limit is None else limit
        looser = [solution for solved_for, solution in self._results if solved_for >= most]
        for solution in looser:
            if solution.status == "infeasible":
                return solution
        proof = max(looser, key=lambda solution: solution.lower_bound or 0)
        fitting = [
            solution for _, solution in self._results if solution.order is not None and _registers(solution) <= most
        ]
        best = min(
            fitting,
            key=lambda solution: (solution.value, _registers(solution)),
            default=Solution("unknown", None, 0, 0),
        )
        status = "unknown" if best.value is None else "optimal" if best.value == proof.lower_bound else "bounded"
        return structs.replace(best, status=status, lower_bound=proof.lower_bound, reason=proof.reason)

    def _points(self, fewest: Solution, marks: list[int]) -> tuple[FrontierPoint, ...]:
        lowest = fewest.lower_bound or 0
        top = max(_registers(self._known(None)), fewest.value or lowest)
        known = {limit: self._known(limit) for limit in range(lowest - 1, top + 2)}
        steps = {
            limit
            for limit in range(fewest.value or lowest, top + 1)
            if limit == top
            or known[limit].value != known[limit - 1].value
            # A proof is stated once, where its schedule starts to fit, and again where it stops being the best.
            or known[limit].lower_bound != known[limit + 1].lower_bound
        }
        return tuple(
            FrontierPoint(limit, self._known(limit))
            for limit in sorted(steps | {m for m in marks if lowest <= m <= top})
        )


def _registers(solution: Solution) -> int:
    return solution.registers["vector"] if solution.registers else 0


def _spread(low: int, high: int) -> list[int]:
    """From low up to high, coarse steps first, so that a hurried frontier has its shape."""
    return sorted(range(low, high), key=lambda limit: (-((limit - low) & -(limit - low) or 1 << 30), -limit))
