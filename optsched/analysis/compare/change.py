"""One row of a comparison."""

from typing import Literal

from msgspec import Struct

from optsched.analysis.compare.sides import Score
from optsched.core.final import Doubt

Verdict = Literal["broken", "worse", "better", "mended", "same"]
# What no gain in cycles makes up for, worst first.
Harm = Literal["compiler failed", "no order", "new spill", "lost wave", "over limit"]
# What a verdict rests on: the compiled loop on a whole CU, compiled code by itself, or an order before allocation.
Level = Literal["cu", "code", "order"]


class Change(Struct, frozen=True, kw_only=True):
    region: str
    strategy: str  # empty where the two sides are two strategies
    verdict: Verdict
    change: float | None  # of the objective from A to B, as a fraction of A's; on a CU, of the time for the same work
    level: Level = "order"
    within: Doubt | None = None  # what the change is too small to stand out from
    order_change: float | None = None  # the same in the order, and for assembly on one wave
    a: Score
    b: Score
    same_problem: bool  # otherwise the instructions, the machine or the limits differ too
    harm: Harm | None = None  # B's if the verdict is `broken`, and A's if it is `mended`
    loop: str = ""  # the same for the regions of one loop
    function: str = ""  # the same for all configurations of a kernel
    target: str = ""

    def is_refused(self, percent: float) -> bool:
        """By a gate at `percent`. One that is set under the noise gets what it asks for."""
        if self.verdict == "broken" or self.change is None:
            return self.verdict in ("broken", "worse")
        return round(100 * self.change, 9) > percent
