"""The order that the region came in."""

from dataclasses import dataclass

from optsched.core.region import Order, Region


@dataclass(frozen=True)
class Source:
    """Leaves the order as it is."""

    def order(self, region: Region) -> Order:
        return tuple(range(region.size))
