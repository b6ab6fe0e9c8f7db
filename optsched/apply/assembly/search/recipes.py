"""What one round of annealing aims at. The estimate cannot know how the waves fall into step, so rounds differ."""

from typing import NamedTuple

from optsched.apply.assembly.search.annealing import Plan
from optsched.apply.assembly.search.costs import Setting
from optsched.final.compiled_loop import CompiledLoop


class Recipe(NamedTuple):
    crowded: float = 0  # the weight of the scenarios in which two waves use the SIMD at the same moment
    packed: float = 0  # the cycles that a packed instruction waits for other waves' MFMAs
    plan: Plan = Plan()
    cold: float = 0.03  # the temperature to end at


def first_recipes(compiled: CompiledLoop) -> list[Recipe]:
    if compiled.waves.on_busiest_simd == 1:
        return [Recipe()]
    return [Recipe(0.5, 4), Recipe(0.5, 0), Recipe(0, 4), Recipe(1, 1), Recipe(0, 0)]


def settings_of(compiled: CompiledLoop, recipe: Recipe) -> list[Setting]:
    machine, figures = compiled.machine, compiled.figures

    def scenarios(weight: float, crowd: int) -> list[Setting]:
        usual = Setting(weight * 0.15, machine, figures, crowd, packed=recipe.packed)
        return [
            usual._replace(weight=weight * 0.55),
            usual._replace(figures=figures.scaled(latency=2), lds_latency=1.5),
            usual._replace(figures=figures.scaled(conflicts=2, queues=0.5)),
            usual._replace(figures=figures.scaled(latency=0.5, bandwidth=2)),
        ]

    if compiled.waves.on_busiest_simd == 1 or compiled.waves.ping_pong:
        return scenarios(1, 1)
    return scenarios(1 - recipe.crowded, 1) + scenarios(recipe.crowded / 2, 2)
