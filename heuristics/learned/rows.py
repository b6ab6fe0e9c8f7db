"""Steps on rows of numbers that plain Python must leave to C to be quick. Training compiles each as a loop."""

from bisect import insort
from collections.abc import Sequence
from itertools import accumulate, chain
from operator import mul
from typing import Any

# A list in plain Python, and an array in compiled code.
Row = Any
Table = Any


def flattened(rows: Sequence[Sequence[object]]) -> tuple[Row, Row]:
    """Where each row begins, and all their items."""
    return [0, *accumulate(map(len, rows))], list(chain.from_iterable(rows))


def weighted_sum(weights: Row, features: Sequence[float]) -> float:
    """The weights may go on past the features."""
    total: float = sum(map(mul, weights, features))
    return total


def insert_sorted(row: Row, length: int, item: int, keys: Row) -> None:
    """Into the first `length` items, which are sorted by their keys. It goes after those with an equal key."""
    del row[length:]
    insort(row, item, key=keys.__getitem__)


def remove(row: Row, length: int, item: int) -> None:
    """From the first `length` items, which hold it."""
    row.remove(item)


def overwrite(row: Row, source: Row) -> None:
    row[:] = source


def add_between(curve: Row, start: int, stop: int, amount: int) -> None:
    """The curve is an array in plain Python too, as it is for the next."""
    curve[start:stop] += amount


def highest_between(curve: Row, start: int, stop: int) -> int:
    """The first place of the largest number."""
    return start + int(curve[start:stop].argmax())
