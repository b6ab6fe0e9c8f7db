"""What a strategy is."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from optsched.core.region import Region


@runtime_checkable
class Strategy(Protocol):
    """A frozen dataclass whose fields are its parameters. It may also have any of these methods:

    - `inactive(region) -> str | None`: why its own rules do nothing in this region;
    - `followed_hints(region) -> Sequence[str]`: which of `sched_group_barrier` and `iglp_opt` it follows there;
    - `picks(region) -> Sequence[Pick]`: its picks in the order that it made them.
    """

    def order(self, region: Region) -> Sequence[int]:
        """Every index into `region.instructions` once, keeping every edge."""


class Pick(NamedTuple):
    instruction: int
    rule: str  # in words, such as "smaller stall"
    top: bool = True  # placed after those above it; otherwise before those below it
