"""Pressure on units and on groups of units: llvm-exegesis's idealised figure, and a bound that is valid.

A resource is the set of units that can serve it: one for a plain unit, several for a group.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from math import floor
from typing import TypeVar

Unit = TypeVar("Unit", bound=Hashable)
Usage = tuple[frozenset[Unit], int]

# Unions grow exponentially with overlapping groups. Trying only some of them weakens a bound but keeps it valid.
MAX_UNIONS = 4096
_NEGLIGIBLE = Fraction(1, 100)


def non_redundant_usage(cumulative: Sequence[Usage[Unit]]) -> list[Usage[Unit]]:
    """Undo LLVM's habit of repeating a unit's cycles on every group that holds it. The table's order is kept.

    Exact when any two groups are nested or disjoint.
    """
    tally: dict[Unit, Fraction] = defaultdict(Fraction)
    kept = {}
    for place, (units, cycles) in sorted(enumerate(cumulative), key=lambda entry: len(entry[1][0])):
        own = Fraction(cycles) - (sum(tally[unit] for unit in units) if len(units) > 1 else 0)
        if own >= _NEGLIGIBLE:
            kept[place] = units, floor(own + Fraction(1, 2))
            for unit in units:
                tally[unit] += own / len(units)
    return [kept[place] for place in sorted(kept)]


def water_fill(levels: Mapping[Unit, Fraction], group: Iterable[Unit], budget: Fraction | int) -> dict[Unit, Fraction]:
    """The levels after `budget` is poured into the lowest members of `group`. The total is conserved."""
    members = {unit: levels.get(unit, Fraction(0)) for unit in group}
    water = Fraction(budget)
    candidates = []
    for count, level in enumerate(sorted(members.values()), 1):
        water += level
        candidates.append(water / count)
    surface = min(candidates)
    return {**levels, **{unit: max(level, surface) for unit, level in members.items()}}


def idealized_pressure(usage: Iterable[Usage[Unit]]) -> dict[Unit, Fraction]:
    """The cycles on each unit when non-redundant entries are poured in turn. Its peak is not a lower bound."""
    levels: dict[Unit, Fraction] = {}
    for units, cycles in usage:
        levels = water_fill(levels, units, cycles)
    return {unit: level for unit, level in levels.items() if level}


def confined_demands(usage: Iterable[Usage[Unit]]) -> Iterator[Usage[Unit]]:
    """Each union of the resources, with the cycles that can run nowhere else."""
    demand: dict[frozenset[Unit], int] = defaultdict(int)
    for units, cycles in usage:
        demand[units] += cycles
    unions = dict.fromkeys(demand)
    for units in demand:
        if len(unions) < MAX_UNIONS:
            unions.update(dict.fromkeys([units | other for other in unions]))
    for union in unions:
        yield union, sum(cycles for units, cycles in demand.items() if units <= union)


def resource_bound(usage: Iterable[Usage[Unit]], instances: Mapping[Unit, int] | None = None) -> int:
    """The fewest cycles in which the units can serve non-redundant `usage`. A unit has one instance by default."""
    counts = instances or {}
    return max(
        (-(-demand // sum(counts.get(unit, 1) for unit in units)) for units, demand in confined_demands(usage)),
        default=0,
    )
