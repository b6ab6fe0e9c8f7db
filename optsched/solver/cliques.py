"""Sets of instructions that must take turns, each as a resource that serves one at a time."""

from typing import NamedTuple

import numpy as np

from optsched.hazards import Ints


class Cliques(NamedTuple):
    """By [kind, clique]: a member issued at t claims `work` cycles within [t + start, t + end) for itself."""

    work: Ints
    start: Ints
    end: Ints

    def reversed(self) -> "Cliques":
        return Cliques(self.work, -self.end, -self.start)


def find_cliques(gap_table: Ints, holes_table: Ints) -> Cliques:
    gap, holes = gap_table.tolist(), holes_table.tolist()
    real = [kind for kind in range(len(gap)) if gap[kind][kind]]
    candidates = {tuple(real)}
    for a in real:
        for least in set(gap[a]):
            # Those that `a` holds back for so long, and those of them that hold it back too, as on a shared unit.
            members = [b for b in real if b == a or gap[a][b] >= least]
            candidates |= {tuple(members), tuple(b for b in members if b == a or gap[b][a] > 1)}
    claims = {_claims(members, gap, holes) for members in candidates if members}
    kept = sorted(
        mine
        for mine in claims
        if not any(other != mine and all(a & ~b == 0 for a, b in zip(mine, other, strict=True)) for other in claims)
    )
    shape = (len(kept), len(gap))
    work = np.array([[claim.bit_count() for claim in each] for each in kept], np.int64).reshape(shape)
    end = np.array([[claim.bit_length() for claim in each] for each in kept], np.int64).reshape(shape)
    return Cliques(work.T.copy(), np.zeros_like(work.T, order="C"), end.T.copy())


def _claims(members: tuple[int, ...], gap: list[list[int]], holes: list[list[int]]) -> tuple[int, ...]:
    """For each kind, as bits, the stages after its issue in which no member can issue or claim anything."""
    refused = dict.fromkeys(members, -1)
    for a in members:
        for b in members:
            refused[a] &= (1 << gap[a][b]) - 1 | holes[a][b]
    wide = [b for b in members if refused[b] != 1]
    for a in members:
        for b in wide:
            refused[a] &= (1 << gap[a][b]) - 1
    return tuple(refused.get(kind, 0) for kind in range(len(gap)))
