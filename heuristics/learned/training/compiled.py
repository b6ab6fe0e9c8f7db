"""The strategy's own scheduler, compiled, so that training can run it a million times."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from heuristics.learned import choice, one_pass, passes, ranges, registers, rows, rule
from heuristics.learned.rows import Row
from heuristics.learned.state import Workspace, workspace_of
from optsched.core.region import Region
from optsched.core.rematerialisation import as_scheduled
from optsched.timing.hazards import Floats, Ints
from optsched.timing.jit import inner, kernel, outlined

_FRACTIONS = ("key", "leaving")
_TABLES = ("queues", "carried", "leaving")  # these may have no rows


class Trials(NamedTuple):
    """What each set of rules made of one region."""

    orders: Ints
    excess: Ints
    penalty: Floats


class Compiled:
    """A region, ready for the compiled scheduler."""

    def __init__(self, region: Region) -> None:
        self._size = region.size
        self._space = Workspace(*map(_as_arrays, workspace_of(as_scheduled(region))))

    def run(self, population: Floats, caution: float) -> Trials:
        """`population` is indexed by trial, pass and weight."""
        count = len(population)
        trials = Trials(np.zeros((count, self._size), np.int64), np.zeros(count, np.int64), np.zeros(count))
        _run_each(self._space, np.ascontiguousarray(population), float(caution), trials)
        return trials


def _as_arrays(record: Any) -> Any:
    def converted(name: str, value: Any) -> Any:
        if isinstance(value, bool):
            return value
        array = np.array(value, np.float64 if name in _FRACTIONS else np.int64)
        return array.reshape(0, 0) if name in _TABLES and not len(array) else array

    return type(record)(*map(converted, record._fields, record))


def _loop_for(function: Callable[..., object]) -> Callable[[Callable[..., object]], None]:
    """Compiled code runs the decorated loop in place of this function."""

    def register(loop: Callable[..., object]) -> None:
        overload(function, strict=False, jit_options={"_nrt": False, "forceinline": True})(lambda *_: loop)

    return register


@_loop_for(rows.weighted_sum)
def _weighted_sum(weights: Row, features: Row) -> float:
    total = 0.0
    for place in range(len(features)):
        total += weights[place] * features[place]
    return total


@_loop_for(rows.insert_sorted)
def _insert_sorted(row: Row, length: int, item: int, keys: Row) -> None:
    while length and keys[row[length - 1]] > keys[item]:
        row[length] = row[length - 1]
        length -= 1
    row[length] = item


@_loop_for(rows.remove)
def _remove(row: Row, length: int, item: int) -> None:
    place = 0
    while row[place] != item:
        place += 1
    for later in range(place + 1, length):
        row[later - 1] = row[later]


@_loop_for(rows.overwrite)
def _overwrite(row: Row, source: Row) -> None:
    for place in range(len(source)):
        row[place] = source[place]


@_loop_for(rows.add_between)
def _add_between(curve: Row, start: int, stop: int, amount: int) -> None:
    part = curve[start:stop]
    for place in range(len(part)):
        part[place] += amount


@_loop_for(rows.highest_between)
def _highest_between(curve: Row, start: int, stop: int) -> int:
    part, best = curve[start:stop], 0
    for place in range(len(part)):
        best = place if part[place] > part[best] else best
    return start + best


for _small in (
    *(rule.goes_upward, registers._count_ahead, registers.may_go, registers._opening, registers.count_pick),
    *(choice.urgency_of, choice.tightness, choice.kind_is_free, choice.nominate, choice.find_candidates),
    *(choice.summary_of, choice.features_of, choice.urgency, choice.score, choice.choose),
    *(one_pass.begin, one_pass._find_heights, one_pass._release, one_pass.commit),
    *(passes.start_from_source, passes.start_from, passes.count_last_order, passes.next_pass),
    *(passes.excess_of, passes.risk_of, passes.run_passes),
):
    inner(_small)
for _large in (registers.follow, one_pass.run_pass, passes.run_passes_from):
    outlined(_large)


def _run_each(space: Workspace, population: Floats, caution: float, trials: Trials) -> None:
    for trial in range(len(population)):
        outcome = passes.run_passes(space, population[trial], caution)
        rows.overwrite(trials.orders[trial], space.kept.best)
        trials.excess[trial], trials.penalty[trial] = outcome.excess, outcome.penalty


# Numba's cache notices a change in this file only, so the name carries a checksum of the scheduler's.
_SOURCES = (Path(each.__file__ or "") for each in (choice, one_pass, passes, ranges, registers, rule))
_run_each.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, _SOURCES))):08x}"
_run_each = kernel(_run_each)
