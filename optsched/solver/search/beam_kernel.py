"""Search over prefixes, one instruction a layer. Trying every choice, it is exact until a layer is full."""

from typing import NamedTuple

import numpy as np

from optsched.solver.problem.arrays import Int32s, Records, record_type
from optsched.solver.problem.bits import contains
from optsched.solver.search.choices import (
    Choices,
    Pressure,
    can_finish,
    list_choices,
    longest_path_after,
    net_change,
    raise_needed,
)
from optsched.solver.search.dominance import Dominance, gives_way, wastes_a_slot
from optsched.solver.search.remaining_work import Workload, bound_after, fill_first_use
from optsched.solver.search.states import (
    NEVER,
    Dag,
    Layer,
    closed_stages,
    issue_on_machine,
    machine_is_no_later,
    release_successors,
    results_are_no_later,
)
from optsched.timing.hazards import Ints, first_legal
from optsched.timing.jit import inner, kernel

INDEX_BITS = 27  # a sort key is a score with a child's index below it
MOST_SCORE = 1 << 35

CHILD = np.dtype([(field, np.int32) for field in ("parent", "instruction", "cycle", "bound")])
PROGRESS = record_type(
    "target",  # longer schedules are of no interest
    "unexplored",  # the least bound of all that was cut or dropped
    "states_left",  # to expand
    "children",  # in this layer
    "states",  # in this layer
    "length",  # of the schedule found
)


class Space(NamedTuple):
    """A problem as the search reads it."""

    dag: Dag
    pressure: Pressure
    workload: Workload
    dominance: Dominance
    is_exact: bool  # if not, it tries only the urgent choices, and takes states with equal hashes for the same
    hash: Ints  # by instruction; a state has their sum
    distance_to_kind: Int32s  # [instruction, kind]: to the nearest of that kind among itself and its descendants
    longest_wait: Ints  # by kind: how long it may pay to hold one back, for the sake of the holes in its window


class Ranking(NamedTuple):
    """Which states a full layer keeps: those with the least weighted sum, less the merit of their instructions."""

    bound: float
    tightness: float  # of the bound's terms, from `comfortable` up
    time: float
    registers: float
    comfortable: int
    merit: Ints
    guide: Ints  # an order within the limits, or empty; half of each layer is kept for states that it can finish


class Workspace(NamedTuple):
    progress: Records  # one
    choices: Choices
    first_use: Int32s
    children: Records
    keys: Ints
    buckets: Int32s
    history: Records  # [layer, state]: the child that it came from; empty if no order is wanted


@kernel
def search(space: Space, ranking: Ranking, room: Workspace, here: Layer, there: Layer, stop: Ints) -> int:
    """Starts from the one state of `here`. Returns the best state of the last layer, or -1."""
    progress = room.progress[0]
    for depth in range(len(space.dag.kind)):
        progress.children = 0
        for s in range(progress.states):
            if stop[0] or progress.states_left < 0:
                progress.unexplored = 0
                return -1
            if here.state[s].bound <= progress.target:
                _expand(space, ranking, room, here, s)
        _keep_best(space, ranking, room, here, there, depth, stop)
        if not len(room.history):  # for a bound alone, nothing matters beyond what has been dropped
            progress.target = min(progress.target, progress.unexplored - 1)
        if progress.states == 0:
            return -1
        here, there = there, here
    best = -1
    for s in range(progress.states):
        if here.state[s].bound < NEVER and here.state[s].length < progress.length:
            best, progress.length = s, here.state[s].length
    return best


@inner
def _expand(space: Space, ranking: Ranking, room: Workspace, here: Layer, s: int) -> None:
    """Adds the children of one state."""
    dag, choices, progress, state = space.dag, room.choices, room.progress[0], here.state[s]
    progress.states_left -= 1
    guided = ranking.guide[state.guided] if len(ranking.guide) else -1
    count, bound = list_choices(dag, space.pressure, here, s, space.is_exact, guided, choices), state.bound
    for place in range(count):
        bound = max(bound, choices.listed[place].cycle + dag.tail[choices.listed[place].instruction])
    if space.is_exact:
        raise_needed(choices, count, space.distance_to_kind, here.needed[s])
    fill_first_use(space.workload, here.needed[s], room.first_use)
    for place in range(count):
        choice = choices.listed[place]
        i, kind = choice.instruction, dag.kind[choice.instruction]
        if not choice.fits or gives_way(space.dominance, choices, i):
            continue
        cycle = choice.cycle
        while cycle <= choice.cycle + space.longest_wait[kind]:
            if space.is_exact and wastes_a_slot(space.dominance, choices, kind, i, cycle, choice.adds_registers):
                break
            _add_child(space, ranking, room, here, s, i, cycle, max(bound, longest_path_after(dag, choices, i, cycle)))
            cycle = first_legal(0, closed_stages(here, s, kind), state.now, cycle + 1)
    for place in range(count):
        choices.cycle[choices.listed[place].instruction] = NEVER


