"""Answers to a scheduling problem, as frozen data."""

from collections.abc import Sequence
from math import inf
from typing import Literal

from msgspec import Struct, structs

from optsched.core.region import Freedom, Limit, Order

Objective = Literal["cycles", "registers"]
Status = Literal["optimal", "bounded", "infeasible", "unknown"]


class Schedule(Struct, frozen=True):
    """A legal order with its timing. `issue` is indexed by instruction; a loop's `cycles` is its period."""

    order: Order
    issue: tuple[int, ...]
    cycles: int


class Solution(Struct, frozen=True):
    """The best schedule found for one objective, and what is proved about it."""

    status: Status
    value: int | None
    lower_bound: int | None  # None when infeasible
    seconds: float
    order: Order | None = None
    issue: tuple[int, ...] | None = None
    cycles: int | None = None
    registers: dict[Limit, int] | None = None
    reason: str = ""  # in words: why the value cannot be below the bound, or why no order fits
    interrupted: bool = False  # Ctrl-C ended the search, so the caller should stop too
    allows_for: tuple[Freedom, ...] = ()  # the compiler's freedoms, where the bound or the proof had to allow for them
    by_reordering: Status | None = None  # in that case, the status among the orders of the region as it stands
    reordering_bound: int | None = None  # and the bound on those orders, which is higher than `lower_bound`

    @property
    def no_order_fits(self) -> bool:
        """As the region stands. Unless the status is `infeasible` too, the compiler may yet make one fit."""
        return "infeasible" in (self.status, self.by_reordering)

    @property
    def bound_on_orders(self) -> int | None:
        """The bound for comparing one order with another, where the compiler's freedom is the same for both."""
        return self.lower_bound if self.reordering_bound is None else self.reordering_bound

    @property
    def among_orders(self) -> "Solution":
        """The solution as it would be if the compiler could only reorder."""
        bound = None if self.no_order_fits else self.bound_on_orders
        plain = structs.replace(self, allows_for=(), by_reordering=None, reordering_bound=None)
        return structs.replace(plain, status=self.by_reordering or self.status, lower_bound=bound)

    @property
    def vector_registers(self) -> int:
        """Those that its order needs; 0 without one."""
        return self.registers["vector"] if self.registers else 0


def uninterrupted(found: Solution) -> Solution:
    """Passes on a Ctrl-C that ended the solve."""
    if found.interrupted:
        raise KeyboardInterrupt
    return found


class FrontierPoint(Struct, frozen=True):
    """The fewest cycles with at most `limit` vector registers."""

    limit: int
    solution: Solution


class Frontier(Struct, frozen=True):
    """Cycles against registers. Between two points, the lower one's schedule and the higher one's bound hold."""

    fewest_registers: Solution
    fewest_cycles: Solution  # with no vector limit, so its bound holds for every limit
    points: tuple[FrontierPoint, ...]  # by rising limit
    seconds: float
    interrupted: bool = False

    def at(self, limit: int) -> Solution:
        """What is known at any limit: the best schedule that fits it, and the best bound for it or for a higher one."""
        results = [*((point.limit, point.solution) for point in self.points), (inf, self.fewest_cycles)]
        return proof_of_no_fit(self.fewest_registers, limit) or known_at(results, limit)


def proof_of_no_fit(fewest: Solution, limit: int) -> Solution | None:
    """An infeasible result, if the bound on registers is above the limit."""
    if fewest.lower_bound is None or fewest.lower_bound <= limit:
        return None
    reason = f"every order needs at least {fewest.lower_bound} vector registers, and the limit is {limit}"
    return Solution("infeasible", None, None, 0.0, reason=reason, allows_for=fewest.allows_for)


def status_of(value: int | None, lower_bound: int | None) -> Status:
    return "unknown" if value is None else "optimal" if value == lower_bound else "bounded"


def known_at(results: Sequence[tuple[float, Solution]], limit: float) -> Solution:
    """What solves for cycles, each with its vector limit, show of another limit. One of them must be no lower.

    A schedule holds for every limit that it fits, and a bound for every lower limit.
    """
    looser = [solution for solved_for, solution in results if solved_for >= limit]
    proof = max(looser, key=lambda each: (each.status == "infeasible", each.lower_bound or 0))
    if proof.status == "infeasible":
        return proof
    fitting = [each for _, each in results if each.order is not None and each.vector_registers <= limit]
    best = min(fitting, key=lambda each: (each.value, each.vector_registers), default=Solution("unknown", None, 0, 0))
    return with_bound_of(best, proof)


def with_bound_of(best: Solution, proof: Solution) -> Solution:
    """The schedule of one solution with the bound of another, which must hold for it."""
    status = status_of(best.value, proof.lower_bound)
    allows_for = () if status == "optimal" else proof.allows_for
    by_reordering = "infeasible" if proof.no_order_fits else status_of(best.value, proof.bound_on_orders)
    return structs.replace(
        best,
        status=status,
        lower_bound=proof.lower_bound,
        reason=proof.reason,
        allows_for=allows_for,
        by_reordering=by_reordering if allows_for else None,
        reordering_bound=proof.reordering_bound if allows_for else None,
    )
