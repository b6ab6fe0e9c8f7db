"""Finds padding that suits every iteration of a loop."""

from collections.abc import Callable
from typing import TypeVar

State = TypeVar("State")
Padding = TypeVar("Padding")


def steady(
    lap: Callable[[State, dict[int, Padding]], tuple[State, dict[int, Padding]]], start: State, *, loop: bool
) -> dict[int, Padding]:
    """`lap` pads one iteration from a state, keeping the padding that it is given, and returns the state at its end.

    The answer is that of a lap which ends as it began. It also suits a first iteration, which has nothing open. Laps
    may take turns, since padding at the top can spare some at the bottom and the reverse. They then keep all that the
    laps before them wrote, which must end.
    """
    state, seen = start, []
    fixed: dict[int, Padding] = {}
    while True:
        following, padding = lap(state, fixed)
        if following == state or not loop:
            return padding
        if fixed or following in seen:
            fixed = padding
        seen.append(state)
        state = following