@inner
def _add_child(
    space: Space, ranking: Ranking, room: Workspace, here: Layer, s: int, i: int, cycle: int, path: int
) -> None:
    """`path` is the child's bound from its parent and from the longest path."""
    progress, workload = room.progress[0], space.workload
    work, tightness = bound_after(
        here.work_left[s],
        workload.work[i],
        workload.lead[space.dag.kind[i]],
        room.first_use,
        cycle,
        ranking.comfortable,
    )
    bound = max(path, work)
    if bound > progress.target or progress.children == len(room.children):
        progress.unexplored = min(progress.unexplored, bound)
        return
    score = ranking.bound * bound + ranking.time * cycle - here.state[s].merit - ranking.merit[i]
    score += ranking.tightness * (tightness + max(0, path - ranking.comfortable) ** 2)
    for column in range(here.live.shape[1] if ranking.registers else 0):
        score += ranking.registers * (here.live[s, column] + net_change(space.pressure, here.issued[s], i, column))
    child = room.children[progress.children]
    child.parent, child.instruction, child.cycle, child.bound = s, i, cycle, bound
    room.keys[progress.children] = (max(-MOST_SCORE, min(int(score), MOST_SCORE - 1)) << INDEX_BITS) + progress.children
    progress.children += 1


@inner
def _keep_best(
    space: Space, ranking: Ranking, room: Workspace, here: Layer, there: Layer, depth: int, stop: Ints
) -> None:
    """Turns children into the states of the next layer, best first, until it is full."""
    progress, width = room.progress[0], len(there.state)
    waiting, count, risky = progress.children, 0, 0
    must_choose = waiting > width // 2
    for place in range(waiting // 2 - 1 if must_choose else -1, -1, -1):
        _sift(room.keys, waiting, place)
    slots = min(len(room.buckets), 2 * waiting + 1)
    for bucket in range(slots):
        room.buckets[bucket] = -1
    while waiting and count < width and not stop[0]:
        waiting -= 1
        key = _pop(room.keys, waiting) if must_choose else room.keys[waiting]
        child, state = room.children[key & (1 << INDEX_BITS) - 1], there.state[count]
        parent, i = child.parent, child.instruction
        issue_on_machine(space.dag, here, parent, i, child.cycle, there, count)
        state.bound, state.hash = child.bound, here.state[parent].hash + space.hash[i]
        for column in range(here.live.shape[1]):
            there.live[count, column] = here.live[parent, column] + net_change(
                space.pressure, here.issued[parent], i, column
            )
        bucket = (state.hash >> 16 & 0x7FFFFFFF) * slots >> 31
        better = _dominator(space, there, count, room.buckets[bucket]) if space.dominance.between_states else -1
        if better >= 0 and (space.is_exact or not there.state[better].is_risky):
            continue
        state.guided = here.state[parent].guided
        state.is_risky = len(ranking.guide) and _is_risky(space, ranking.guide, there, count, depth, room.choices.trial)
        if state.is_risky and (better >= 0 or risky >= width // 2):
            progress.unexplored = min(progress.unexplored, child.bound)
            continue
        risky += state.is_risky
        release_successors(space.dag, here.ready[parent], i, there.issued[count], there.ready[count])
        for term in range(here.work_left.shape[1]):
            there.work_left[count, term] = here.work_left[parent, term] - space.workload.work[i, term]
        state.merit, state.next_in_bucket = here.state[parent].merit + ranking.merit[i], room.buckets[bucket]
        room.buckets[bucket] = count
        if len(room.history):
            room.history[depth, count] = child
        count += 1
    for place in range(waiting):
        progress.unexplored = min(progress.unexplored, room.children[room.keys[place] & (1 << INDEX_BITS) - 1].bound)
    progress.states = count


@inner
def _is_risky(space: Space, guide: Ints, layer: Layer, s: int, depth: int, trial: Ints) -> bool:
    """Moves a new state on along the guide, and tells whether the rest of that breaks a limit."""
    state, issued = layer.state[s], layer.issued[s]
    while state.guided < len(guide) and contains(issued, guide[state.guided]):
        state.guided += 1
    return not can_finish(space.pressure, guide[state.guided :], issued, depth + 1 - state.guided, layer.live[s], trial)


@inner
def _dominator(space: Space, layer: Layer, s: int, other: int) -> int:
    """A state in the bucket that is as good as the new one, or -1. Strikes out those that the new one dominates."""
    while other >= 0:
        same: bool = layer.state[other].hash == layer.state[s].hash and layer.state[other].bound < NEVER
        for word in range(layer.issued.shape[1] if same and space.is_exact else 0):
            same &= layer.issued[other, word] == layer.issued[s, word]
        for turn in range((2 if space.is_exact else 1) if same else 0):
            a, b = (s, other) if turn else (other, s)
            if machine_is_no_later(space.dag, layer, a, b) and (
                not space.is_exact or results_are_no_later(space.dag, layer, a, b)
            ):
                if b == s:
                    return other
                layer.state[other].bound = NEVER
        other = layer.state[other].next_in_bucket
    return -1


@inner
def _sift(keys: Ints, size: int, place: int) -> None:
    key = keys[place]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and keys[child + 1] < keys[child]
        if key <= keys[child]:
            break
        keys[place], place = keys[child], child
    keys[place] = key


@inner
def _pop(keys: Ints, size_after: int) -> int:
    least, keys[0] = keys[0], keys[size_after]
    _sift(keys, size_after, 0)
    return int(least)


@kernel
def trace_back(history: Records, s: int, order: Ints, issue: Ints) -> None:
    for depth in range(len(order) - 1, -1, -1):
        child = history[depth, s]
        order[depth], issue[child.instruction], s = child.instruction, child.cycle, child.parent
