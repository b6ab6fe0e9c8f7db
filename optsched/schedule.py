"""Answers to a scheduling problem, as frozen data."""

from typing import Literal

from msgspec import Struct

from optsched.region import Limit, Order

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


class FrontierPoint(Struct, frozen=True):
    """The fewest cycles with at most `limit` vector registers."""

    limit: int
    solution: Solution


class Frontier(Struct, frozen=True):
    """Cycles against registers. Between two points, the lower one's schedule and the higher one's bound hold."""

    fewest_registers: Solution
    points: tuple[FrontierPoint, ...]  # by rising limit
    seconds: float
    interrupted: bool = False
