"""LLVM's scheduling graph, which a strategy may add to before it starts."""

from collections.abc import Iterable
from typing import NamedTuple

from heuristics.common.view import view_of
from optsched.core.region import Region

DATA = ("data", "physical")
WEAK = "cluster"  # the one kind of edge that is only a preference


class Link(NamedTuple):
    """An edge, seen from one of its ends."""

    node: int
    kind: str
    latency: int


class Dag:
    """Nodes are the region's instructions, and then the exit. Lists of links are in LLVM's order."""

    def __init__(self, region: Region) -> None:
        self.view = view_of(region)
        self.size = self.exit = region.size
        self.costs = [self.view.costs[index] for index in self.view.cost_of]
        self.successors: list[list[Link]] = [[] for _ in range(self.size + 1)]
        self.predecessors: list[list[Link]] = [[] for _ in range(self.size + 1)]
        self.cluster: dict[int, int] = {}
        self.sorted = list(range(self.size + 1))  # a topological order
        self._place = list(range(self.size + 1))
        self._linked: dict[int, set[int]] = {}
        for before, after, kind, latency in self.view.edges:
            self.successors[before].append(Link(after, kind, latency))
            self.predecessors[after].append(Link(before, kind, latency))

    def reaches(self, start: int, goal: int) -> bool:
        return self._place[start] < self._place[goal] and goal in self._search_towards(start, goal)

    def add(self, before: int, after: int, kind: str) -> bool:
        """Adds an edge of no latency, unless it would close a cycle. An artificial edge is never doubled."""
        if before == after:
            return False
        if self._place[after] < self._place[before]:
            moved = self._search_towards(after, before)
            if before in moved:
                return False
            low, high = self._place[after], self._place[before] + 1
            self.sorted[low:high] = sorted(self.sorted[low:high], key=moved.__contains__)
            for place in range(low, high):
                self._place[self.sorted[place]] = place
        if before not in self._linked:
            self._linked[before] = {link.node for link in self.successors[before]}
        if kind == WEAK or after not in self._linked[before]:
            self._linked[before].add(after)
            self.successors[before].append(Link(after, kind, 0))
            self.predecessors[after].append(Link(before, kind, 0))
        return True

    def set_latency(self, before: int, link: Link, latency: int) -> None:
        """Changes the edge that `link` is among the successors of `before`."""
        forward, backward = self.successors[before], self.predecessors[link.node]
        forward[forward.index(link)] = link._replace(latency=latency)
        backward[backward.index(link._replace(node=before))] = Link(before, link.kind, latency)

    def depths(self) -> list[int]:
        """The longest latency into each node."""
        return self._longest(self.sorted, self.successors)

    def heights(self) -> list[int]:
        """The longest latency out of each node."""
        return self._longest(reversed(self.sorted), self.predecessors)

    def ancestors(self) -> list[int]:
        """For each node, those with a path to it, as bits."""
        return self._reached(self.sorted, self.predecessors)

    def descendants(self) -> list[int]:
        """For each node, those that it has a path to, as bits."""
        return self._reached(reversed(self.sorted), self.successors)

    def _reached(self, nodes: Iterable[int], links: list[list[Link]]) -> list[int]:
        reached = [0] * (self.size + 1)
        for node in nodes:
            for other, _, _ in links[node]:
                reached[node] |= reached[other] | 1 << other
        return reached

    def _longest(self, nodes: Iterable[int], links: list[list[Link]]) -> list[int]:
        length = [0] * (self.size + 1)
        for node in nodes:
            here = length[node]
            for other, _, latency in links[node]:
                if here + latency > length[other]:
                    length[other] = here + latency
        return length

    def _search_towards(self, start: int, goal: int) -> set[int]:
        """The descendants that are sorted no later than the goal, or enough of them to hold it."""
        place, last = self._place, self._place[goal]
        found, stack = {start}, [start]
        while stack and goal not in found:
            for node, _, _ in self.successors[stack.pop()]:
                if place[node] <= last and node not in found:
                    found.add(node)
                    stack.append(node)
        return found
