"""The compiled loop of the simulator. It issues one instruction at a time, always that of the earliest wave.

A lap is one wave's iteration of the loop. A wave's turn is the key by which the next to go is chosen.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optsched.core.code import MAX_IN_FLIGHT, SIMDS
from optsched.timing.causes import CAUSES, NUMBER
from optsched.timing.cu.paths import Paths, Record, access_lds, access_memory, lds_room, memory_room
from optsched.timing.cu.program import MAX_COUNTERS, Program, Role
from optsched.timing.cu.setup import Figures, Waves
from optsched.timing.hazards import Ints, first_legal, occupy, queue_room
from optsched.timing.jit import inner, kernel

UNIT_BUSY, WINDOW_CLOSED, OPERAND_LATENCY = NUMBER["unit busy"], NUMBER["window closed"], NUMBER["operand latency"]
LDS_WAIT, MEMORY_WAIT = NUMBER["waiting for LDS"], NUMBER["waiting for memory"]
SCRATCH_WAIT, SCALAR_WAIT = NUMBER["waiting for scratch"], NUMBER["waiting for scalar loads"]
LDS_QUEUE, MEMORY_QUEUE = NUMBER["LDS queue full"], NUMBER["memory queue full"]
BARRIERS, OTHER_WAVES = NUMBER["barriers"], NUMBER["other waves"]

LONG_AGO = -(1 << 30)
MAX_PRIORITY = 3
# A wave's turn is one number: its time, then its priority, its lap and its own number, in bit fields from the top.
_NUMBER_BITS, _LAP_BITS, _PRIORITY_BITS = 8, 10, 2
_NO_TURN = (1 << 63) - 1

_WAVE = np.dtype(
    [
        ("number", np.int64),
        ("time", np.int64),
        ("position", np.int64),
        ("lap", np.int64),
        ("priority", np.int64),
        ("last_issue", np.int64),  # the cycle that `closed` counts from
        ("awaited", np.int64),  # how many barriers its workgroup must have passed for it to go on
        ("blocked", np.int64),
        ("issued", np.int64),  # it has issued the instruction at `position`, and not yet gone on
        ("raised", np.int64, MAX_COUNTERS),
    ]
)
_GROUP = np.dtype([("arrived", np.int64), ("passed", np.int64), ("released", np.int64)])
_SPAN = np.dtype([(name, np.int64) for name in ("wave", "start", "cycles", "position", "cause")])


class State(NamedTuple):
    """Arrays by wave, by workgroup and by SIMD."""

    waves: NDArray[Any]
    turns: Ints
    free: Ints
    closed: Ints
    unit_free: Ints  # kept only for the log
    issued: Ints  # [wave, identity]: when it last did
    results: Ints  # [wave, counter, ring]: when each operation finishes
    result_causes: Ints  # and what waiting for it is called
    groups: NDArray[Any]
    simd_free: Ints
    simd_closed: Ints
    simd_last_issue: Ints


class Log(NamedTuple):
    lap_ends: Ints  # [wave, lap]
    first_lap: int  # that counts as steady
    spent: Ints  # [position, cause], over the steady laps of all waves; empty if not wanted
    runs: Ints  # [position]: how many runs those are of
    spans: NDArray[Any]  # of _SPAN, for the first SIMD, as far as there is room
    span_count: Ints  # one number, which goes on counting when `spans` is full


def idle_state(program: Program, waves: Waves, starts: Ints) -> State:
    """The waves before their first instruction. Each workgroup begins at its cycle in `starts`."""
    total, kinds, simd_kinds = waves.total, len(program.gap), len(program.simd_gap)
    records = np.zeros(total, _WAVE)
    records["number"] = np.arange(total)
    records["time"] = starts[records["number"] // waves.in_workgroup]

    def zeros(*shape: int) -> Ints:
        return np.zeros(shape, np.int64)

    return State(
        waves=records,
        turns=zeros(total),
        free=zeros(total, kinds),
        closed=zeros(total, kinds),
        unit_free=zeros(total, kinds),
        issued=np.full((total, program.identities), LONG_AGO, np.int64),
        results=zeros(total, MAX_COUNTERS, MAX_IN_FLIGHT),
        result_causes=zeros(total, MAX_COUNTERS, MAX_IN_FLIGHT),
        groups=np.zeros(len(starts), _GROUP),
        simd_free=zeros(SIMDS, simd_kinds),
        simd_closed=zeros(SIMDS, simd_kinds),
        simd_last_issue=zeros(SIMDS),
    )


def empty_log(program: Program, waves: Waves, laps: int, first_lap: int, *, causes: bool, spans: int) -> Log:
    size = len(program.rows) if causes else 0
    return Log(
        lap_ends=np.zeros((waves.total, laps), np.int64),
        first_lap=first_lap,
        spent=np.zeros((size, len(CAUSES)), np.int64),
        runs=np.zeros(size, np.int64),
        spans=np.zeros(spans, _SPAN),
        span_count=np.zeros(1, np.int64),
    )


def last_busy(figures: Figures, state: State, paths: Paths) -> int:
    """The cycle from which every unit is free. A lone wave's bursts on memory go at the pace of their holds."""
    tally = paths.tally[0]
    memory = queue_room(paths.memory_starts, tally["memory_entered"], 0)
    lds = queue_room(paths.lds_starts, tally["lds_entered"], 0)
    return math.ceil(max(state.unit_free.max(), lds, tally["burst_free"] if figures.lone_wave else memory))


