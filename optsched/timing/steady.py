"""Runs a loop until it repeats."""

from collections.abc import Hashable, Iterator
from typing import TypeVar

MAX_ITERATIONS = 200

T = TypeVar("T")


def settled(iterations: Iterator[tuple[Hashable, T]], memory: int) -> list[T]:
    """The iterations of one period. Each comes with its state, and the last `memory` states decide all that follows."""
    numbers: dict[Hashable, int] = {}
    states: list[int] = []
    seen: dict[tuple[int, ...], int] = {}
    results: list[T] = []
    for state, result in iterations:
        states.append(numbers.setdefault(state, len(numbers)))
        results.append(result)
        recent = tuple(states[-memory:])
        if recent in seen:
            return results[seen[recent] :]
        if len(results) >= MAX_ITERATIONS + 2 * memory:
            break
        seen[recent] = len(results)
    return results[len(results) // 2 :]
