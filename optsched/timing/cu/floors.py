"""The cycles that each resource of a CU needs for an iteration, in whatever order the instructions come."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from msgspec import structs

from optsched.core.code import SIMDS
from optsched.core.region import Timing
from optsched.timing.causes import PADDING
from optsched.timing.cu.program import Operation, Role, in_simd, in_wave
from optsched.timing.cu.setup import KILOBYTE, Figures, Waves
from optsched.timing.resources import PORT, resources_of

_UNITS = {"xdl": "matrix unit", "trans": "transcendental unit"}


class Floors(NamedTuple):
    """By resource, in cycles of an iteration as each wave sees it."""

    shared: dict[str, float]  # by the waves of a SIMD or of the CU
    own: dict[str, float]  # each wave's
    assumed: dict[str, float]  # these hold only as far as the figures for memory do


def floors_of(
    operations: Sequence[Operation], figures: Figures, waves: Waves, *, loop: bool, splitting: bool = False
) -> Floors:
    """Waits and nops do not count, since another order may need none.

    With `splitting`, the floors also hold if any of the packed instructions become two plain ones.
    """
    port_floors = _least_port_floors if splitting else _port_floors
    needed = [each for each in operations if each.cause not in PADDING]
    uses = Counter((id(each.timing), each.role, each.size) for each in needed)
    examples = {(id(each.timing), each.role, each.size): each for each in needed}
    on_simd = max(waves.total / SIMDS, 1)
    shared: defaultdict[str, float] = defaultdict(float)
    simd_timings: list[Timing] = []
    own_timings: list[Timing] = []
    for key, count in uses.items():
        each = examples[key]
        simd_timings += [in_simd(each.timing, each.role)] * count
        own_timings += [in_wave(each.timing)] * count
        for unit, hold in simd_timings[-1].units.items():
            shared[_UNITS.get(unit, unit)] += hold * count * on_simd
        shared["LDS throughput"] += each.timing.units.get("lds", 0) * count * waves.total * figures.lds_share
        memory_share = figures.memory_share if loop else min(figures.memory_share, 1)  # a burst need not drain
        shared["memory throughput"] += each.timing.units.get("vmem", 0) * count * waves.total * memory_share
    shared |= {name: cycles * on_simd for name, cycles in port_floors(simd_timings, "vector ALU", 0).items()}
    own = port_floors(own_timings, "issue slots", sum(each.extra for each in needed))
    assumed = _assumed_floors(needed, figures, waves) if loop and not figures.lone_wave else {}
    return Floors(*({name: cycles for name, cycles in each.items() if cycles} for each in (shared, own, assumed)))


def _port_floors(timings: Sequence[Timing], port: str, branches: int) -> dict[str, float]:
    """The port, and the matrix unit with what its windows keep off that port."""
    found: dict[str, float] = {}
    for each in resources_of(timings, branches):
        if each.name == PORT:
            found[port] = each.cycles
        elif each.name.startswith("xdl + "):
            found[f"matrix unit and {port}"] = each.cycles
    return found


def _least_port_floors(timings: Sequence[Timing], port: str, branches: int) -> dict[str, float]:
    """Over the number that are split. Halves fit into windows that refuse the whole, but take twice the slots."""
    packed = [each for each in timings if each.slot == "packed"]
    others = [each for each in timings if each.slot != "packed"]
    if not packed:
        return _port_floors(timings, port, branches)
    whole = min(packed, key=lambda each: each.issue)
    half, name = structs.replace(whole, slot="valu", issue=1), f"matrix unit and {port}"

    @cache
    def floors(split: int) -> dict[str, float]:
        return _port_floors([*others, *[whole] * (len(packed) - split), *[half] * (2 * split)], port, branches)

    # The overflow of the windows is the largest of some linear functions, so it falls and then rises.
    best = bisect_left(range(len(packed)), True, key=lambda n: floors(n + 1).get(name, 0) >= floors(n).get(name, 0))
    return floors(best) | {port: min(floors(0)[port], floors(len(packed))[port])}


def _assumed_floors(operations: Sequence[Operation], figures: Figures, waves: Waves) -> dict[str, float]:
    sizes: Counter[Role] = Counter()
    bus = 0
    for each in operations:
        sizes[each.role] += each.size
        bus += each.timing.issue if each.role == Role.LDS and figures.lds_bus else 0
    cached, streaming = (sizes[role] / KILOBYTE * waves.total for role in (Role.CACHED, Role.STREAMING))
    found = {
        "memory bandwidth": cached * figures.cached_cycles + streaming * figures.streaming_cycles,
        "memory requests": (cached + streaming) * figures.address_cycles,
        "LDS bus": bus * waves.total / (SIMDS // 2),
    }
    if figures.bytes_in_flight:
        in_flight = cached * figures.cached_latency + streaming * figures.streaming_latency
        found["bytes in flight"] = in_flight * KILOBYTE / figures.bytes_in_flight
    return found
