"""Turns good orders of a region into `sched_group_barrier` groups.

LLVM fills the groups of one kind in source order. So groups can choose how the kinds interleave, but not the order
within a kind, and the order to aim at is the best one that keeps each kind in source order.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from optsched.analysis.busiest import busiest_resource
from optsched.core.llvm_view import Group
from optsched.core.pressure import peak_pressure
from optsched.core.region import MAX_CYCLES, Edge, Limit, Order, Region
from optsched.core.schedule import uninterrupted
from optsched.program.mir.hints import Kind
from optsched.solver.budget import Budget

Pattern = tuple[Group, ...]

SOLVE_SECONDS = 6e-4  # for each instruction
MAX_GROUPS = 400  # LLVM's time grows faster than their square

_CLASSES = (Kind.MATRIX, Kind.DS_READ, Kind.DS_WRITE, Kind.VMEM_READ, Kind.VMEM_WRITE, Kind.TRANS, Kind.VALU)
_GLOBAL = Kind.VMEM | Kind.VMEM_READ | Kind.VMEM_WRITE
_MEMORY = _GLOBAL | Kind.DS_READ | Kind.DS_WRITE
_ACCESSES = Kind.MATRIX | _MEMORY
_READS = Kind.MATRIX | Kind.DS_READ
_LOADS = Kind.MATRIX | _GLOBAL
_SLOW = _ACCESSES | Kind.TRANS
_ALL = _SLOW | Kind.VALU


class Recipe(NamedTuple):
    """A region is one wave alone. Among other waves, LDS answers later and a burst of accesses stalls them all."""

    named: tuple[Kind, ...]  # for each pattern, the classes that its groups name; LLVM places the rest
    spread: float = 0  # the least share of the loop over which the accesses of each class are spread
    lds_latency: float = 1  # times the region's
    spare_registers: int = 8  # left for the allocator, which needs more than are live


# Those that won most often come first.
RECIPES = (
    Recipe((_ACCESSES, _READS, _LOADS)),
    Recipe((_ACCESSES, _SLOW), spread=0.4, lds_latency=2),
    Recipe((_ACCESSES,), spread=0.7),
    Recipe((_ACCESSES, _READS), lds_latency=2),
    Recipe((_ACCESSES, _ALL), spread=0.4),
    Recipe((_ACCESSES, _READS), spread=0.2, lds_latency=4),
    Recipe((_ACCESSES, _ALL), spread=0.2, lds_latency=2, spare_registers=32),
    Recipe((_ACCESSES, _LOADS), spread=0.55, lds_latency=3, spare_registers=16),
)


def patterns(region: Region, kinds: Sequence[int], budget: Budget) -> Iterator[Pattern]:
    """Distinct patterns, the likeliest first. Each recipe takes a short solve."""
    classes, seen = _classes(kinds), set[Pattern]()
    for recipe in RECIPES:
        order = _best_order(region, classes, recipe, budget)
        for named in recipe.named if order else ():
            runs = groupby(classes[index] for index in order if classes[index] & named)
            pattern = tuple(Group(int(mask), len(list(run)), 0) for mask, run in runs)
            if 1 < len(pattern) <= MAX_GROUPS and pattern not in seen:
                seen.add(pattern)
                yield pattern


def _classes(kinds: Sequence[int]) -> list[Kind]:
    """For each instruction, the one mask that its groups will have."""
    # Releases of LLVM differ on whether a load to LDS is a read or a write, but all take it for VMEM.
    has_copies = any(kind & Kind.DMA and not kind & Kind.ALU for kind in kinds)

    def class_of(kind: int) -> Kind:
        if kind & Kind.ALU and kind & Kind.DS:  # inline assembly or a bundle, which may be anything
            return Kind(0)
        if has_copies and kind & Kind.VMEM:
            return Kind.VMEM
        return next((each for each in _CLASSES if kind & each), Kind(0))

    return list(map(class_of, kinds))


def _best_order(region: Region, classes: Sequence[Kind], recipe: Recipe, budget: Budget) -> Order:
    """Empty if none was found."""
    cycles = busiest_resource(region).cycles
    edges = [
        edge._replace(latency=min(round(edge.latency * recipe.lds_latency), MAX_CYCLES))
        if edge.kind == "data" and classes[edge.before] == Kind.DS_READ
        else edge
        for edge in region.edges
    ]
    for each in sorted(set(classes) - {Kind(0), Kind.VALU}):
        members = [index for index, own in enumerate(classes) if own == each]
        apart = min(int(recipe.spread * cycles / len(members)), MAX_CYCLES) if each & _MEMORY else 0
        edges += [Edge(*pair, "order", apart) for pair in pairwise(members)]
    spare: dict[Limit, int] = {"vector": recipe.spare_registers, "vgpr": recipe.spare_registers}
    lowered = {limit: max(0, most - spare.get(limit, 0)) for limit, most in region.limits.items()}
    in_source_order = peak_pressure(region, range(region.size))
    for limits in (lowered, {limit: max(most, in_source_order[limit]) for limit, most in region.limits.items()}):
        found = budget.solve(region.replace(edges=tuple(edges), limits=limits), "cycles", SOLVE_SECONDS * region.size)
        if order := uninterrupted(found).order:
            return order
    return ()
