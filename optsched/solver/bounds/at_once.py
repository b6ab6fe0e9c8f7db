"""A bound on cycles that takes no search."""

from bisect import bisect_left

from optsched.core.region import Region
from optsched.solver.bounds.distances import MAX_SIZE, Distances
from optsched.solver.bounds.paths import along_paths
from optsched.solver.bounds.recurrences import within_period
from optsched.solver.bounds.resource_bound import longest_block
from optsched.solver.clock import Clock
from optsched.solver.options import SolveOptions
from optsched.solver.problem.problem import carried_of, problem_of


def bound_at_once(region: Region, at_most: int) -> int:
    """From the dependences, the work between them and a loop's recurrences. Limits and queues are left out."""
    problem, carried = problem_of(region, {}), carried_of(region)
    if region.size > MAX_SIZE:
        known = along_paths(problem)
        return longest_block(problem, known.head, known.tail).cycles
    distances = Distances(problem, Clock(SolveOptions()))
    if carried is None or within_period(distances, carried, distances.bound):
        return distances.bound
    periods = range(distances.bound + 1, at_most)
    return periods.start + bisect_left(periods, True, key=lambda each: bool(within_period(distances, carried, each)))
