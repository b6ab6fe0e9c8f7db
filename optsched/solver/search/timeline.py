"""The timing of an order that changes a stretch at a time. A change is timed only as far as its effect reaches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.solver.problem.arrays import Int32s, Mask, copy_row, predecessors_of
from optsched.solver.problem.automaton import Automaton
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner

Indices = NDArray[np.uint32]  # unsigned, which spares compiled code a test for negative indices
UNFIT = 1 << 40  # the length of an order that is not timed yet, or that breaks a limit


class Timeline(NamedTuple):
    """The timing of the order, and what it takes to redo a part of it."""

    automaton: Automaton
    kind: Indices
    head: Int32s
    tail: Int32s
    first_producer: Indices  # only the predecessors whose latency is longer than the machine's gap
    producer: Indices
    latency: Int32s
    reach: Int32s  # by instruction: the longest such latency from it
    carried: Ints
    is_carried: Mask  # by instruction: whether a carried edge starts or ends there
    issue: Int32s
    issue_before: Int32s  # the move on trial
    state: Indices  # by place: the automaton's, once that instruction has issued
    trial_state: Indices


def timeline_of(problem: Problem, automaton: Automaton, carried: Ints | None) -> Timeline:
    n, slow = problem.size, problem.slow_edges
    producers, reach = predecessors_of(slow, n), np.zeros(n, np.int32)
    np.maximum.at(reach, slow[:, 0], slow[:, 2])
    carried = np.zeros((0, 4), np.int64) if carried is None else carried
    return Timeline(
        automaton,
        problem.kind.astype(np.uint32),
        problem.head.astype(np.int32),
        problem.tail.astype(np.int32),
        producers.first.astype(np.uint32),
        producers.item.astype(np.uint32),
        producers.latency.astype(np.int32),
        reach,
        carried,
        np.isin(np.arange(n), carried[:, :2]),
        *np.full((2, n), -1, np.int32),
        *np.zeros((2, n), np.uint32),
    )


@inner
def is_idle_after(timeline: Timeline, order: Indices, place: int, kind: int) -> bool:
    """Whether the machine could issue this kind between that instruction and the next, and not delay the next."""
    automaton, state, following = timeline.automaton, timeline.state[place], order[place + 1]
    between: int = timeline.issue[following] - timeline.issue[order[place]]
    if between < 2:
        return False
    needed: int = automaton.wait[state, kind] + automaton.wait[automaton.issued[state, kind], timeline.kind[following]]
    return needed <= between


@inner
def try_timing(
    timeline: Timeline, order: Indices, trial: Indices, low: int, high: int, length: int, allowed: float
) -> tuple[int, bool]:
    """Keeps the trial's timing if it is at most `allowed` longer. Returns the length afterwards, and whether it did."""
    automaton, issue = timeline.automaton, timeline.issue
    now = np.int64(issue[order[low - 1]] if low else 0)
    state = timeline.state[low - 1] if low else np.uint32(automaton.start)
    place, unsettled_until, affects_length, accepted = low, 0, False, True
    while place < len(order):
        i = trial[place] = trial[place] if place < high else order[place]
        kind, ready = timeline.kind[i], np.int64(timeline.head[i])
        for edge in range(timeline.first_producer[i], timeline.first_producer[i + np.uint32(1)]):
            ready = max(ready, issue[timeline.producer[edge]] + timeline.latency[edge])
        if ready > now + automaton.wait[state, kind]:
            state, now = np.uint32(automaton.aged[state, min(ready - now, automaton.aged.shape[1] - 1)]), ready
        now, state = now + automaton.wait[state, kind], np.uint32(automaton.issued[state, kind])
        before = timeline.issue_before[i] = issue[i]
        issue[i], timeline.trial_state[place] = now, state
        if now != before:
            unsettled_until = max(unsettled_until, max(now, before) + timeline.reach[i])
            affects_length |= timeline.is_carried[i] | (max(now, before) + timeline.tail[i] >= length)
        place += 1
        if place > high and state == timeline.state[place - 1]:
            # The machine is as it was, but for a shift in time, which the rest will hardly make up for.
            accepted = now - before <= allowed
            if not accepted or (now == before and now >= unsettled_until):
                break
    if accepted:
        longer = _length(timeline) if affects_length or length == UNFIT else length
        if longer - length <= allowed:
            copy_row(timeline.trial_state[low:place], timeline.state[low:place])
            return longer, True
    for i in trial[low:place]:
        issue[i] = timeline.issue_before[i]
    return length, False


@inner
def _length(timeline: Timeline) -> int:
    """For a loop, the period of these very cycles, but for windows that reach across the back edge."""
    issue, longest = timeline.issue, np.int32(0)
    for i in range(len(issue)):
        longest = max(longest, np.int32(issue[i] + timeline.tail[i]))
    length = int(longest)
    for edge in timeline.carried:
        length = max(length, -((issue[edge[1]] - issue[edge[0]] - edge[2]) // edge[3]))
    return length
