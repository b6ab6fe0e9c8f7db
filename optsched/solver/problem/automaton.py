"""The hazard table as a finite automaton, so that timing an instruction is one look-up.

A state is, for each kind, the coming cycles that the machine refuses it.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.solver.problem.problem import Problem

MOST_ENTRIES = 60_000  # states x kinds; the machines that ship need about 6,000
LONGEST_HOLD = 128

State = tuple[int, ...]


class Automaton(NamedTuple):
    """State 0 is the idle machine."""

    aged: NDArray[np.uint16]  # [state, cycles]: so much later; the last column serves for any longer time
    wait: NDArray[np.uint16]  # [state, kind]: cycles until it may issue
    issued: NDArray[np.uint16]  # [state, kind]: after it has waited so long, and issued
    start: int


def automaton_of(problem: Problem) -> Automaton | None:
    """None if it would be too large."""
    if problem.gap.max() > LONGEST_HOLD:
        return None
    return _build(tuple(map(tuple, problem.refusals)), tuple(problem.closed.tolist()))


@lru_cache(maxsize=16)
def _build(refusals: tuple[State, ...], start: State) -> Automaton | None:
    states = list(dict.fromkeys([(0,) * len(start), start]))
    numbers = {state: number for number, state in enumerate(states)}

    def numbered(state: State) -> int:
        if state not in numbers:
            numbers[state] = len(states)
            states.append(state)
        return numbers[state]

    ticks, issues = [], []
    for state in states:  # which grows meanwhile
        if len(states) * len(start) > MOST_ENTRIES:
            return None
        ticks.append(numbered(tuple(bits >> 1 for bits in state)))
        issues.append(
            [
                -1 if refused & 1 else numbered(tuple(map(int.__or__, state, adds)))
                for refused, adds in zip(state, refusals, strict=True)
            ]
        )
    tick, issue, ages = np.array(ticks), np.array(issues), [np.arange(len(states))]
    while ages[-1].any():
        ages.append(tick[ages[-1]])
    aged = np.column_stack(ages)
    wait = (issue[aged] >= 0).argmax(axis=1)
    issued = issue[np.take_along_axis(aged, wait, axis=1), np.arange(len(start))]
    return Automaton(aged.astype(np.uint16), wait.astype(np.uint16), issued.astype(np.uint16), numbers[start])
