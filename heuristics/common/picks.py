"""What the list schedulers share: choosing by a list of rules, and turning picks into a legal order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

from optsched.core.ordering import topological_order
from optsched.core.region import Order, Region
from optsched.strategy import Pick

ONLY_CHOICE = "only choice"
# A rule's name, and its key for each candidate: the least wins. No keys means that it has nothing to say.
Rule = tuple[str, Callable[[list[int]], Sequence[Any] | None]]


class Outcome(NamedTuple):
    order: Sequence[int]
    picks: Sequence[Pick]


def narrow(nodes: list[int], rules: Iterable[Rule]) -> tuple[list[int], str]:
    """The candidates that tie for best, in their order, and the last rule that put any out."""
    decided = ONLY_CHOICE
    for name, keys_of in rules:
        if len(nodes) == 1:
            break
        keys = keys_of(nodes)
        if keys:
            best = min(keys)
            tied = keys.count(best)
            if tied == 1:
                return [nodes[keys.index(best)]], name
            if tied < len(nodes):
                nodes, decided = list(compress(nodes, [key == best for key in keys])), name
    return nodes, decided


def source_order(region: Region, why: str) -> Outcome:
    return Outcome(range(region.size), [Pick(index, why) for index in range(region.size)])


class ListStrategy(ABC):
    """A strategy that decides on LLVM's graph, which may lack an edge that the region has."""

    @abstractmethod
    def schedule(self, region: Region) -> Outcome: ...

    def order(self, region: Region) -> Order:
        return _keeping_edges(region, self.schedule(region).order)

    def picks(self, region: Region) -> list[Pick]:
        """The top picks, and then the bottom picks reversed, are the order."""
        order, picks = self.schedule(region)
        order = _keeping_edges(region, order)
        rule = {pick.instruction: pick.rule for pick in picks}
        ends = {True: iter(order), False: reversed(order)}
        return [Pick(index := next(ends[pick.top]), rule[index], pick.top) for pick in picks]


def _keeping_edges(region: Region, order: Sequence[int]) -> Order:
    """The order, with an instruction that is too early held back until its predecessors have gone."""
    place = {index: position for position, index in enumerate(order)}
    if all(place[edge.before] < place[edge.after] for edge in region.edges):
        return tuple(order)
    legal = topological_order([place[index] for index in range(region.size)], (edge[:2] for edge in region.edges))
    assert legal is not None
    return legal
