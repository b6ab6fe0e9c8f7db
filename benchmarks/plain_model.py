"""The baseline: `optsched.Model` with the search's help turned off."""

from typing import NamedTuple

from optsched.core.region import Region
from optsched.core.schedule import Objective, Schedule, Solution
from optsched.solver.model import engine
from optsched.solver.options import SolveOptions


class Answer(NamedTuple):
    schedule: Schedule
    bound: int


def answer_of(region: Region, found: Solution) -> Answer:
    if found.order is None or found.issue is None or found.cycles is None or found.lower_bound is None:
        raise AssertionError(f"{region.name} is {found.status}, though its start is legal")
    return Answer(Schedule(found.order, found.issue, found.cycles), found.lower_bound)


def solve(region: Region, objective: Objective, options: SolveOptions, start: Schedule) -> Answer:
    """`start` fits the limits. It is the hint, and caps the objective."""
    return answer_of(
        region, engine.solve(region.replace(orders={}), objective, options, starts=[start.order], plain=True)
    )
