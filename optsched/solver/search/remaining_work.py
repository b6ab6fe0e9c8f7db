"""Bounds the length of any schedule that starts with a given prefix, by the work left on each resource.

A term of the bound takes one resource, and those of its users that at least so many cycles must follow. While any of
them is left, the schedule needs the next use of the resource, then their work, and then those cycles.
"""

from typing import NamedTuple

import numpy as np

from optsched.solver.problem.arrays import Int32s
from optsched.solver.problem.problem import Problem
from optsched.solver.search.states import NEVER
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner

LANES = 16  # terms are padded to a multiple of this, so that the loops over them have no remainder
MOST_EXCESS = 2047  # so that squares sum within 32 bits


class Workload(NamedTuple):
    work: Int32s  # [instruction, term]
    lead: Int32s  # [kind, term]: from an issue to the next use of the resource, plus the cycles that must follow
    follow: Int32s  # by term
    first_term: Ints  # by resource
    start: Int32s  # [resource, kind]: from an issue to its own use of the resource; NEVER if it has none


def workload_of(problem: Problem, most_terms: int) -> Workload:
    resources, kind = problem.cliques, problem.kind
    work, after = resources.work[kind], problem.tail[:, None] - resources.end[kind]
    resource, follow = _strongest_terms(work, after, int(problem.tail.max()) + 1, most_terms)
    start = np.where(resources.work > 0, resources.start, NEVER)
    lead = (problem.gap[:, :, None] + start).min(axis=1)

    def padded(table: Ints) -> Int32s:
        result = np.zeros((len(table), len(follow) + -len(follow) % LANES), np.int32)
        result[:, : len(follow)] = table
        return result

    return Workload(
        padded(work[:, resource] * (after[:, resource] >= follow)),
        padded(lead[:, resource] + follow),
        padded(follow[None])[0],
        np.searchsorted(resource, np.arange(work.shape[1] + 1)),
        np.ascontiguousarray(start.T, np.int32),
    )


def _strongest_terms(work: Ints, after: Ints, span: int, most: int) -> tuple[Ints, Ints]:
    """The resource and the following cycles of each term: those with much work, that outdo their neighbours."""
    user, resource = work.nonzero()
    ranked = np.lexsort((-after[user, resource], resource))
    user, resource = user[ranked], resource[ranked]
    whole, follow = work.sum(axis=0), after[user, resource]
    total = np.cumsum(work[user, resource]) - (np.cumsum(whole) - whole)[resource]
    is_level = np.ones(len(user), np.bool_)
    is_level[:-1] = (resource[1:] != resource[:-1]) | (follow[1:] != follow[:-1])
    resource, follow, total = resource[is_level], follow[is_level], total[is_level]
    # Spread them out: the best of each half of the span counts for more than the best of each quarter.
    best_first, spread = np.argsort(-follow - total, kind="stable"), np.full(len(follow), 1 / 64)
    for parts in (32, 16, 8, 4, 2, 1) if len(follow) > most else ():
        part = resource * 64 + np.maximum(follow, 0) * parts // span
        spread[best_first[np.unique(part[best_first], return_index=True)[1]]] = 1 / parts
    spread[total == whole[resource]] = 1
    kept = np.sort(np.argsort(-spread * total * whole[resource], kind="stable")[:most])
    return resource[kept], follow[kept]


@inner
def fill_first_use(workload: Workload, needed: Int32s, first_use: Int32s) -> None:
    """For each term, the earliest next use of its resource, plus the cycles that must follow."""
    for resource in range(len(workload.start)):
        earliest = NEVER
        for kind in range(len(needed)):
            earliest = min(earliest, needed[kind] + workload.start[resource, kind])
        for term in range(workload.first_term[resource], workload.first_term[resource + 1]):
            first_use[term] = earliest + workload.follow[term]


@inner
def bound_after(
    work_left: Int32s, work: Int32s, lead: Int32s, first_use: Int32s, cycle: int, comfortable: int
) -> tuple[int, int]:
    """The largest term once an instruction with this work and lead has issued, and how tight the terms are in all.

    That is the sum of the squares by which they pass a comfortable length.
    """
    zero, now, base = np.int32(0), np.int32(cycle), np.int32(comfortable)
    largest = tightness = zero
    for term in range(len(work_left)):
        left = np.int32(work_left[term] - work[term])
        end = np.int32(left + max(first_use[term], np.int32(now + lead[term]))) if left > 0 else zero
        excess = min(max(np.int32(end - base), zero), np.int32(MOST_EXCESS))
        largest, tightness = max(largest, end), np.int32(tightness + np.int32(excess * excess))
    return int(largest), int(tightness)