@kernel
def run(program: Program, figures: Figures, waves: Waves, state: State, paths: Paths, log: Log) -> None:
    """A loop runs until one wave has done all the log's laps, and a block until every wave has run it once."""
    _run(program, figures, waves, state, paths, log)


@inner
def _run(program: Program, figures: Figures, waves: Waves, state: State, paths: Paths, log: Log) -> None:
    for number in range(waves.total):
        wave = state.waves[number]
        if waves.ping_pong and number % waves.in_workgroup >= waves.in_workgroup // 2:
            wave.position, wave.issued, wave.blocked = -1, 1, 1  # at a barrier just before the loop
            _arrive(waves, state, wave, log)
        state.turns[number] = _turn(wave)
    while True:
        turn = _NO_TURN
        for number in range(waves.total):
            turn = min(turn, state.turns[number])
        if turn == _NO_TURN:
            return
        wave = state.waves[turn & (1 << _NUMBER_BITS) - 1]
        if not wave.issued and _may_issue(figures, state, paths, wave, program.rows[wave.position], log):
            _issue(program, figures, waves, state, paths, wave, log)
        if wave.issued and not wave.blocked:
            _step(program, wave, log)
            if wave.lap < log.lap_ends.shape[1]:
                _wait_for_own(program, state, wave, log)
            elif program.loop:
                return
            else:
                wave.blocked, wave.awaited = 1, _NO_TURN
        state.turns[wave.number] = _turn(wave)


@inner
def _turn(wave: Record) -> int:
    """Of the waves that could go in one cycle, the first is that of highest priority, then the one furthest behind."""
    turn = wave.time << _PRIORITY_BITS | MAX_PRIORITY - wave.priority
    turn = (turn << _LAP_BITS | wave.lap) << _NUMBER_BITS | wave.number
    return _NO_TURN if wave.blocked else int(turn)


@inner
def _spend(wave: Record, until: int, cause: int, log: Log) -> None:
    """Move the wave's time on, if `until` is later."""
    if until > wave.time and len(log.spent):
        if wave.lap >= log.first_lap:
            log.spent[wave.position, cause] += until - wave.time
        if wave.number % SIMDS == 0:
            if log.span_count[0] < len(log.spans):
                span = log.spans[log.span_count[0]]
                span.wave, span.start, span.cycles = wave.number // SIMDS, wave.time, until - wave.time
                span.position, span.cause = wave.position, cause
            log.span_count[0] += 1
    wave.time = max(wave.time, until)


@inner
def _wait_for_own(program: Program, state: State, wave: Record, log: Log) -> None:
    """What the wave's own earlier instructions demand of its next. No other wave can change that."""
    row, number = program.rows[wave.position], wave.number
    _spend(wave, state.unit_free[number, row.kind], UNIT_BUSY, log)
    _pass_windows(state, wave, row, log)
    for edge in range(row.first_input, row.last_input):
        _spend(wave, state.issued[number, program.inputs[edge, 0]] + program.inputs[edge, 1], OPERAND_LATENCY, log)
    for counter in range(MAX_COUNTERS if row.waits else 0):
        newest = wave.raised[counter] - 1 - row.allowed[counter]
        if row.waits >> counter & 1 and newest >= 0:
            place = newest % MAX_IN_FLIGHT
            # What follows the wait issues as the result arrives.
            ready = state.results[number, counter, place] - row.issue
            _spend(wave, ready, state.result_causes[number, counter, place], log)


@inner
def _pass_windows(state: State, wave: Record, row: Record, log: Log) -> None:
    free, closed = state.free[wave.number, row.kind], state.closed[wave.number, row.kind]
    _spend(wave, first_legal(free, closed, wave.last_issue, wave.time), WINDOW_CLOSED, log)


