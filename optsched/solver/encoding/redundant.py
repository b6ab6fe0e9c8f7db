"""What the search's analysis knows, as constraints that remove no schedule but shorten CP-SAT's proofs."""

from collections.abc import Sequence

from ortools.sat.python.cp_model import IntVar

from optsched.solver.encoding.families import keep_dependences
from optsched.solver.encoding.variables import Variables
from optsched.solver.problem.problem import Problem


def add_redundant(m: Variables, problem: Problem, instructions: Sequence[int | None]) -> None:
    """`instructions` gives the model's index for each of the problem's, or None for one that the model lacks."""
    start = {place: m.start[i] for place, i in enumerate(instructions) if i is not None}
    m.drop(keep_dependences.__name__)  # the distances imply them
    _add_distances(m, problem, start)
    _add_cliques(m, problem, start)


def _add_distances(m: Variables, problem: Problem, start: dict[int, IntVar]) -> None:
    """The least time before each instruction, after it, and between two, counting the work that must lie there."""
    head, tail = problem.head.tolist(), problem.tail.tolist()
    for i, at in start.items():
        m.cp.add(at >= head[i])
        m.cp.add(at + tail[i] <= m.cycles)
    for before, after, distance in problem.edges.tolist():
        if before in start and after in start:
            m.cp.add(start[after] >= start[before] + distance)


def _add_cliques(m: Variables, problem: Problem, start: dict[int, IntVar]) -> None:
    """Sets of instructions that take turns, whether the port, a unit or a window makes them."""
    for work, first, end in zip(*(table[problem.kind].T.tolist() for table in problem.cliques), strict=True):
        solid = [i for i in start if 0 < work[i] == end[i] - first[i]]
        m.cp.add_no_overlap(m.interval(start[i] + first[i], work[i]) for i in solid)
