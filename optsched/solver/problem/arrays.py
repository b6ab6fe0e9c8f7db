"""Ragged lists as flat arrays, which compiled code can read."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.timing.hazards import Ints
from optsched.timing.jit import inner, kernel

Mask = NDArray[np.bool_]
Int32s = NDArray[np.int32]
Records = NDArray[Any]  # a structured array, whose fields compiled code reads by name


class Lists(NamedTuple):
    """List i is item[first[i] : first[i + 1]]."""

    first: Ints
    item: Ints


class Neighbours(NamedTuple):
    """`Lists` of the other ends of each instruction's edges, with their latencies."""

    first: Ints
    item: Ints
    latency: Ints


def by_row(rows: Ints, count: int, *columns: Ints) -> tuple[Ints, list[Ints]]:
    """The columns sorted by row, and where each row starts in them."""
    order = np.argsort(rows, kind="stable")
    return np.searchsorted(rows[order], np.arange(count + 1)), [column[order] for column in columns]


def lists_of(rows: Ints, count: int, items: Ints) -> Lists:
    first, (item,) = by_row(rows, count, items)
    return Lists(first, item)


def successors_of(edges: Ints, count: int) -> Neighbours:
    first, (item, latency) = by_row(edges[:, 0], count, edges[:, 1], edges[:, 2])
    return Neighbours(first, item, latency)


def predecessors_of(edges: Ints, count: int) -> Neighbours:
    return successors_of(edges[:, [1, 0, 2]], count)


def record_type(*fields: str) -> np.dtype[Any]:
    return np.dtype([(field, np.int64) for field in fields])


def number_rows(*columns: NDArray[np.generic]) -> Ints:
    """A number for each row of the columns, the same for equal rows."""
    numbers: dict[tuple[int, ...], int] = {}
    rows = np.column_stack(columns).tolist()
    return np.array([numbers.setdefault(tuple(row), len(numbers)) for row in rows], np.int64)


def chain(members: Ints) -> Ints:
    """Edges that keep these instructions in this order."""
    return np.column_stack([members[:-1], members[1:], np.zeros_like(members[1:])])


@kernel
def follow_paths(edges: Ints, head: Ints, tail: Ints) -> None:
    """Raises heads and tails to the longest paths. The edges must be sorted by where they start."""
    for edge in range(len(edges)):
        head[edges[edge, 1]] = max(head[edges[edge, 1]], head[edges[edge, 0]] + edges[edge, 2])
    for edge in range(len(edges) - 1, -1, -1):
        tail[edges[edge, 0]] = max(tail[edges[edge, 0]], tail[edges[edge, 1]] + edges[edge, 2])


@inner
def copy_row(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Slice assignment, which takes Numba seconds to compile."""
    for place in range(len(source)):
        target[place] = source[place]
