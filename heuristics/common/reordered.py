"""A region as LLVM finds it when it comes to schedule it again."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from optsched.core.llvm_view import Dependence
from optsched.core.region import Edge, Region


def reordered(region: Region, order: Sequence[int]) -> Region:
    """For a scheduler alone: `order` is its source order, and its loop and recorded orders are not renumbered."""
    if all(index == place for place, index in enumerate(order)):
        return region
    instructions = tuple(region.instructions[index] for index in order)
    if region.llvm is None:
        new = {index: place for place, index in enumerate(order)}
        edges = (Edge(new[before], new[after], kind, latency) for before, after, kind, latency in region.edges)
        return region.replace(instructions=instructions, edges=tuple(edges))
    view = region.llvm.subset(order)
    ranked = sorted(zip(_ranks(region.llvm.edges, view.edges, region.size), view.edges, strict=True))
    view = structs.replace(view, edges=tuple(edge for _, edge in ranked))
    return region.replace(instructions=instructions, edges=(), llvm=view)


def _ranks(old: Sequence[Dependence], new: Sequence[Dependence], size: int) -> Iterator[tuple[int, ...]]:
    """LLVM adds edges from the bottom up, operand by operand, each to the last instruction first. Hints come last."""
    operand = 0
    for place, (edge, moved) in enumerate(zip(old, new, strict=True)):
        last = old[place - 1]
        operand += (edge.before, edge.kind) != (last.before, last.kind) or edge.after > last.after
        if edge.kind == "artificial" and edge.after < size:
            yield 1, place
        else:
            yield 0, -moved.before, operand, -moved.after
