"""The strategy, with the weights that come with it."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated

from heuristics.default import Default
from heuristics.learned.passes import excess_of, run_passes, run_passes_from, start_from
from heuristics.learned.ranges import is_over_in_every_order
from heuristics.learned.rule import Weights, rules_of
from heuristics.learned.state import workspace_of
from optsched.core.region import Order, Region
from optsched.formats.parameter_file import read_parameter_file
from optsched.parameters import Between, Fixed

MOST_CAUTION = 100
SECOND_TRY_PASSES = 2


@cache
def _bundled() -> Weights:
    stored = read_parameter_file(Path(__file__).with_name("weights.json")).parameters["weights"]
    return {name: tuple(row) for name, row in stored.items()}


@dataclass(frozen=True)
class Learned:
    """A few passes of list scheduling, up and down in turn. Each picks by a weighted sum."""

    weights: Annotated[Weights, Fixed] = field(default_factory=lambda: dict(_bundled()), hash=False)
    caution: Annotated[float, Between(0, 2)] = 0.8  # what a lost wave or a spill costs, as a share of the cycles

    def __post_init__(self) -> None:
        rules_of(self.weights)
        if not 0 <= self.caution <= MOST_CAUTION:
            raise ValueError(f"parameter caution must be from 0 to {MOST_CAUTION}")

    def order(self, region: Region) -> Order:
        if not region.size:
            return ()
        space, rules = workspace_of(region), rules_of(self.weights)
        if run_passes(space, rules, self.caution).excess and not is_over_in_every_order(space.ranges):
            # In a compiler, the stages before this one have left an order, which may keep the limits.
            first = max(len(rules) - SECOND_TRY_PASSES, 0) // 2 * 2  # one that goes upward
            length = start_from(space, Default().order(region), first)
            if not excess_of(space.ranges, space.pressure.peak):
                run_passes_from(space, rules, self.caution, first, length)
        return tuple(space.kept.best)
