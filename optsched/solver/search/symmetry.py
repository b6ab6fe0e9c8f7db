"""Orders interchangeable instructions, so that no search tries both ways round."""

from collections.abc import Iterator

import numpy as np

from optsched.solver.clock import Clock
from optsched.solver.problem.arrays import number_rows
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints
from optsched.timing.jit import inner, kernel

MAX_WORK = 3_000_000  # links x refinements; what is found by then is valid on its own


@inner
def _mix(x: int) -> int:
    x = (x ^ (x >> 31)) * 0x2545F4914F6CDD1D
    return (x ^ (x >> 29)) * 0x3C79AC492BA7B653 + 0x1234567


@kernel
def _refine(colour: Ints, links: Ints) -> None:
    """Recolour each vertex by its neighbours until no class splits."""
    n = len(colour)
    total = np.empty(n, np.int64)
    table = np.empty(4 * n, np.int64)
    classes = -1
    while True:
        for v in range(n):
            total[v] = _mix(colour[v])
        for e in range(len(links)):
            a, b, label = links[e, 0], links[e, 1], links[e, 2]
            total[a] += _mix(colour[b] + 2 * label + 1)
            total[b] += _mix(colour[a] + 2 * label + 2)
        found = 0
        for slot in range(4 * n):
            table[slot] = 0
        for v in range(n):
            colour[v] = total[v]
            slot = total[v] % (4 * n)
            while table[slot] != 0 and table[slot] != total[v]:
                slot = (slot + 1) % (4 * n)
            found += table[slot] == 0
            table[slot] = total[v]
        if found <= classes:
            return
        classes = found


class _Graph:
    """Instructions and register groups as vertices, labelled with all that the problem says of them."""

    def __init__(self, problem: Problem, carried: Ints | None) -> None:
        registers, member = problem.registers, problem.registers.member
        facts = [problem.kind, problem.head, problem.tail, registers.change, registers.on_before, registers.on_after]
        self.label = np.concatenate([number_rows(*facts), problem.size + number_rows(registers.size, registers.width)])
        membership = np.column_stack([member, problem.size + registers.group, np.full_like(member, -1)])
        self.links = np.concatenate([problem.edges, membership])
        if carried is not None:
            labelled = np.column_stack([carried[:, :2], -2 - number_rows(carried[:, 2:])])
            self.links = np.concatenate([self.links, labelled])
        self._plain = self._links_under(np.arange(len(self.label)))
        self.work = 0

    def _links_under(self, mapping: Ints) -> Ints:
        size = len(mapping)
        return np.sort((self.links[:, 2] * size + mapping[self.links[:, 0]]) * size + mapping[self.links[:, 1]])

    def is_automorphism(self, mapping: Ints) -> bool:
        return np.array_equal(self.label[mapping], self.label) and np.array_equal(
            self._links_under(mapping), self._plain
        )

    def singled_out(self, colour: Ints, vertex: int) -> Ints:
        colour = colour.copy()
        colour[vertex] += 1
        _refine(colour, self.links)
        self.work += len(self.links) + 500
        return colour

    def guesses(self, left: Ints, right: Ints) -> Iterator[Ints]:
        """Mappings that take the one colouring to the other, each with one more tie broken."""
        while self.work < MAX_WORK:
            source, image = np.argsort(left, kind="stable"), np.argsort(right, kind="stable")
            if not np.array_equal(left[source], right[image]):
                return
            mapping = np.empty_like(source)
            mapping[source] = image
            yield mapping
            tied = np.flatnonzero(left[source][1:] == left[source][:-1])
            if not len(tied):
                return
            pick = tied[np.argmax(source[tied] != image[tied])]
            left, right = self.singled_out(left, source[pick]), self.singled_out(right, image[pick])


def break_symmetry(
    problem: Problem, clock: Clock, *, matrix_only: bool = False, carried: Ints | None = None
) -> Problem:
    """Puts an instruction before all that a symmetry maps it to, holds it fixed, and goes on to the next.

    Colours only suggest a symmetry. Each is checked in full before it gives an edge.
    """
    graph, matrix = _Graph(problem, carried), problem.matrix_instructions
    colour = graph.label.copy()
    _refine(colour, graph.links)
    added = []
    for base in np.flatnonzero(matrix).tolist() + ([] if matrix_only else np.flatnonzero(~matrix).tolist()):
        peers = base + 1 + np.flatnonzero(colour[base + 1 : problem.size] == colour[base])
        if not len(peers):
            continue
        mine = graph.singled_out(colour, base)
        for peer in peers.tolist():
            if clock.stop[0] or graph.work >= MAX_WORK:
                break
            guesses = graph.guesses(mine, graph.singled_out(colour, peer))
            if any(mapping[base] == peer and graph.is_automorphism(mapping) for mapping in guesses):
                added.append((base, peer, 0))
        colour, graph.label[base] = mine, -1 - base
    clock.charge(1e-7 * graph.work)
    return problem.with_edges(np.array(added, np.int64).reshape(-1, 3))
