"""What no order can recover, and what no number of waves can."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from optsched.core.region import Region
from optsched.machine import Machine
from optsched.program.assembly.steps import Step
from optsched.timing.steady import settled

_UNITS = {"xdl": "matrix unit", "lds": "LDS throughput", "vmem": "memory throughput"}


def floors(region: Region, machine: Machine) -> dict[str, float]:
    """The cycles that each resource needs by itself, largest first."""
    found: dict[str, float] = {"dependences": _dependence_floor(region)}
    found["issue slots"] = sum(each.issue for each in region.timings) + (region.loop.branch if region.loop else 0)
    for timing in region.timings:
        for unit, hold in timing.units.items():
            name = _UNITS.get(unit, unit)
            found[name] = found.get(name, 0) + (machine.sustained_hold(unit, hold) if region.loop else hold)
    return dict(sorted(found.items(), key=lambda each: -each[1]))


def throughput(ways: Sequence[tuple[Sequence[Step], float]], machine: Machine) -> tuple[int, str]:
    """The busiest of what the waves on a SIMD share. Different waves can issue different kinds in one cycle."""
    busy: defaultdict[str, float] = defaultdict(float)
    for steps, share in ways:
        for opcode, count in Counter(step.opcode for step in steps if not step.is_padding).items():
            timing, runs = opcode.timing, count * share
            for unit, hold in timing.units.items():
                busy[_UNITS.get(unit, unit)] += runs * machine.sustained_hold(unit, hold)
            if opcode.is_valu or opcode.is_matrix:
                busy["vector ALU"] += runs * timing.issue
            else:
                busy[f"{timing.slot} issue"] += runs
    name = max(busy, key=busy.__getitem__)
    return int(round(busy[name], 6)), name


def _dependence_floor(region: Region) -> float:
    """The cycles with no limit on what issues at once. Iterations still do not mix."""
    if region.loop is None:
        return next(_unhindered(region, 1))[1]
    memory = 1 + max((edge.distance for edge in region.loop.carried), default=0)
    period = settled(_unhindered(region, memory), memory)
    return sum(period) / len(period)


def _unhindered(region: Region, memory: int) -> Iterator[tuple[Hashable, int]]:
    carried, branch = (region.loop.carried, region.loop.branch) if region.loop else ((), 0)
    history: list[list[int]] = []
    start = 0
    while True:
        issue = [start] * region.size
        for before, after, kind, latency, distance in carried:
            if distance <= len(history) and kind != "order":  # an order edge here stands for memory throughput
                issue[after] = max(issue[after], history[-distance][before] + latency)
        for before, after, _, latency in region.edges:  # sorted, and each points forward
            issue[after] = max(issue[after], issue[before] + latency)
        end = (
            max((cycle + each.issue for cycle, each in zip(issue, region.timings, strict=True)), default=start) + branch
        )
        history = [*history[-memory:], issue]
        yield tuple(cycle - end for cycle in issue), end - start
        start = end
