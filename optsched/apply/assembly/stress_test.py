"""Says whether a rewrite is faster on the whole CU, and stays so when what the model assumes is wrong."""

import math
from functools import cache
from typing import NamedTuple

from msgspec import structs

from optsched.apply.assembly.scenarios import Scenario, scenarios_of
from optsched.core.final import NOISE
from optsched.final.compiled_loop import CompiledLoop, Route, at_least, route_of
from optsched.program.assembly.steps import recosted
from optsched.timing.cu.floors import Floors, floors_of
from optsched.timing.cu.simulator import EFFORT, FEWEST_LAPS, cycles_of


class Gains(NamedTuple):
    """Those of one candidate. Each is the logarithm of a speed-up, so that they average."""

    nominal: float  # on the model's own figures
    merit: float  # the mean of that, over several ways for workgroups to fall into step, and of the screening's
    least: float  # in any scenario so far
    loss: str = ""  # the first that is more than a tie, in words
    is_confirmed: bool = False  # it has met every scenario

    @property
    def is_win(self) -> bool:
        return self.nominal >= NOISE and not self.loss

    def including(self, gain: float, scenario: Scenario) -> "Gains":
        loss = f"loses {-math.expm1(gain):.1%} with {scenario.name}" if gain < -scenario.tie else ""
        return self._replace(least=min(self.least, gain), loss=self.loss or loss)


class StressTest:
    """Compares other orders of a loop's commonest route with the written one."""

    def __init__(self, compiled: CompiledLoop) -> None:
        self._compiled = compiled
        self._usual, self._screening, self._rest = scenarios_of(compiled)
        self._lost_in: list[Scenario] = []  # those of the rest in which a candidate has lost
        self._written = cache(lambda scenario: self._cycles(compiled.routes[0], scenario))
        self._floors: dict[tuple[Scenario, int], Floors] = {}
        self._one_run = max(EFFORT, FEWEST_LAPS * len(compiled.routes[0].operations) * compiled.waves.total)
        self.work = 0  # instructions simulated

    @property
    def work_to_confirm(self) -> int:
        return 2 * len(self._rest) * self._one_run

    def screened(self, route: Route, to_beat: float = -math.inf) -> Gains | None:
        """None as soon as it is plain that the route has no more merit than `to_beat`."""
        if (gain := self._gain(route, self._usual[0])) < to_beat - 4 * NOISE:
            return None
        usual = [gain, *(self._gain(route, each) for each in self._usual[1:])]
        others = [self._gain(route, each) for each in self._screening]
        mean = sum(usual) / len(usual)
        gains = Gains(min(gain, mean), (mean + sum(others) / len(others)) / 2, gain)
        for each, scenario in zip(usual + others, self._usual + self._screening, strict=True):
            gains = gains.including(each, scenario)
        for scenario in self._lost_in:
            if gains.is_win:
                gains = gains.including(self._gain(route, scenario), scenario)
        return gains

    def confirmed(self, route: Route, gains: Gains) -> Gains:
        for scenario in self._rest:
            gains = gains.including(self._gain(route, scenario), scenario)
            if gains.loss:
                if scenario not in self._lost_in:
                    self._lost_in.append(scenario)
                break
        return gains._replace(is_confirmed=True)

    def _gain(self, route: Route, scenario: Scenario) -> float:
        return math.log(self._written(scenario) / self._cycles(route, scenario))

    def _cycles(self, route: Route, scenario: Scenario) -> float:
        machine, figures, waves = scenario.machine, scenario.figures, scenario.waves
        if machine is not self._compiled.machine:
            steps = [recosted(each, machine) for each in route.body.steps]
            route = route_of(structs.replace(route.body, steps=steps), machine)
        self.work += self._one_run
        # Two orders have other floors only if they split other numbers of packed instructions.
        if (key := (scenario, len(route.body.kept))) not in self._floors:
            self._floors[key] = floors_of(route.operations, figures, waves, loop=route.body.loop)
        return at_least(cycles_of(route.program, figures, waves), self._floors[key])
