"""Sets of instructions that must take turns, each as a resource that serves one at a time."""

from typing import NamedTuple

import numpy as np

from optsched.timing.hazards import Ints

MOST_CLIQUES = 12  # each one slows every bound
SHIFTED_SHARE = 0.7


class Cliques(NamedTuple):
    """By [kind, clique]: a member issued at t claims `work` cycles within [t + start, t + end) for itself."""

    work: Ints
    start: Ints
    end: Ints

    def reversed(self) -> "Cliques":
        return Cliques(self.work, -self.end, -self.start)


class Rooms(NamedTuple):
    """The queues that can fill up, and then keep their users from issuing. `search/rooms.py` has the rule."""

    hold: Ints  # [kind, queue]; 0 for a kind that does not use it
    depth: Ints
    is_reversed: bool = False


def no_rooms(kinds: int) -> Rooms:
    return Rooms(np.zeros((kinds, 0), np.int64), np.zeros(0, np.int64))


Clique = dict[int, tuple[int, int, int]]  # work, start and end of each member kind


def find_cliques(gap_table: Ints, holes_table: Ints, kind: Ints) -> Cliques:
    gap, holes, count = gap_table.tolist(), holes_table.tolist(), np.bincount(kind, minlength=len(gap_table)).tolist()
    heaviest = sorted((a for a in range(len(gap)) if gap[a][a]), key=lambda a: -count[a] * gap[a][a])
    seeds = {tuple(heaviest)}
    for a in heaviest[:MOST_CLIQUES]:
        seeds.add((a,))
        for least in set(gap[a]):
            # Those that `a` holds back for so long, and those of them that hold it back too, as on a shared unit.
            members = [b for b in heaviest if b == a or gap[a][b] >= least]
            seeds |= {tuple(members), tuple(b for b in members if b == a or gap[b][a] > 1)}

    def weight(clique: Clique) -> int:
        return sum(count[a] * claim[0] for a, claim in clique.items())

    def undominated(cliques: list[Clique], kept: list[Clique]) -> list[Clique]:
        for clique in sorted(cliques, key=weight, reverse=True):
            if not any(all(a in other and other[a][0] >= claim[0] for a, claim in clique.items()) for other in kept):
                kept.append(clique)
        return kept

    # Shifted claims blunt a bound at its ends, so they come on top of the plain ones, and only where they weigh.
    plain = [_from_issue(members, gap, holes) for members in sorted(seeds) if members]
    kept = undominated(plain, [])
    shifted = [_joined(dict(clique), heaviest, gap) for clique in plain]
    kept = undominated([each for each in shifted if weight(each) > SHIFTED_SHARE * weight(kept[0])], kept)
    table = [[clique.get(a, (0, 0, 0)) for clique in kept[:MOST_CLIQUES]] for a in range(len(gap))]
    return Cliques(*np.array(table, np.int64).reshape(len(gap), -1, 3).transpose(2, 0, 1).copy())


def _from_issue(members: tuple[int, ...], gap: list[list[int]], holes: list[list[int]]) -> Clique:
    """Each member claims the stages after its issue in which no member can issue or claim anything."""
    refused = dict.fromkeys(members, -1)
    for a in members:
        for b in members:
            refused[a] &= (1 << gap[a][b]) - 1 | holes[a][b]
    if any(holes[a][b] for a in members for b in members):
        # A claim with holes must not meet a later one, so those that can issue in a hole claim their issue cycle only.
        for b in members:
            if not any(holes[b][c] for c in members) and any(refused[a] >> gap[a][b] for a in members):
                refused[b] &= 1
    wide = [b for b in members if refused[b] != 1]
    for a in members:
        for b in wide:
            refused[a] &= (1 << gap[a][b]) - 1
    return {a: (stages.bit_count(), 0, stages.bit_length()) for a, stages in refused.items()}


def _joined(clique: Clique, kinds: list[int], gap: list[list[int]]) -> Clique:
    """Adds each kind that has cycles to itself, after every earlier member's claim and before every later one's.

    A 5-cycle LDS write that may issue 2 cycles into a 4-cycle MFMA so claims its last 3 from the matrix unit.
    """
    for b in kinds:
        if b not in clique:
            start = max(end - gap[a][b] for a, (_, _, end) in clique.items())
            end = min(start + gap[b][b], *(first + gap[b][a] for a, (_, first, _) in clique.items()))
            if end > start:
                clique[b] = (end - start, start, end)
    return clique
