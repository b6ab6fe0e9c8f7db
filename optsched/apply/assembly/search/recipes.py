"""What one round of annealing aims at. The estimate cannot know how the waves fall into step, so rounds differ."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

from optsched.apply.assembly.scenarios import measured_machine
from optsched.apply.assembly.search.costs import WeightedScenario
from optsched.apply.assembly.search.state import Plan
from optsched.apply.assembly.stress_test import Gains
from optsched.final.adapter import cu_figures
from optsched.final.compiled_loop import CompiledLoop

LEAST_URGENCY, MOST_URGENCY = 0.05, 0.3
HURRYING, EASING = 1.4, 0.8  # multiply it
DISTANT = 4  # times memory's latency; in that scenario, loads go early and their results are used late


class Recipe(NamedTuple):
    crowded: float = 0  # the weight of the scenarios in which two waves use the SIMD at the same moment
    packed: float = 0  # the cycles that a packed instruction waits for other waves' MFMAs
    plan: Plan = Plan()
    cold: float = 0.03  # the temperature to end at


def first_recipes(compiled: CompiledLoop, *, has_packed: bool) -> list[Recipe]:
    if compiled.waves.on_busiest_simd == 1:
        return [Recipe()]
    recipes = [Recipe(0.5, 4), Recipe(0.5, 0), Recipe(0, 4), Recipe(1, 1), Recipe(0, 0)]
    is_crowded = not compiled.waves.ping_pong
    return list(dict.fromkeys(Recipe(each.crowded * is_crowded, each.packed * has_packed) for each in recipes))


def variations() -> Iterator[Plan]:
    """For rounds that start from an earlier one's order."""
    return cycle([Plan(), Plan(temperature=0.3), Plan(temperature=2.5), Plan(temperature=0.5, local=0.05)])


def after(recipe: Recipe, gains: Gains, plan: Plan, failures: int) -> Recipe:
    """For a round from an earlier one's order, from which so many rounds have started before.

    An order that gains but loses in some scenario has nearly always let memory go idle there. The estimate sees
    little of that, so its global accesses are hurried, and more so each time.
    """
    urgency = recipe.plan.urgency
    if gains.is_win or gains.nominal <= 0:
        return recipe._replace(plan=plan._replace(urgency=urgency * EASING))
    return recipe._replace(
        plan=Plan(urgency=min(max(HURRYING * urgency, LEAST_URGENCY) * HURRYING**failures, MOST_URGENCY))
    )


def weighted_scenarios(compiled: CompiledLoop, recipe: Recipe) -> list[WeightedScenario]:
    """Four for each crowd."""
    machine, figures = compiled.machine, compiled.figures

    real = measured_machine(machine)
    real_figures = cu_figures(real.tables)
    distant = real_figures.scaled(latency=DISTANT, bandwidth=2)
    distant = distant._replace(bytes_in_flight=DISTANT * distant.bytes_in_flight)
    alone = [
        WeightedScenario(0.55, machine, figures),
        WeightedScenario(0.15, real, distant, lds_latency=1.5),
        WeightedScenario(0.15, real, real_figures.scaled(conflicts=2, queues=0.5)),
        WeightedScenario(0.15, machine, figures.scaled(latency=0.5, bandwidth=2)),
    ]
    # In a crowd, an iteration takes twice as long.
    shares = {1: 1 - recipe.crowded, 2: recipe.crowded / 2} if recipe.crowded else {1: 1.0}
    return [
        each._replace(weight=each.weight * share, crowd=crowd, packed=recipe.packed)
        for crowd, share in shares.items()
        for each in alone
    ]
