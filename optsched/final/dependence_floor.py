"""The cycles that a region's dependences need, with no limit on what issues at once."""

from collections.abc import Iterator

from optsched.core.region import Region

MAX_ITERATIONS = 200


def dependence_floor(region: Region) -> float:
    """For a loop, the mean of the iterations once they repeat. Iterations still do not mix."""
    memory = 1 + max((edge.distance for edge in region.loop.carried), default=0) if region.loop else 0
    states: list[int] = []
    lengths: list[int] = []
    numbers: dict[tuple[int, ...], int] = {}
    seen: dict[tuple[int, ...], int] = {}  # the last `memory` states decide all that follows
    for state, length in _iterations(region, memory):
        states.append(numbers.setdefault(state, len(numbers)))
        lengths.append(length)
        recent = tuple(states[-memory:])
        if not memory or recent in seen or len(lengths) >= MAX_ITERATIONS + 2 * memory:
            break
        seen[recent] = len(lengths)
    period = lengths[seen.get(recent, len(lengths) // 2) :]
    return sum(period) / len(period)


def _iterations(region: Region, memory: int) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each one's issue cycles counted from its end, and its length."""
    carried, branch = (region.loop.carried, region.loop.branch) if region.loop else ((), 0)
    history: list[list[int]] = []
    start = 0
    while True:
        issue = [start] * region.size
        for before, after, kind, latency, distance in carried:
            if distance <= len(history) and kind != "order":  # release 0.1 saved memory throughput as one
                issue[after] = max(issue[after], history[-distance][before] + latency)
        for before, after, _, latency in region.edges:  # sorted, and each points forward
            issue[after] = max(issue[after], issue[before] + latency)
        ends = (cycle + each.issue for cycle, each in zip(issue, region.timings, strict=True))
        end = max(ends, default=start) + branch
        history = [*history[-memory:], issue]
        yield tuple(cycle - end for cycle in issue), end - start
        start = end
