"""Code as the simulator runs it: one row of numbers for each instruction."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from optsched.core.code import MAX_IN_FLIGHT
from optsched.core.errors import InputError
from optsched.core.region import Timing
from optsched.timing.causes import NUMBER, Cause
from optsched.timing.hazards import Ints, hazards

MAX_COUNTERS = 8
VECTOR_SLOTS = ("matrix", "valu", "trans", "packed")
QUEUED_UNITS = ("lds", "vmem")

Rows = NDArray[Any]  # of ROW
ROW = np.dtype(
    [
        ("identity", np.int32),  # its first place in the program, by which `inputs` name it
        ("role", np.int32),
        ("kind", np.int32),  # in the tables of its own wave
        ("simd_kind", np.int32),  # in those of its SIMD; -1 if it takes nothing there
        ("issue", np.int32),
        ("cause", np.int32),  # of its issue cycles
        ("extra", np.int32),
        ("extra_cause", np.int32),
        ("hold", np.int32),  # of the queued unit that its role names
        ("latency", np.int32),
        ("size", np.int32),
        ("priority", np.int32),
        ("first_input", np.int32),
        ("last_input", np.int32),  # exclusive
        ("raises", np.int32),  # a bit for each counter
        ("waits", np.int32),
        ("allowed", np.int8, MAX_COUNTERS),  # for each counter that it waits for, what may stay in flight
    ],
    align=True,
)


class Role(IntEnum):
    """What an instruction does beyond its own wave's issue."""

    PLAIN = 0
    INTERNAL = 1  # a wait or a nop, which takes no turn from the other waves of its SIMD
    PRIORITY = 2
    ARRIVE = 3  # at a split barrier
    AWAIT = 4  # for the others to have arrived
    BARRIER = 5  # both
    SCALAR_LOAD = 6
    LDS = 7
    CACHED = 8  # this and the rest go down the memory path
    STREAMING = 9
    SCRATCH = 10


class Operation(Struct, frozen=True, gc=False):
    """One instruction, as much of it as its timing depends on."""

    timing: Timing  # on the memory path, its latency is what it takes beyond that of its role
    role: Role = Role.PLAIN
    cause: Cause = "issuing"  # of its issue cycles
    inputs: Sequence[tuple[int, int]] = ()  # it issues so many cycles after the latest run of each of these operations
    raises: Sequence[str] = ()  # counters
    waits: Mapping[str, int] = {}  # for each counter, the operations that may stay in flight
    size: int = 0  # the bytes that it moves along the memory path
    priority: int = 0
    extra: int = 0  # cycles for which its wave then does nothing
    extra_cause: Cause = "taken branch"


class Program(NamedTuple):
    """A loop's body or a block. Any selection or order of the rows is a program too, and is timed as it stands.

    Counters are simulated, and an input names an instruction wherever it stands, so nothing needs working out again.
    """

    rows: Rows
    inputs: Ints  # rows of identity and latency
    gap: Ints  # the hazards within a wave, by `kind`
    holes: Ints
    unit_gap: Ints  # the part of `gap` that is owed to units
    simd_gap: Ints  # the hazards between the waves of a SIMD, by `simd_kind`
    simd_holes: Ints
    identities: int
    loop: bool

    def reordered(self, order: Sequence[int] | Ints) -> "Program":
        """These rows in this order. One may be left out or repeated, as waits and nops need to be."""
        return self._replace(rows=self.rows[np.asarray(order, np.int64)])


def counters_of(operations: Sequence[Operation]) -> list[str]:
    """The counters that a program numbers, in order. One that nothing waits for is not simulated."""
    counters = sorted({name for each in operations for name in each.waits})
    if len(counters) > MAX_COUNTERS:
        raise InputError(f"the code waits for {len(counters)} counters, over the limit of {MAX_COUNTERS}")
    return counters


def program_of(operations: Sequence[Operation], *, loop: bool) -> Program:
    distinct = {(id(each.timing), each.role): each for each in operations}
    number = {key: index for index, key in enumerate(distinct)}
    alike = [number[id(each.timing), each.role] for each in operations]
    own = hazards([in_wave(each.timing) for each in distinct.values()])
    units = hazards([Timing(str(kind), 0, 0, each.units) for kind, each in enumerate(own.timings)])
    shared = hazards([in_simd(each.timing, each.role) for each in distinct.values()])
    takes_part = np.array([bool(each.issue or each.units) for each in shared.timings])

    rows = _plain_rows(operations)
    rows["kind"] = own.kind[alike]
    rows["simd_kind"] = np.where(takes_part[shared.kind], shared.kind, -1)[alike]
    for bit, counter in enumerate(counters_of(operations)):
        rows["raises"] |= np.array([counter in each.raises for each in operations]) << bit
        rows["waits"] |= np.array([counter in each.waits for each in operations]) << bit
        rows["allowed"][:, bit] = [min(each.waits.get(counter, 0), MAX_IN_FLIGHT - 1) for each in operations]
    inputs = np.array([edge for each in operations for edge in each.inputs], np.int64).reshape(-1, 2)
    return Program(rows, inputs, own.gap, own.holes, units.gap, shared.gap, shared.holes, len(rows), loop)


def _plain_rows(operations: Sequence[Operation]) -> Rows:
    """With the fields that depend on no table."""
    rows = np.zeros(len(operations), ROW)
    rows["identity"] = np.arange(len(rows))
    for field in ("role", "extra", "size", "priority"):
        rows[field] = [getattr(each, field) for each in operations]
    rows["issue"] = [each.timing.issue for each in operations]
    rows["latency"] = [each.timing.latency for each in operations]
    rows["hold"] = [each.timing.units.get("lds" if each.role == Role.LDS else "vmem", 0) for each in operations]
    rows["cause"] = [NUMBER[each.cause] for each in operations]
    rows["extra_cause"] = [NUMBER[each.extra_cause] for each in operations]
    rows["last_input"] = np.cumsum([len(each.inputs) for each in operations])
    rows["first_input"][1:] = rows["last_input"][:-1]
    return rows


def in_wave(timing: Timing) -> Timing:
    """How an instruction holds back its own wave. LDS and memory do so only through their queues."""
    units = {unit: hold for unit, hold in timing.units.items() if unit not in QUEUED_UNITS}
    return structs.replace(timing, units=units)


def in_simd(timing: Timing, role: Role) -> Timing:
    """How it holds back the other waves of its SIMD.

    Their port is the vector ALU, which matrix instructions pass through too. Each other class has a port of its own,
    so waves can issue instructions of different classes in one cycle.
    """
    units = in_wave(timing).units
    if timing.slot == "trans":  # it passes through in one cycle, to a unit of its own
        return Timing("trans", 1, 0, {**units, "trans": timing.issue}, _vector_windows(timing))
    if timing.slot in VECTOR_SLOTS and role < Role.SCALAR_LOAD:
        return Timing(timing.slot, timing.issue, 0, units, _vector_windows(timing))
    if Role.INTERNAL <= role <= Role.BARRIER:
        return Timing("none", 0, 0)
    port = "LDS" if role == Role.LDS else "memory" if role >= Role.CACHED else "scalar"
    return Timing(port, 0, 0, {**units, f"{port} issue": 1})


def _vector_windows(timing: Timing) -> dict[str, str]:
    return {slot: stages for slot, stages in timing.window.items() if slot in VECTOR_SLOTS}
