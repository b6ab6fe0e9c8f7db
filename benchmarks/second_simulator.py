"""A second and cruder model of a CU, which no search sees. A gain that only our simulator shows is one of its quirks.

It shares the instructions' costs with `timing/cu`, and differs wherever the hardware is not known: the oldest wave goes
first, workgroups start at random, each latency is drawn at random, LDS has no bus, each SIMD has its own short memory
queue, bandwidth has no limit but the bytes in flight, and a transcendental holds the vector ALU throughout.
"""

import numpy as np
from numba import njit

from optsched.final.compiled_loop import CompiledLoop
from optsched.timing.cu.program import VECTOR_SLOTS, Role

LATENCY, STREAMING_LATENCY, JITTER = 160, 360, 0.25
BYTES_IN_FLIGHT, MEMORY_QUEUE, LDS_QUEUE = 24 * 1024, 2, 4
RING, SEEDS, INSTRUCTIONS = 64, 3, 100_000
BARRIER, PRIORITY, LDS, CACHED, STREAMING = (
    int(each) for each in (Role.BARRIER, Role.PRIORITY, Role.LDS, Role.CACHED, Role.STREAMING)
)


def cycles(compiled: CompiledLoop) -> float:
    route, waves = compiled.routes[0], compiled.waves
    vector = np.array([each.timing.slot in VECTOR_SLOTS for each in route.operations])
    laps = max(12, INSTRUCTIONS // (len(vector) * waves.total))
    launch = waves.total, waves.in_workgroup, waves.ping_pong
    return float(np.mean([_run(route.program, vector, launch, laps, seed) for seed in range(SEEDS)]))


@njit(cache=True)
def _refused(program, earlier, later, distance):
    gap = program.gap[earlier, later]
    return distance < gap or (distance < 63 and program.holes[earlier, later] >> distance & 1)


@njit(cache=True)
def _next(waiting, now, priority):
    first, earliest = 0, 1 << 60
    for wave in range(len(now)):
        if not waiting[wave] and now[wave] * 4 - priority[wave] < earliest:
            first, earliest = wave, now[wave] * 4 - priority[wave]
    return first


@njit(cache=True)
def _run(program, vector, launch, laps, seed):
    np.random.seed(seed)
    (total, group, ping_pong), rows = launch, program.rows
    size, kinds = len(rows), len(program.gap)
    now = np.repeat(np.random.randint(0, 2 * size, total // group + 1), group)[:total]
    done, priority = np.zeros(total, np.int64), np.zeros(total, np.int64)
    waiting = np.zeros(total, np.bool_)
    for wave in range(total):
        waiting[wave] = ping_pong and wave % group >= group // 2
    issued, last = np.full((total, size), -9999), np.full((total + 4, kinds), -9999)  # the last four are the SIMDs
    results, raised = np.zeros((total, 8, RING), np.int64), np.zeros((total, 8), np.int64)
    queues, entered, free = np.zeros((8, RING), np.int64), np.zeros(8, np.int64), np.zeros(2, np.int64)
    flying, sent, begun, work = np.zeros((1024, 2), np.int64), 0, 0, 0
    while True:
        wave = _next(waiting, now, priority)
        place, simd, time = done[wave] % size, wave % 4, now[wave]
        row, path = rows[place], int(rows[place].role >= CACHED)
        for edge in range(row.first_input, row.last_input):
            time = max(time, issued[wave, program.inputs[edge, 0]] + program.inputs[edge, 1])
        for counter in range(8):
            if row.waits >> counter & 1 and raised[wave, counter] > row.allowed[counter]:
                time = max(time, results[wave, counter, (raised[wave, counter] - 1 - row.allowed[counter]) % RING])
        queue = 4 * path + simd
        if row.role >= LDS:
            time = max(time, queues[queue, (entered[queue] - (MEMORY_QUEUE if path else LDS_QUEUE)) % RING])
        for kind in range(kinds):
            for owner in (wave, total + simd if vector[place] else wave):
                while _refused(program, kind, row.kind, time - last[owner, kind]):
                    time += 1
        if time > now[wave]:
            now[wave] = time
            continue
        issued[wave, place] = last[wave, row.kind] = last[total + simd if vector[place] else wave, row.kind] = time
        now[wave], result = time + row.issue + row.extra, time + row.latency
        if row.role >= LDS:
            start, flown = max(time, free[path]), row.size
            for back in range(1, min(sent, 1000) * path):
                if (flown := flown + flying[(sent - back) % 1024, 1]) > BYTES_IN_FLIGHT:
                    start = max(start, flying[(sent - back) % 1024, 0])
                    break
            queues[queue, entered[queue] % RING], entered[queue] = start, entered[queue] + 1
            free[path] = start + (row.hold if path else max(row.hold // 4, 1))
            latency = row.latency + (STREAMING_LATENCY if row.role == STREAMING else LATENCY) * path
            result = start + int(latency * (1 + JITTER * (2 * np.random.random() - 1)))
            flying[sent % 1024, 0], flying[sent % 1024, 1], sent = result, row.size, sent + path
        for counter in range(8):
            if row.raises >> counter & 1:
                count = raised[wave, counter]
                results[wave, counter, count % RING] = max(result, results[wave, counter, (count - 1) % RING])
                raised[wave, counter] += 1
        priority[wave] = row.priority if row.role == PRIORITY else priority[wave]
        if row.role == BARRIER:
            first = wave - wave % group
            waiting[wave] = True
            if waiting[first : first + group].all():
                waiting[first : first + group], now[first : first + group] = False, now[wave]
        done[wave], work = done[wave] + 1, work + 1
        if work == laps // 4 * size * total:
            begun = time
        if work == laps * size * total:
            return (time - begun) / (laps - laps // 4)
