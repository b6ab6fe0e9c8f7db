"""Bounds the length of any schedule that starts with a given prefix, by the work left on each clique."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner

DONE = 1 << 29  # in place of the earliest cycle of an instruction that has issued
NEVER = 1 << 28
NODE, WORK, START, AFTER = range(4)  # of a member; AFTER is the least time from the end of its claim to the exit
OWN, WITHOUT, FIRST, WHOLE = range(4)  # of the sums


class Workload(NamedTuple):
    first_member: Ints  # by clique
    member: Ints  # within a clique, longest tail first
    place: Ints  # [instruction, clique]: its row in `member`, or -1
    lead: Ints  # [kind, clique]: the least time from an issue to the next claim


def workload_of(problem: Problem, tail: Ints) -> Workload:
    cliques = problem.cliques
    work, start, end = (each[problem.kind] for each in cliques)
    clique, node = work.T.nonzero()
    after = tail[node] - end[node, clique]
    order = np.lexsort((-after, clique))
    member = np.column_stack([node, work[node, clique], start[node, clique], after])[order]
    place = np.full(work.shape, -1, np.int64)
    place[node[order], clique] = np.arange(len(node))
    lead = np.where(cliques.work > 0, problem.gap[:, :, None] + cliques.start, NEVER).min(axis=1)
    return Workload(np.searchsorted(clique, np.arange(work.shape[1] + 1)), member, place, np.ascontiguousarray(lead))


@inner
def bound_remaining(workload: Workload, row: NDArray[np.int32], sums: Ints) -> int:
    """The most, over cliques and tails, of the first claim + the work with at least that tail + the tail.

    It leaves in `sums` what `bound_after` needs.
    """
    bound, member = 0, workload.member
    for clique in range(len(workload.first_member) - 1):
        low, high = workload.first_member[clique], workload.first_member[clique + 1]
        work, first, most = 0, NEVER, -NEVER
        for m in range(low, high):
            sums[WITHOUT, m], sums[OWN, m] = most, -NEVER
            earliest = row[member[m, NODE]]
            if earliest != DONE:
                work += member[m, WORK]
                first = min(first, earliest + member[m, START])
                sums[OWN, m] = work + member[m, AFTER]
                most = max(most, sums[OWN, m])
                bound = max(bound, first + sums[OWN, m])
        sums[FIRST, clique], sums[WHOLE, clique] = first, most
        most = -NEVER
        for m in range(high - 1, low - 1, -1):
            sums[WITHOUT, m] = max(sums[WITHOUT, m], most - member[m, WORK])
            most = max(most, sums[OWN, m])
    return bound


@inner
def bound_after(workload: Workload, sums: Ints, i: int, kind: int, cycle: int) -> tuple[int, int]:
    """The largest and the total of the cliques' bounds once i has issued at this cycle."""
    largest = total = 0
    for clique in range(len(workload.first_member) - 1):
        place = workload.place[i, clique]
        rest = sums[WHOLE, clique] if place < 0 else sums[WITHOUT, place]
        end = rest + max(sums[FIRST, clique], cycle + workload.lead[kind, clique]) if rest > -NEVER // 2 else cycle
        largest = max(largest, end)
        total += end
    return largest, total
