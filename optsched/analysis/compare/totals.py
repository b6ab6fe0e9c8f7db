"""What the changes of a comparison come to, over all its loops and for each target."""

from collections.abc import Callable, Sequence
from statistics import fmean

from msgspec import Struct

from optsched.analysis.compare.change import Change
from optsched.analysis.resampling import Estimate, mean_change
from optsched.analysis.results import Gap
from optsched.core.compiled import Compiled


class Moves(Struct, frozen=True):
    """The loops in which a figure rises from A to B, and those in which it falls."""

    up: int
    down: int

    @classmethod
    def of(cls, steps: Sequence[int]) -> "Moves":
        return cls(sum(each > 0 for each in steps), sum(each < 0 for each in steps))


class Totals(Struct, frozen=True):
    loops: int
    change: Estimate | None  # geometric means, as fractions of A's figure
    order_change: Estimate | None
    waves: Moves
    spills: Moves
    copies: Moves
    with_gaps: int  # loops in which both sides have a gap
    gaps: tuple[Gap, Gap] | None  # A's mean and B's, over those


def totals_by_target(loops: Sequence[Change]) -> dict[str, Totals]:
    """`all` comes first."""
    targets = sorted({each.target for each in loops} - {""})
    groups = {"all": loops} | {target: [each for each in loops if each.target == target] for target in targets}
    return {name: _totals(each) for name, each in groups.items()}


def _totals(loops: Sequence[Change]) -> Totals:
    def moves(figure: Callable[[Compiled], int]) -> Moves:
        steps = [figure(b) - figure(a) for each in loops if (a := each.a.compiled) and (b := each.b.compiled)]
        return Moves.of(steps)

    gaps = [(each.a.gap, each.b.gap) for each in loops if each.a.gap and each.b.gap]
    return Totals(
        loops=len(loops),
        change=mean_change((each.change, each.function) for each in loops),
        order_change=mean_change((each.order_change, each.function) for each in loops),
        waves=moves(lambda code: code.cu_waves),
        spills=moves(lambda code: code.spill_bytes + code.spills),
        copies=moves(lambda code: code.final.copies if code.final else 0),
        with_gaps=len(gaps),
        gaps=(_mean_gap([a for a, _ in gaps]), _mean_gap([b for _, b in gaps])) if gaps else None,
    )


def _mean_gap(gaps: Sequence[Gap]) -> Gap:
    highs = [high for _, high in gaps if high is not None]
    return fmean(low for low, _ in gaps), fmean(highs) if len(highs) == len(gaps) else None
