"""Orders that another version of the solver left in the cache.

Its bounds are never taken, since a version is raised when one may have been wrong. An order can be checked.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from optsched.core.errors import IllegalScheduleError
from optsched.core.region import Order, Region
from optsched.timing.order import checked_order


class _Solution(msgspec.Struct):
    order: Order


class _Entry(msgspec.Struct):
    """As much of a solve's entry as every version writes alike."""

    solution: _Solution


def orders_in(contents: Iterable[bytes]) -> Iterator[Order]:
    for content in contents:
        with suppress(msgspec.DecodeError):
            yield msgspec.json.decode(content, type=_Entry).solution.order


def legal_orders(region: Region, orders: Iterable[Order]) -> list[Order]:
    """An order that was the best for another problem is still a good one to start from."""
    legal = []
    for order in dict.fromkeys(orders):
        with suppress(IllegalScheduleError):
            legal.append(checked_order(region, order))
    return legal
