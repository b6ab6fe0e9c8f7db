"""Says whether a rewrite is faster on the whole CU, and stays so when what the model assumes is wrong."""

import math
from functools import cache
from typing import NamedTuple

from msgspec import structs

from optsched.core.final import NOISE
from optsched.final.adapter import cu_figures
from optsched.final.compiled_loop import CompiledLoop, Route, at_least, route_of
from optsched.machine import Machine, load_machine
from optsched.program.assembly.steps import recosted
from optsched.timing.cu.floors import floors_of
from optsched.timing.cu.setup import Figures, Waves
from optsched.timing.cu.simulator import cycles_of

# Where a resource is saturated, no order is faster. This much is a tie.
TIE = 0.005
OTHER_STAGGERS = (0.4, 1.7)
NEAREST_MEASURED = "gfx942"
SCALINGS: dict[str, dict[str, float]] = {
    "memory's latency doubled": {"latency": 2},
    "memory's latency halved": {"latency": 0.5},
    "bank conflicts doubled": {"conflicts": 2},
    "bank conflicts halved": {"conflicts": 0.5},
    "the queues halved": {"queues": 0.5},
    "the queues doubled": {"queues": 2},
    "memory's bandwidth halved": {"bandwidth": 0.5},
    "memory's bandwidth doubled": {"bandwidth": 2},
    "latency, queues and conflicts doubled": {"latency": 2, "queues": 2, "conflicts": 2},
    "latency, queues and conflicts halved": {"latency": 0.5, "queues": 0.5, "conflicts": 0.5},
    "latency and conflicts doubled, and the queues halved": {"latency": 2, "queues": 0.5, "conflicts": 2},
}


class Scenario(NamedTuple):
    name: str
    machine: Machine
    figures: Figures
    waves: Waves


class Verdict(NamedTuple):
    """Gains are the logarithm of the speed-up, so that they average."""

    gain: float  # on the model's own figures, over several ways for the workgroups to fall into step
    merit: float  # over those and the other scenarios, which count for half
    least: float  # in any scenario
    least_in: str

    @property
    def is_win(self) -> bool:
        return self.gain >= NOISE and self.least >= -TIE


class Judge:
    """Compares other orders of a loop's commonest route with the written one."""

    def __init__(self, compiled: CompiledLoop) -> None:
        self._compiled = compiled
        machine, figures, waves = compiled.machine, compiled.figures, compiled.waves
        staggers = [waves.stagger, *OTHER_STAGGERS * (compiled.is_loop and waves.total > waves.in_workgroup)]
        self._usual = [Scenario("the model's figures", machine, figures, waves._replace(stagger=x)) for x in staggers]
        self._others = [Scenario(name, machine, figures.scaled(**by), waves) for name, by in SCALINGS.items()]
        if (measured := measured_machine(machine)) is not machine:
            self._others.append(Scenario("measured latencies", measured, cu_figures(measured.tables), waves))
        self._written = cache(lambda scenario: self._cycles(compiled.routes[0], scenario))
        self.work = 0  # runs of the simulator

    def verdict(self, route: Route, to_beat: float = -math.inf) -> Verdict | None:
        """None as soon as it is plain that the route has no more merit than `to_beat`."""
        usual = [self._gain(route, each) for each in self._usual]
        gain = sum(usual) / len(usual)
        if gain < to_beat - 3 * NOISE:
            return None
        gains = {self._usual[0].name: min(usual)}
        for scenario in self._others:
            gains[scenario.name] = self._gain(route, scenario)
        others = [gains[each.name] for each in self._others]
        least_in = min(gains, key=gains.__getitem__)
        return Verdict(min(gain, usual[0]), (gain + sum(others) / len(others)) / 2, gains[least_in], least_in)

    def _gain(self, route: Route, scenario: Scenario) -> float:
        return math.log(self._written(scenario) / self._cycles(route, scenario))

    def _cycles(self, route: Route, scenario: Scenario) -> float:
        _, machine, figures, waves = scenario
        if machine is not self._compiled.machine:
            steps = [recosted(each, machine) for each in route.body.steps]
            route = route_of(structs.replace(route.body, steps=steps), machine)
        self.work += 1
        floors = floors_of(route.operations, figures, waves, loop=route.body.loop)
        return at_least(cycles_of(route.program, figures, waves), floors)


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
