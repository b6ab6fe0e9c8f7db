"""The cases in which a rewrite is timed: on the model's own figures, and with what it assumes varied."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from msgspec import structs

from optsched.core.final import NOISE
from optsched.final.adapter import cu_figures
from optsched.final.compiled_loop import CompiledLoop
from optsched.machine import Machine, load_machine
from optsched.timing.cu.setup import Figures, Waves

# Where a resource is saturated no order is faster, so a rewrite can only tie. A loss within the noise is a tie, and
# so is one a little larger where several figures have moved at once.
TIE, TIE_OF_SEVERAL = NOISE, 0.018
OTHER_STAGGERS = (0.4, 1.7)
NEAREST_MEASURED = "gfx942"
_FIGURES = {
    "latency": "memory's latency",
    "bandwidth": "memory's bandwidth",
    "queues": "the queues",
    "conflicts": "bank conflicts",
}
_FACTORS = {0.5: "halved", 2: "doubled"}
# Every candidate is timed with these. They are where an order that suits the model's own figures most often loses.
_SCREENING: list[dict[str, float]] = [
    {"latency": 2},
    {"latency": 0.5, "bandwidth": 2},
    {"conflicts": 2},
    {"queues": 0.5},
    {"latency": 2, "queues": 0.5, "conflicts": 2},
]
# Those, and each figure moved alone.
SCALINGS = [*_SCREENING, *({name: by} for name in _FIGURES for by in _FACTORS if {name: by} not in _SCREENING)]
# And all of them moved at once.
ALL_SCALINGS = [*SCALINGS, *(dict(zip(_FIGURES, x, strict=True)) for x in product(_FACTORS, repeat=len(_FIGURES)))]


class Scenario(NamedTuple):
    name: str
    machine: Machine
    figures: Figures
    waves: Waves
    tie: float = TIE


class Scenarios(NamedTuple):
    usual: list[Scenario]  # the model's own figures, with each way for workgroups to fall into step
    screening: list[Scenario]  # in which every candidate is timed too
    rest: list[Scenario]  # for a candidate that might be written


def scenarios_of(compiled: CompiledLoop) -> Scenarios:
    own = Scenario("the model's figures", compiled.machine, compiled.figures, compiled.waves)
    usual = [own]
    if compiled.is_loop and own.waves.total > own.waves.in_workgroup:
        usual += (own._replace(waves=own.waves._replace(stagger=each)) for each in OTHER_STAGGERS)
    screening = [*(_scaled(own, each) for each in _SCREENING), _unsaturated(own), *_measured(own)]
    return Scenarios(usual, screening, [each for each in _all_scenarios(own, compiled) if each not in screening])


def scaling_text(factors: dict[str, float]) -> str:
    return ", ".join(f"{_FIGURES[figure]} {_FACTORS[factor]}" for figure, factor in factors.items())


def _scaled(usual: Scenario, factors: dict[str, float]) -> Scenario:
    return usual._replace(
        name=scaling_text(factors),
        figures=usual.figures.scaled(**factors),
        tie=TIE if len(factors) == 1 else TIE_OF_SEVERAL,
    )


def _unsaturated(usual: Scenario) -> Scenario:
    """With its latency doubled, memory is often the limit in any order. That hides one which waits for it sooner."""
    figures = usual.figures.scaled(latency=2, bandwidth=2)._replace(bytes_in_flight=2 * usual.figures.bytes_in_flight)
    return usual._replace(
        name="memory's latency, its bandwidth and the bytes in flight doubled", figures=figures, tie=TIE_OF_SEVERAL
    )


def _measured(usual: Scenario) -> Iterator[Scenario]:
    if (machine := measured_machine(usual.machine)) is not usual.machine:
        yield Scenario(f"the LDS and memory of {NEAREST_MEASURED}", machine, cu_figures(machine.tables), usual.waves)


def _all_scenarios(usual: Scenario, compiled: CompiledLoop) -> Iterator[Scenario]:
    """Each figure halved and doubled, alone and with all the others; and fewer waves, if LDS might allow no more."""
    yield from (_scaled(usual, each) for each in ALL_SCALINGS)
    figures, waves, launch = usual.figures, usual.waves, compiled.code.launch
    fewer_bytes = figures._replace(bytes_in_flight=figures.bytes_in_flight // 2)
    yield usual._replace(name="the bytes in flight halved", figures=fewer_bytes)
    yield usual._replace(name="no bus to LDS", figures=figures._replace(lds_bus=False))
    if launch.lds_bytes is None and not launch.waves:
        for total in range(waves.in_workgroup, waves.total, waves.in_workgroup):
            name = f"only {total} waves on a CU, as its LDS may allow; --lds says how much that is"
            yield usual._replace(name=name, waves=waves._replace(total=total))


@cache
def measured_machine(machine: Machine) -> Machine:
    """The machine itself if its figures were measured. If not, with the LDS and memory of one whose figures were.

    LLVM's own tables give LDS a third of its latency and no queue, and an order made for those would stall.
    """
    if machine.tables.cu.measured_error or not machine.isa.padding_is_complete:
        return machine
    measured, tables = load_machine(NEAREST_MEASURED, "hardware").tables, machine.tables
    kept = {name: cost for name, cost in tables.classes.items() if cost.slot not in ("ds", "vmem", "smem")}
    changes = {"lds": measured.lds, "memory": measured.memory, "cu": measured.cu, "classes": measured.classes | kept}
    return Machine(structs.replace(tables, **changes), machine.name)
