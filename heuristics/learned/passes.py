"""Runs the passes, up and down in turn, and keeps the order that it expects to compile best."""

from math import inf
from typing import NamedTuple

from heuristics.learned.one_pass import run_pass
from heuristics.learned.ranges import STRICT, Ranges
from heuristics.learned.registers import follow
from heuristics.learned.rows import Row, Table, overwrite
from heuristics.learned.rule import VGPR_MARGIN, goes_upward
from heuristics.learned.state import Pass, Workspace

# For an order that nears its limit, the allocator needs so many registers more than are counted: nearly always, and
# half the time. These two and the curve between them are from compiling the corpus's training kernels.
LEAST_WASTE, MEDIAN_WASTE = -2, 6
RISK_PER_REGISTER = 0.01  # past the least waste, so that the order nearest to fitting wins
COPYING_RISK = 0.15  # running out of VGPRs costs only copies to AGPRs, which is this share of a lost wave


class Outcome(NamedTuple):
    """The least is the best."""

    excess: int  # registers over the region's own limits
    cost: float  # the cycles expected, times `penalty`
    penalty: float  # 1, or more if the allocator might lose a wave or spill


def run_passes(space: Workspace, rules: Table, caution: float) -> Outcome:
    """The order is left in `space.kept.best`. `caution` is what a lost wave costs, as a share of the cycles."""
    return run_passes_from(space, rules, caution, 0, start_from_source(space))


def run_passes_from(space: Workspace, rules: Table, caution: float, first: int, length: int) -> Outcome:
    """Those from the number `first` on, after `start_from` has given an order of this length."""
    ranges, peak, order = space.ranges, space.pressure.peak, space.picks.order
    best = Outcome(excess_of(ranges, peak), inf, 1 + caution * risk_of(ranges, peak))
    overwrite(space.kept.best, order)
    for number in range(first, len(rules)):
        length, cycles = run_pass(next_pass(space, rules[number], number), length)
        count_last_order(space, number + 1)
        penalty = 1 + caution * risk_of(ranges, peak)
        outcome = Outcome(excess_of(ranges, peak), cycles * penalty, penalty)
        if (outcome.excess, outcome.cost) < (best.excess, best.cost):
            best = outcome
            overwrite(space.kept.best, order)
    return best


def start_from_source(space: Workspace) -> int:
    for index in range(len(space.picks.order)):
        space.picks.order[index] = index
    return start_from(space, space.picks.order, 0)


def start_from(space: Workspace, order: Row, first: int) -> int:
    """Have the order stand for the pass before the one numbered `first`, with no stalls. Returns its length."""
    top, picks, length = space.top, space.picks, 0
    for place in range(len(order)):
        index = picks.order[place] = order[place]
        picks.cycle[index] = length
        length += max(top.issue_cycles[top.kind[index]], top.matrix_cycles[top.kind[index]])
    count_last_order(space, first)
    overwrite(space.kept.reference, picks.order)
    overwrite(space.kept.reference_peak, space.pressure.peak)
    return length


def count_last_order(space: Workspace, next_number: int) -> None:
    """Find its peaks, in the way that makes it the next pass's reference."""
    follow(space.ranges, space.pressure, space.picks.order, goes_upward(next_number))


def next_pass(space: Workspace, rule: Row, number: int) -> Pass:
    """Its reference is the last order, unless the reference before is nearer to its targets."""
    _, _, ranges, pressure, machine, picks, kept = space
    last_over = kept_over = 0
    for limit in range(len(ranges.most)):
        margin = 0 if ranges.margin[limit] == STRICT else int(rule[ranges.margin[limit]])
        target = pressure.target[limit] = ranges.most[limit] - margin
        last_over += max(pressure.peak[limit] - target, 0)
        kept_over += max(kept.reference_peak[limit] - target, 0)
    if (excess_of(ranges, pressure.peak), last_over) <= (excess_of(ranges, kept.reference_peak), kept_over):
        overwrite(kept.reference, picks.order)
        overwrite(kept.reference_peak, pressure.peak)
    else:
        follow(ranges, pressure, kept.reference, goes_upward(number))
    # The guard would keep a pass from finding an order that needs fewer registers than its reference.
    guarded = number > 0 and excess_of(ranges, kept.reference_peak) == 0
    return Pass(space.bottom if goes_upward(number) else space.top, ranges, pressure, machine, picks, rule, guarded)


def excess_of(ranges: Ranges, peak: Row) -> int:
    excess = 0
    for limit in range(len(peak)):
        excess += max(peak[limit] - ranges.most[limit], 0) if ranges.margin[limit] == STRICT else 0
    return excess


def risk_of(ranges: Ranges, peak: Row) -> float:
    """About the chance that the allocator loses a wave or spills."""
    risk = 0.0
    for limit in range(len(peak)):
        if ranges.margin[limit] != STRICT:
            spare = ranges.most[limit] - peak[limit] - LEAST_WASTE
            scaled = spare / (MEDIAN_WASTE - LEAST_WASTE)
            chance = 1 / (1 + scaled**4) if spare > 0 else 1 - RISK_PER_REGISTER * spare
            risk += chance * (COPYING_RISK if ranges.margin[limit] == VGPR_MARGIN else 1.0)
    return risk
