"""Ragged lists as flat arrays, which compiled code can read."""

import numpy as np
from numpy.typing import NDArray

from optsched.timing.hazards import Ints


def by_row(rows: Ints, count: int, *columns: Ints) -> tuple[Ints, list[Ints]]:
    """The columns sorted by row, and where each row starts in them."""
    order = np.argsort(rows, kind="stable")
    return np.searchsorted(rows[order], np.arange(count + 1)), [column[order] for column in columns]


def number_rows(*columns: NDArray[np.generic]) -> Ints:
    """A number for each row of the columns, the same for equal rows."""
    numbers: dict[tuple[int, ...], int] = {}
    rows = np.column_stack(columns).tolist()
    return np.array([numbers.setdefault(tuple(row), len(numbers)) for row in rows], np.int64)


def chain(members: Ints) -> Ints:
    """Edges that keep these instructions in this order."""
    return np.column_stack([members[:-1], members[1:], np.zeros_like(members[1:])])
