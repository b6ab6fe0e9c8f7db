"""Says whether a rewrite is faster on the whole CU, and stays so when what the model assumes is wrong."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from msgspec import structs

from optsched.core.final import NOISE
from optsched.final.adapter import cu_figures
from optsched.final.compiled_loop import CompiledLoop, Route, at_least, route_of
from optsched.machine import Machine, load_machine
from optsched.program.assembly.steps import recosted
from optsched.timing.cu.floors import Floors, floors_of
from optsched.timing.cu.setup import Figures, Waves
from optsched.timing.cu.simulator import EFFORT, FEWEST_LAPS, cycles_of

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


class Verdict(NamedTuple):
    """Gains are the logarithm of the speed-up, so that they average."""

    gain: float  # on the model's own figures
    merit: float  # the mean of that, over several ways for workgroups to fall into step, and of the screening's
    least: float  # in any scenario so far
    loss: str = ""  # the first that is more than a tie, in words
    is_confirmed: bool = False  # it has met every scenario

    @property
    def is_win(self) -> bool:
        return self.gain >= NOISE and not self.loss

    def having(self, gain: float, scenario: Scenario) -> "Verdict":
        loss = f"loses {-math.expm1(gain):.1%} with {scenario.name}" if gain < -scenario.tie else ""
        return self._replace(least=min(self.least, gain), loss=self.loss or loss)


class Judge:
    """Compares other orders of a loop's commonest route with the written one."""

    def __init__(self, compiled: CompiledLoop) -> None:
        self._compiled = compiled
        usual = Scenario("the model's figures", compiled.machine, compiled.figures, compiled.waves)
        has_phases = compiled.is_loop and usual.waves.total > usual.waves.in_workgroup
        self._usual = [
            usual,
            *(usual._replace(waves=usual.waves._replace(stagger=x)) for x in OTHER_STAGGERS * has_phases),
        ]
        self._screening = [*(_scaled(usual, each) for each in _SCREENING), *_unsaturated(usual), *_measured(usual)]
        self._rest = [each for each in _all_scenarios(usual, compiled) if each not in self._screening]
        self._troublesome: list[Scenario] = []  # those of the rest in which a candidate has lost
        self._written = cache(lambda scenario: self._cycles(compiled.routes[0], scenario))
        self._floors: dict[tuple[Scenario, int], Floors] = {}
        self._one_run = max(EFFORT, FEWEST_LAPS * len(compiled.routes[0].operations) * usual.waves.total)
        self.work = 0  # instructions simulated

    @property
    def work_to_confirm(self) -> int:
        return 2 * len(self._rest) * self._one_run

    def screened(self, route: Route, to_beat: float = -math.inf) -> Verdict | None:
        """None as soon as it is plain that the route has no more merit than `to_beat`."""
        if (gain := self._gain(route, self._usual[0])) < to_beat - 4 * NOISE:
            return None
        usual = [gain, *(self._gain(route, each) for each in self._usual[1:])]
        others = [self._gain(route, each) for each in self._screening]
        mean = sum(usual) / len(usual)
        verdict = Verdict(min(gain, mean), (mean + sum(others) / len(others)) / 2, gain)
        for each, scenario in zip(usual + others, self._usual + self._screening, strict=True):
            verdict = verdict.having(each, scenario)
        for scenario in self._troublesome:
            verdict = verdict.having(self._gain(route, scenario), scenario) if verdict.is_win else verdict
        return verdict

    def confirmed(self, route: Route, verdict: Verdict) -> Verdict:
        for scenario in self._rest:
            verdict = verdict.having(self._gain(route, scenario), scenario)
            if verdict.loss:
                self._troublesome += [scenario] * (scenario not in self._troublesome)
                break
        return verdict._replace(is_confirmed=True)

    def _gain(self, route: Route, scenario: Scenario) -> float:
        return math.log(self._written(scenario) / self._cycles(route, scenario))

    def _cycles(self, route: Route, scenario: Scenario) -> float:
        _, machine, figures, waves, _ = scenario
        if machine is not self._compiled.machine:
            steps = [recosted(each, machine) for each in route.body.steps]
            route = route_of(structs.replace(route.body, steps=steps), machine)
        self.work += self._one_run
        # Two orders have other floors only if they split other numbers of packed instructions.
        if (key := (scenario, len(route.body.kept))) not in self._floors:
            self._floors[key] = floors_of(route.operations, figures, waves, loop=route.body.loop)
        return at_least(cycles_of(route.program, figures, waves), self._floors[key])


def scaling_text(factors: dict[str, float]) -> str:
    return ", ".join(f"{_FIGURES[figure]} {_FACTORS[factor]}" for figure, factor in factors.items())


def _scaled(usual: Scenario, factors: dict[str, float]) -> Scenario:
    return usual._replace(
        name=scaling_text(factors),
        figures=usual.figures.scaled(**factors),
        tie=TIE if len(factors) == 1 else TIE_OF_SEVERAL,
    )


def _unsaturated(usual: Scenario) -> Iterator[Scenario]:
    """With its latency doubled, memory is often the limit in any order. That hides one which waits for it sooner."""
    figures = usual.figures.scaled(latency=2, bandwidth=2)._replace(bytes_in_flight=2 * usual.figures.bytes_in_flight)
    yield usual._replace(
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
