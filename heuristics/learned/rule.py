"""What a pass weighs. Its rule is one weight for each of `NAMES`, in that order.

"Next" and "end" are in the direction of the pass. The work left is the most cycles still needed on the issue port, on
the matrix unit, or along any candidate's longest path.
"""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Annotated, NamedTuple, get_type_hints

# The sizes at which a feature is a half.
HALF_STALL, HALF_DELAY, HALF_BEHIND, HALF_TIGHT = 8, 4, 32, 16
MOST_QUEUE_LOAD, SGPR_SCALE = 2.0, 16


class Candidate(NamedTuple):
    """The best ready instruction of one kind. Of these, the one with the highest weighted sum goes next."""

    stalls: Annotated[float, "1 if another candidate could issue sooner"]
    stall: Annotated[float, f"x / (x + {HALF_STALL}), if it could by x cycles"]
    leads: Annotated[float, "1 if it is the leader: the most urgent candidate"]
    behind: Annotated[float, f"x / (x + {HALF_BEHIND}), if it is less urgent than the leader by x"]
    delays_leader: Annotated[float, f"x / (x + {HALF_DELAY}), if it would hold up the leader by x cycles"]
    delays_matrix: Annotated[float, "The same for a matrix instruction, times that unit's share of the work left"]
    critical: Annotated[float, "Its height, as a share of the work left"]
    queue_load: Annotated[float, f"Its LDS or memory queue's share of the work left, up to {MOST_QUEUE_LOAD:g}"]
    repeats: Annotated[float, "1 if the last pick was of its kind"]
    in_turn: Annotated[float, "1 if it is next in the reference order"]
    growth: Annotated[float, "The registers that it adds, in fours"]
    tight_growth: Annotated[float, f"The same, times {HALF_TIGHT} / (x + {HALF_TIGHT}) with x registers to spare"]


class Urgency(NamedTuple):
    """An instruction as it becomes ready. Its urgency is the weighted sum of these."""

    height: Annotated[float, "Cycles of latency from it to the end, and round the back edge"]
    previous: Annotated[float, "Cycles from it to the end in the pass before, which went the other way"]
    reference: Annotated[float, "Instructions from it to the end of the reference order"]
    source: Annotated[float, "Instructions from it to the end of the source order"]
    released: Annotated[float, "Picks so far"]
    operands: Annotated[float, "The cycle at which its operands arrive"]
    sgprs: Annotated[float, f"The SGPRs that it adds, times {SGPR_SCALE}, if the region could run out of them"]


CLASSES = ("matrix", "valu", "trans", "packed", "lds", "memory", "scalar", "marker")
SETTINGS = {
    "per_stall": "Within a kind: the urgency that a cycle of waiting for operands costs",
    "per_register": "Within a kind: the urgency that an added register costs",
    "per_tight_register": f"The same, times {HALF_TIGHT} / (x + {HALF_TIGHT}) with x registers to spare",
    "carried_wait": "The share of a latency round the back edge that delays its reader",
    "carried_height": "The share of it that adds to its writer's height",
    "vector_margin": "Vector registers, counted in whole tuples, that the pass leaves free",
    "vgpr_margin": "The same for values that only a VGPR can hold",
    "sgpr_margin": "The same for SGPRs",
}


def _meanings(features: type) -> dict[str, str]:
    return {name: hint.__metadata__[0] for name, hint in get_type_hints(features, include_extras=True).items()}


MEANINGS = {
    **_meanings(Candidate),
    **{name: f"Added if its class is {name}" for name in CLASSES},
    **_meanings(Urgency),
    **SETTINGS,
}
NAMES = tuple(MEANINGS)
FIRST_CLASS, FIRST_URGENCY = NAMES.index(CLASSES[0]), NAMES.index(Urgency._fields[0])
PER_STALL, PER_REGISTER, PER_TIGHT_REGISTER, CARRIED_WAIT, CARRIED_HEIGHT, *MARGINS = map(NAMES.index, SETTINGS)
VECTOR_MARGIN, VGPR_MARGIN, SGPR_MARGIN = MARGINS
MOST_PASSES, LARGEST_WEIGHT = 16, 1e6

Weights = dict[str, tuple[float, ...]]  # by name: one for each pass


def rules_of(weights: Mapping[str, Sequence[float]]) -> list[list[float]]:
    """One for each pass. Raises ValueError if the weights are not whole."""
    if unknown := sorted(weights.keys() - set(NAMES)):
        raise ValueError(f"parameter weights has no row {unknown[0]!r}; its rows are: {', '.join(NAMES)}")
    if missing := [name for name in NAMES if name not in weights]:
        raise ValueError(f"parameter weights lacks the row {missing[0]!r}")
    passes = {len(row) for row in weights.values()}
    if len(passes) > 1 or not 1 <= min(passes) <= MOST_PASSES:
        raise ValueError(f"the rows of parameter weights need one number for each pass, of 1 to {MOST_PASSES} passes")
    if not all(isfinite(each) and abs(each) <= LARGEST_WEIGHT for row in weights.values() for each in row):
        raise ValueError(f"each of the weights must lie between {-LARGEST_WEIGHT:g} and {LARGEST_WEIGHT:g}")
    return [list(map(float, rule)) for rule in zip(*(weights[name] for name in NAMES), strict=True)]


def weights_of(rules: Sequence[Sequence[float]]) -> Weights:
    """Rounded, so that they can be read."""
    return {name: tuple(round(float(rule[row]), 2) + 0.0 for rule in rules) for row, name in enumerate(NAMES)}


def goes_upward(number: int) -> bool:
    """The passes take turns, and the first goes from the bottom."""
    return number % 2 == 0
