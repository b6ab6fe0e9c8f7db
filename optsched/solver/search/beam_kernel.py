"""Search over prefixes, one instruction a layer. It is exact whenever no layer outgrows its width.

A state is a row: for each instruction, the earliest cycle left to it, or DONE. Of two states with the same
instructions done, one that is nowhere later replaces the other.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.core.region import MAX_WINDOW_STAGES
from optsched.solver.bounds.distances import Matrix
from optsched.solver.problem.pressure import Registers, count_off, held_at, net_change
from optsched.solver.search.dominance import Dominance, is_dominated
from optsched.solver.search.remaining_work import DONE, NEVER, Workload, bound_after, bound_remaining
from optsched.timing.hazards import Ints, first_legal
from optsched.timing.jit import inner, kernel

Row = NDArray[np.int32]
INDEX_BITS = 27  # a sort key is a score with a child's index below it
# The facts of a state. After them come the live registers by limit, then the closed stages by kind.
BOUND, NOW, HASH, MERIT, PARENT, LAST, LIVE = range(7)


class Moves(NamedTuple):
    """What issuing an instruction needs and does."""

    kind: Ints
    gap: Ints
    holes: Ints
    closed: Ints  # at the start
    head: Ints
    tail: Ints
    first_pred: Ints
    pred: Ints
    latency: Ints
    hash: Ints


class Taste(NamedTuple):
    """Which states a full layer keeps: those with the least weighted sum, less the merit of their instructions."""

    bound: int
    cliques: int
    time: int
    registers: int
    merit: Ints
    guide: Ints  # an order within the limits, or empty; half of each layer is kept for states that it can finish


@inner
def _count_left(registers: Registers, row: Row, left: Ints) -> None:
    for group in range(len(left)):
        left[group] = 0
    for i in range(len(row) if len(left) else 0):
        if row[i] != DONE:
            count_off(registers, left, i, -1)


@inner
def _can_finish(registers: Registers, guide: Ints, row: Row, facts: Ints, left: Ints) -> bool:
    for column in range(len(registers.limit)):
        _count_left(registers, row, left)
        live = facts[LIVE + column]
        for i in guide:
            if row[i] != DONE:
                change = net_change(registers, left, i, column)
                if held_at(registers, i, column, live, change) > registers.limit[column]:
                    return False
                live += change
                count_off(registers, left, i, 1)
    return True


@inner
def _list_options(moves: Moves, registers: Registers, row: Row, facts: Ints, left: Ints, options: Ints) -> int:
    """Fills the rows of `options`: who can go next; by instruction, at which cycle, and whether it adds registers."""
    count, closed = 0, LIVE + len(registers.limit)
    for i in range(len(row)):
        options[1, i] = NEVER
        fits, adds = row[i] != DONE, False
        edge = moves.first_pred[i]
        while fits and edge < moves.first_pred[i + 1]:
            fits = row[moves.pred[edge]] == DONE
            edge += 1
        if not fits:
            continue
        for column in range(len(registers.limit)):
            change = net_change(registers, left, i, column)
            fits = fits and held_at(registers, i, column, facts[LIVE + column], change) <= registers.limit[column]
            adds = adds or change > 0
        if fits:
            options[0, count], options[2, i] = i, adds
            options[1, i] = first_legal(0, facts[closed + moves.kind[i]], facts[NOW], row[i])
            count += 1
    return count


@inner
def _advance(moves: Moves, parent: Row, i: int, cycle: int, row: Row) -> None:
    """Passes every delay on along the edges, so that rows differ only in what can still matter."""
    gap = moves.gap[moves.kind[i]]
    for j in range(len(row)):
        earliest = parent[j]
        if j == i:
            earliest = cycle
        elif earliest != DONE:
            earliest = max(earliest, cycle + gap[moves.kind[j]])
            for edge in range(moves.first_pred[j], moves.first_pred[j + 1]):
                before = row[moves.pred[edge]]
                earliest = max(earliest, 0 if before == DONE else before + moves.latency[edge])
        row[j] = earliest
    row[i] = DONE


@inner
def _is_beaten(row: Row, child: Ints, rows: Matrix, facts: Ints, chain: Ints, other: int) -> bool:
    """Compares a child with the states in its bucket, and strikes out those that it beats."""
    while other >= 0:
        if facts[other, HASH] == child[HASH] and facts[other, BOUND] < NEVER:
            theirs, earlier, later = rows[other], False, False
            for j in range(len(row)):
                earlier |= row[j] < theirs[j]
                later |= row[j] > theirs[j]
            if not earlier and facts[other, BOUND] <= child[BOUND]:
                return True
            if not later and facts[other, BOUND] >= child[BOUND]:
                facts[other, BOUND] = NEVER
        other = chain[other]
    return False


@kernel
def search(
    moves: Moves,
    registers: Registers,
    workload: Workload,
    dominance: Dominance,
    taste: Taste,
    target: int,
    width: int,
    stop: Ints,
    states: int,
    order: Ints,
) -> tuple[int, int, int]:
    """Looks for a schedule no longer than the target, expanding at most so many states.

    Returns its length (NEVER without one; else it is in `order`), a bound on every schedule, and the states left.
    """
    n, limits, kinds = len(order), len(registers.limit), len(moves.holes)
    closed = LIVE + limits
    rows = np.empty((2, width + 1, n), np.int32)
    facts = np.empty((2, width + 1, closed + kinds), np.int64)
    history = np.empty((n, width, 2), np.int32)
    children = np.empty((4 * width + n, closed), np.int64)
    keys = np.empty(len(children), np.int64)
    buckets, chain = np.empty(4 * width + 1, np.int64), np.empty(width, np.int64)
    left, easiest = np.empty(len(registers.size), np.int64), np.empty(kinds, np.int64)
    options, sums = (
        np.empty((3, n), np.int64),
        np.empty((4, len(workload.member) + len(workload.first_member)), np.int64),
    )
    for i in range(n):
        rows[0, 0, i] = moves.head[i]
    for column in range(closed):
        facts[0, 0, column] = registers.entry[column - LIVE] if column >= LIVE else 0
    for kind in range(kinds):
        facts[0, 0, closed + kind] = moves.closed[kind]
    count, unexplored = 1, NEVER
    for layer in range(n):
        here, there, born = layer & 1, 1 - (layer & 1), 0
        for state in range(count):
            row, fact = rows[here, state], facts[here, state]
            if fact[BOUND] == NEVER:
                continue
            states -= 1
            if stop[0] or states < 0:
                return NEVER, 0, states
            bound = max(fact[BOUND], bound_remaining(workload, row, sums))
            if bound > target:
                unexplored = min(unexplored, bound)
                continue
            if born + n > len(keys):
                children, keys = _doubled(children, keys)
            _count_left(registers, row, left)
            ready = _list_options(moves, registers, row, fact, left, options)
            for place in range(ready):
                i = options[0, place]
                if is_dominated(dominance, moves.kind, options, ready, place, easiest):
                    continue
                cycle = options[1, i]
                longest, total = bound_after(workload, sums, i, moves.kind[i], cycle)
                longest = max(bound, longest, cycle + moves.tail[i])
                if longest > target:
                    unexplored = min(unexplored, longest)
                    continue
                child = children[born]
                child[BOUND], child[NOW], child[PARENT], child[LAST] = longest, cycle, state, i
                child[HASH], child[MERIT] = fact[HASH] ^ moves.hash[i], fact[MERIT] + taste.merit[i]
                score = taste.bound * longest + taste.cliques * total + taste.time * cycle - child[MERIT]
                for column in range(limits):
                    child[LIVE + column] = fact[LIVE + column] + net_change(registers, left, i, column)
                    score += taste.registers * child[LIVE + column]
                keys[born] = (score << INDEX_BITS) + born
                born += 1
        _make_heap(keys, born)
        slots = min(len(buckets), 4 * born + 1)
        for bucket in range(slots):
            buckets[bucket] = -1
        count = risky = 0
        while born and count < width:
            if stop[0]:
                return NEVER, 0, states
            born -= 1
            child = children[_pop(keys, born) & (1 << INDEX_BITS) - 1]
            row, parent, bucket = rows[there, count], facts[here, child[PARENT]], child[HASH] % slots
            _advance(moves, rows[here, child[PARENT]], child[LAST], child[NOW], row)
            if dominance.between_states and _is_beaten(row, child, rows[there], facts[there], chain, buckets[bucket]):
                continue
            if len(taste.guide) and not _can_finish(registers, taste.guide, row, child, left):
                if risky >= width // 2:
                    unexplored = min(unexplored, child[BOUND])
                    continue
                risky += 1
            for column in range(closed):
                facts[there, count, column] = child[column]
            elapsed = min(child[NOW] - parent[NOW], MAX_WINDOW_STAGES)
            for kind in range(kinds):
                opened = moves.holes[moves.kind[child[LAST]], kind]
                facts[there, count, closed + kind] = parent[closed + kind] >> elapsed | opened
            chain[count], buckets[bucket] = buckets[bucket], count
            history[layer, count, 0], history[layer, count, 1] = child[PARENT], child[LAST]
            count += 1
        for place in range(born):
            unexplored = min(unexplored, children[keys[place] & (1 << INDEX_BITS) - 1, BOUND])
        if count == 0:
            return NEVER, unexplored, states
    best = 0
    for state in range(count):
        if facts[n & 1, state, BOUND] < facts[n & 1, best, BOUND]:
            best = state
    length = facts[n & 1, best, BOUND]
    for layer in range(n - 1, -1, -1):
        best, order[layer] = history[layer, best, 0], history[layer, best, 1]
    return length, min(length, unexplored), states


@kernel
def _doubled(children: Ints, keys: Ints) -> tuple[Ints, Ints]:
    more_children = np.empty((2 * len(keys), children.shape[1]), np.int64)
    more_keys = np.empty(2 * len(keys), np.int64)
    for place in range(len(keys)):
        more_keys[place] = keys[place]
        for column in range(children.shape[1]):
            more_children[place, column] = children[place, column]
    return more_children, more_keys


@inner
def _sift(keys: Ints, size: int, place: int) -> None:
    key = keys[place]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and keys[child + 1] < keys[child]:
            child += 1
        if key <= keys[child]:
            break
        keys[place], place = keys[child], child
    keys[place] = key


@inner
def _make_heap(keys: Ints, size: int) -> None:
    for place in range(size // 2 - 1, -1, -1):
        _sift(keys, size, place)


@inner
def _pop(keys: Ints, size_after: int) -> int:
    least, keys[0] = keys[0], keys[size_after]
    _sift(keys, size_after, 0)
    return int(least)
