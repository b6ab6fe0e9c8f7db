"""Finds the first pick after which a strategy can no longer match the best schedule.

The first k picks are pinned with order edges, and the solver is asked whether the best value can still be reached.
That only gets harder as k grows, so k is found by bisection. A "yes" always comes with a schedule; a "no" may be a
time-out, and is then reported as unproved.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from msgspec import Struct, structs

from optsched.analysis.excerpt import excerpt
from optsched.region import Edge, Order, Region
from optsched.schedule import Objective, Solution
from optsched.solver.driver import solve
from optsched.solver.options import SolveOptions
from optsched.strategy import Pick

_PROBE_SHARE = 0.2  # of the time limit, for each step of the bisection


class TurningPoint(Struct, frozen=True):
    """After the picks before this one, `witness` is still possible. After this one, nothing as good was found."""

    number: int  # counted from 1, in the order that the picks were made
    instruction: int
    rule: str
    top: bool
    alternative: int  # what `witness` has in its place
    witness: Solution  # only its schedule holds for the whole region, not its bound
    proved: bool
    at_least: int | None  # a lower bound once it is made; None if no order then fits the limits
    proved_after: int | None  # the earliest pick after which the loss is proved


def turning_point(
    region: Region, picks: Sequence[Pick], best: Solution, objective: Objective, options: SolveOptions
) -> TurningPoint | None:
    """None if the strategy's own order can match `best`, as it can where only waiting on purpose is missing."""
    assert best.value is not None
    target, order = best.value, order_of(picks)
    hurried = replace(options, time_limit=options.time_limit * _PROBE_SHARE)
    witness, reached = best, _agreement(picks, best)
    failures: dict[int, Solution] = {}
    retried, stride = 0, 1
    while reached < len(picks):
        lost = min((count for count in failures if count > reached), default=None)
        last_step = lost == reached + 1
        if lost is not None and last_step and (retried == lost or _is_out_of_reach(failures[lost], target)):
            break
        # Most losses start soon after the orders part, so the strides double until one fails.
        count = min(reached + stride, len(picks)) if lost is None else (reached + lost + 1) // 2
        retried, stride = count if last_step else retried, stride * 2
        found = _solve_pinned(region, picks[:count], order, witness, objective, options if last_step else hurried)
        if found.interrupted:
            raise KeyboardInterrupt
        if found.value is not None and found.value <= target:
            witness, target, reached = found, found.value, _agreement(picks, found)  # it may even beat `best`
        else:
            failures[count] = found
    else:
        return None
    assert witness.order is not None
    pick, failure = picks[reached], failures[reached + 1]
    return TurningPoint(
        reached + 1,
        *pick,
        alternative=witness.order[order.index(pick.instruction)],
        witness=witness,
        proved=_is_out_of_reach(failure, target),
        at_least=failure.lower_bound,
        proved_after=min((count for count, each in failures.items() if _is_out_of_reach(each, target)), default=None),
    )


def order_of(picks: Sequence[Pick]) -> Order:
    top, bottom = ([pick.instruction for pick in picks if pick.top == side] for side in (True, False))
    return (*top, *reversed(bottom))


def _is_out_of_reach(found: Solution, target: int) -> bool:
    return found.lower_bound is None or found.lower_bound > target


def _agreement(picks: Sequence[Pick], solution: Solution) -> int:
    """How many of the first picks the solution shares."""
    assert solution.order is not None
    ends = {True: iter(solution.order), False: reversed(solution.order)}
    return next((count for count, pick in enumerate(picks) if next(ends[pick.top]) != pick.instruction), len(picks))


def _solve_pinned(
    region: Region, pinned: Sequence[Pick], order: Order, witness: Solution, objective: Objective, options: SolveOptions
) -> Solution:
    """Whether an order with the `pinned` picks matches `witness`. Inside, instructions are numbered along `order`."""
    assert witness.order is not None
    top = sum(pick.top for pick in pinned)
    head, free = range(top), range(top, top + region.size - len(pinned))
    tail = range(free.stop, region.size)
    problem = excerpt(region, order)
    inner = [edge for edge in problem.edges if edge.before in free and edge.after in free]
    pins = [*pairwise([*head, *tail])]
    pins += [(last, root) for last in head[-1:] for root in sorted(set(free) - {edge.after for edge in inner})]
    pins += [(leaf, first) for first in tail[:1] for leaf in sorted(set(free) - {edge.before for edge in inner})]
    problem = problem.replace(edges=(*problem.edges, *(Edge(*pin, "order", 0) for pin in pins)), llvm=None)

    place = {index: place for place, index in enumerate(order)}
    like_witness = [*head, *(place[index] for index in witness.order if place[index] in free), *tail]
    found = solve(problem, objective, options, starts=[like_witness], target=witness.value)
    return structs.replace(
        found,
        order=found.order and tuple(order[each] for each in found.order),
        issue=found.issue and tuple(found.issue[place[index]] for index in range(region.size)),
    )
