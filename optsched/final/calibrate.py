"""Fits a machine's memory figures to a thread trace, so that other versions of that kernel are predicted better."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from optsched.core.errors import InputError
from optsched.core.region import MAX_CYCLES, Region
from optsched.final.adapter import cu_figures
from optsched.final.compiled_loop import CompiledLoop
from optsched.final.listing import Trace
from optsched.machine import Machine
from optsched.machine.loading import CALIBRATED
from optsched.machine.tables import Tables
from optsched.timing.cu.program import Role
from optsched.timing.cu.simulator import simulate
from optsched.timing.hazards import Floats

Values = Mapping[str, int]  # by the key of a machine file, such as `cu.scratch_latency`

CONFLICTS = "lds.bank_conflicts"
# The figures that each kind of access can tell of.
KEYS = {
    Role.CACHED: ("memory.latency", "cu.cached_cycles", "cu.address_cycles"),
    Role.STREAMING: ("cu.streaming_latency", "cu.streaming_cycles"),
    Role.SCRATCH: ("cu.scratch_latency",),
    Role.LDS: (CONFLICTS,),
}
MAX_CONFLICTS = 64
LONGEST_NAME = 60  # of the trace, once escaped; a machine file limits the sentence that holds it
# The factors that each round tries on each figure. Small ones come first, so that no figure takes all of an error.
_SMALL, _LARGE = (0.85, 0.95, 1.05, 1.2), (1 / 3, 1 / 2, 0.7, 0.85, 1.2, 1.4, 2, 3)
ROUNDS = (_SMALL, _LARGE, _LARGE, _SMALL, _LARGE, _SMALL, _SMALL, (0.98, 1.02), (0.98, 1.02))
PLACE_WEIGHT = 0.3  # of an error in where the cycles fall, against one in their total
CHANGE_COST = 0.04  # for doubling or halving a figure, so that one which the trace hardly sees stays as it is


class Calibration(NamedTuple):
    machine: Machine
    changed: dict[str, tuple[int, int]]  # by key: its value before and after
    measured: float  # cycles of an iteration
    before: float  # as predicted
    after: float


def calibrate(region: Region) -> Calibration:
    """The region must be a loop of a thread trace, and its launch must say how many waves ran."""
    compiled = CompiledLoop.of(region)
    _check(region, compiled)
    trace, tables = Trace(compiled), compiled.machine.tables
    roles = {each.role for route in compiled.routes for each in route.operations}
    start = {key: value_of(tables, key) for role in KEYS if role in roles for key in KEYS[role]}
    measured = trace.measured * trace.shares
    if not measured.sum():
        raise InputError(f"the trace records no time for {region.name}", region.origin.file)

    def predicted(values: Values) -> Floats:
        figures = cu_figures(with_values(tables, values))
        figures = figures.scaled(conflicts=values.get(CONFLICTS, 1) / start.get(CONFLICTS, 1))
        runs = [simulate(each.program, figures, compiled.waves) for each in compiled.routes]
        return np.asarray(trace.booked(runs).sum(axis=1) * trace.shares)

    def loss(values: Values) -> float:
        errors = (predicted(values) - measured) / measured.sum()
        change = sum(abs(math.log2(max(values[key], 1) / max(start[key], 1))) for key in start)
        return float(abs(errors.sum()) + PLACE_WEIGHT * np.abs(errors).sum() + CHANGE_COST * change)

    fitted = descend(start, loss)
    total, before, after = (round(float(each.sum()), 1) for each in (measured, predicted(start), predicted(fitted)))
    machine = _named(with_values(tables, fitted), Path(region.origin.file).name, after / total - 1)
    changed = {key: (start[key], fitted[key]) for key in start if fitted[key] != start[key]}
    return Calibration(machine, changed, total, before, after)


def descend(start: Values, loss: Callable[[Values], float]) -> dict[str, int]:
    """Whole numbers from 1 on with a low loss, found by changing one figure at a time."""
    best = dict(start)

    @cache
    def loss_of(values: tuple[int, ...]) -> float:
        return loss(dict(zip(start, values, strict=True)))

    for steps in ROUNDS:
        for key, value in best.items():
            nearby = sorted({value - 1, value + 1, *(round(max(value, 1) * step) for step in steps)})
            allowed = [each for each in nearby if 1 <= each <= (MAX_CONFLICTS if key == CONFLICTS else MAX_CYCLES)]
            best[key] = min([value, *allowed], key=lambda each: loss_of(tuple((best | {key: each}).values())))
    return best


def value_of(tables: Tables, key: str) -> int:
    """A latency that the file leaves to follow another is given as it works out."""
    table, name = key.split(".")
    return int(getattr(cu_figures(tables) if name.endswith("_latency") else getattr(tables, table), name))


def with_values(tables: Tables, values: Values) -> Tables:
    for key, value in values.items():
        table, name = key.split(".")
        tables = structs.replace(tables, **{table: structs.replace(getattr(tables, table), **{name: value})})
    return tables


def _check(region: Region, compiled: CompiledLoop) -> None:
    file, launch = region.origin.file, compiled.code.launch
    if compiled.code.blocks[0].lines[0].counts is None:
        raise InputError("only a thread trace has times to fit; give rocprofv3's code.json", file)
    if not compiled.waves.total:
        raise InputError(f"the kernel cannot launch: {compiled.occupancy.limit}", file)
    # With fewer waves than really ran, their contention would be put down to memory.
    if launch.waves is None and launch.lds_bytes is None and compiled.occupancy.workgroups > 1:
        most = compiled.occupancy.waves
        raise InputError(f"a trace does not say how many waves shared a SIMD; give --waves, from 1 to {most}", file)


def _named(tables: Tables, trace: str, error: float) -> Machine:
    name = ascii(trace)[1:-1][-LONGEST_NAME:]
    words = f"{100 * abs(error):.1f} % on {name}, the one trace that it was fitted to; on other versions, about 9 %"
    tables = structs.replace(tables, profile=CALIBRATED, cu=structs.replace(tables.cu, measured_error=words))
    return Machine(tables, f"{tables.target}/{CALIBRATED}")
