"""Small regions solved by brute force, and the solver's exact search with each of its rules on or off."""

from dataclasses import replace
from functools import cache

import numpy as np
from support import brute_force
from support.random_regions import random_region, twinned_region

from optsched.solver.bounds import relaxations
from optsched.solver.clock import Clock
from optsched.solver.options import SolveOptions
from optsched.solver.problem.resources import Cliques
from optsched.solver.search.beam import Stage
from optsched.solver.search.dominance import no_dominance
from optsched.solver.search.states import NEVER
from optsched.solver.search.symmetry import break_symmetry

CLOCK = Clock(SolveOptions())
RULES = ("cliques", "distances", "fillers", "trades", "states", "symmetry", "implied edges")


@cache
def solved(holes=False):
    """Regions with their fewest cycles; NEVER where no order fits."""
    regions = [random_region(seed, 4 + seed % 4, holes=holes) for seed in range(150)]
    regions += [twinned_region(seed, *((2, 3), (3, 2))[seed % 2], holes=holes) for seed in range(100)]
    return [(region, NEVER if (best := brute_force.fewest_cycles(region)) is None else best) for region in regions]


def feasible():
    return [(region, best) for region, best in solved(False) + solved(True) if best < NEVER]


def search(problem, rules=RULES, backward=False, width=20_000, target=NEVER):
    if "cliques" not in rules:
        problem = replace(problem, cliques=Cliques(*np.zeros((3, len(problem.gap), 0), np.int64)))
    if "implied edges" in rules:
        problem = relaxations.simplified(problem)
    if "symmetry" in rules:
        problem = break_symmetry(problem, CLOCK)
    stage = Stage(problem, CLOCK, all_pairs="distances" in rules)
    beam = stage.backward if backward else stage.forward
    dominance = beam.space.dominance._replace(between_states="states" in rules)
    if "fillers" not in rules:
        dominance = dominance._replace(slips_in=np.full_like(dominance.slips_in, NEVER))
    if "trades" not in rules:
        dominance = dominance._replace(better=no_dominance(problem).better)
    beam.space = beam.space._replace(dominance=dominance)
    return stage.search(target, width, backward)
