"""A relaxation that treats several kinds as one, so that pooling leaves the search fewer counts to tell apart.

An instruction that keeps those kinds from issuing for k cycles becomes k pieces of one cycle each.
"""

from dataclasses import replace
from functools import reduce
from operator import and_

import numpy as np

from optsched.solver.problem.arrays import Mask, chain
from optsched.solver.problem.problem import Problem
from optsched.solver.problem.resources import find_cliques
from optsched.timing.hazards import Ints

MOST_PIECES = 4


def merged(problem: Problem, is_merged: Mask) -> Problem:
    """`is_merged` is by kind. The problem must have no limits."""
    kinds = np.flatnonzero(is_merged)
    if len(kinds) < 2 or not problem.gap[np.ix_(kinds, kinds)].all():
        return problem
    length = np.where(is_merged, np.minimum(problem.gap[:, kinds].min(axis=1), MOST_PIECES), 1)
    gap, holes = _with_pieces(problem, kinds.tolist(), length.tolist())
    split = _split(problem, np.minimum(length[problem.kind], problem.tail + 1))
    kind = np.where(is_merged[split.kind], kinds[0], split.kind)
    closed, rooms = problem.closed * ~is_merged, problem.rooms._replace(hold=problem.rooms.hold * ~is_merged[:, None])
    relaxed = replace(split, kind=kind, gap=gap, holes=holes, closed=closed, rooms=rooms).without_unused_kinds()
    return replace(relaxed, cliques=find_cliques(relaxed.gap, relaxed.holes, relaxed.kind))


def _with_pieces(problem: Problem, kinds: list[int], length: list[int]) -> tuple[Ints, Ints]:
    """The gaps and holes in which the first of these kinds refuses only what any piece of any of them may."""
    refusals, own = problem.refusals, kinds[0]
    pieces = [(kind, offset) for kind in kinds for offset in range(length[kind])]
    for other in set(range(len(refusals))) - set(kinds):
        may_fall_between = any(problem.gap[kind, other] < offset for kind, offset in pieces)
        after = reduce(and_, (refusals[kind][other] >> offset for kind, offset in pieces))
        before = reduce(and_, (~(~refusals[other][kind] << offset) for kind, offset in pieces))
        refusals[own][other], refusals[other][own] = after, 0 if may_fall_between else before
    refusals[own][own] = 1
    gap = [[(~bits & bits + 1).bit_length() - 1 for bits in row] for row in refusals]
    return np.array(gap, np.int64), np.array([[bits & bits + 1 for bits in row] for row in refusals], np.int64)


def _split(problem: Problem, pieces: Ints) -> Problem:
    """Each instruction as a chain of so many copies, a cycle apart. An edge leaves the last one that it can."""
    first, whole = np.cumsum(pieces) - pieces, np.repeat(np.arange(problem.size), pieces)
    every, (before, after, latency) = np.arange(len(whole)), problem.spaced_edges.T
    offset, passed = every - first[whole], np.minimum(latency, pieces[before] - 1)
    edges = np.column_stack([first[before] + passed, first[after], latency - passed])
    none = problem.registers.change[whole]
    return replace(
        problem,
        kind=problem.kind[whole],
        opcode=problem.opcode[whole],
        phase=problem.phase[whole],
        edges=np.concatenate([edges, chain(every)[offset[1:] > 0]]),
        head=problem.head[whole] + offset,
        tail=problem.tail[whole] - offset,
        registers=problem.registers._replace(
            change=none, on_before=none, on_after=none, first_group=np.zeros(len(whole) + 1, np.int64)
        ),
    )