@inner
def _may_issue(figures: Figures, state: State, paths: Paths, wave: Record, row: Record, log: Log) -> bool:
    """If not, the wave waits for what the others have taken so far. They may take more meanwhile, so it asks again."""
    simd, now = wave.number % SIMDS, wave.time
    if row.role >= Role.CACHED:
        _spend(wave, memory_room(paths, figures), MEMORY_QUEUE, log)
    _pass_windows(state, wave, row, log)
    if row.simd_kind >= 0:
        free, closed = state.simd_free[simd, row.simd_kind], state.simd_closed[simd, row.simd_kind]
        _spend(wave, first_legal(free, closed, state.simd_last_issue[simd], wave.time), OTHER_WAVES, log)
    return bool(wave.time == now)


@inner
def _issue(
    program: Program, figures: Figures, waves: Waves, state: State, paths: Paths, wave: Record, log: Log
) -> None:
    row, number = program.rows[wave.position], wave.number
    simd = number % SIMDS
    if row.simd_kind >= 0:
        free, closed, last = state.simd_free[simd], state.simd_closed[simd], state.simd_last_issue[simd]
        occupy(program.simd_gap, program.simd_holes, free, closed, row.simd_kind, last, wave.time)
        state.simd_last_issue[simd] = wave.time
    if row.role >= Role.SCALAR_LOAD:
        _access(figures, state, paths, wave, row, log)
    elif row.role == Role.PRIORITY:
        wave.priority = row.priority
    cycle = wave.time
    occupy(program.gap, program.holes, state.free[number], state.closed[number], row.kind, wave.last_issue, cycle)
    for later in range(len(program.unit_gap) if len(log.spent) else 0):
        state.unit_free[number, later] = max(state.unit_free[number, later], cycle + program.unit_gap[row.kind, later])
    wave.last_issue = state.issued[number, row.identity] = cycle
    _spend(wave, cycle + row.issue, row.cause, log)
    _spend(wave, wave.time + row.extra, row.extra_cause, log)
    if row.role == Role.ARRIVE or row.role == Role.BARRIER:
        _arrive(waves, state, wave, log)
    if row.role == Role.AWAIT or row.role == Role.BARRIER:
        group = state.groups[number // waves.in_workgroup]
        wave.blocked = group.passed < wave.awaited
        _spend(wave, group.released, BARRIERS, log)
    wave.issued = 1


@inner
def _arrive(waves: Waves, state: State, wave: Record, log: Log) -> None:
    """The last of a workgroup to arrive at a barrier releases the rest."""
    group = state.groups[wave.number // waves.in_workgroup]
    first = wave.number - wave.number % waves.in_workgroup
    end = min(first + waves.in_workgroup, waves.total)
    wave.awaited = group.passed + 1
    group.arrived += 1
    if group.arrived == end - first:
        group.arrived, group.passed, group.released = 0, group.passed + 1, wave.time
        for number in range(first, end):
            other = state.waves[number]
            if other.blocked and other.awaited <= group.passed:
                other.blocked = 0
                _spend(other, group.released, BARRIERS, log)
                state.turns[number] = _turn(other)


@inner
def _step(program: Program, wave: Record, log: Log) -> None:
    if len(log.runs) and wave.lap >= log.first_lap:
        log.runs[wave.position] += 1
    wave.position, wave.issued = wave.position + 1, 0
    if wave.position == len(program.rows):
        log.lap_ends[wave.number, wave.lap] = wave.time
        wave.position, wave.lap = 0, wave.lap + 1


@inner
def _access(figures: Figures, state: State, paths: Paths, wave: Record, row: Record, log: Log) -> None:
    """Send an access on its way, and put it on its counters, each of which counts down in order."""
    if row.role == Role.SCALAR_LOAD:
        result, cause = wave.time + row.latency, SCALAR_WAIT
    elif row.role == Role.LDS:
        # LDS takes the waves in turn, so this one books its place. Memory serves one wave's whole burst first.
        _spend(wave, lds_room(paths, figures, wave.number % SIMDS), LDS_QUEUE, log)
        result, cause = access_lds(paths, figures, row, wave.number % SIMDS, wave.time), LDS_WAIT
    else:
        result = access_memory(paths, figures, row, wave.time)
        cause = SCRATCH_WAIT if row.role == Role.SCRATCH else MEMORY_WAIT
    for counter in range(MAX_COUNTERS):
        if row.raises >> counter & 1:
            results, causes = state.results[wave.number, counter], state.result_causes[wave.number, counter]
            place, before = wave.raised[counter] % MAX_IN_FLIGHT, (wave.raised[counter] - 1) % MAX_IN_FLIGHT
            causes[place] = cause if result >= results[before] else causes[before]
            results[place] = max(result, results[before])
            wave.raised[counter] += 1
