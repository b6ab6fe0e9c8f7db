"""Has every hot loop compiled before a clock starts."""

import threading
from collections.abc import Callable
from functools import cache

import numpy as np

from optsched.core.region import Edge, Instruction, Region, Timing, Value
from optsched.solver.bounds import relaxations
from optsched.solver.bounds.distances import precedence
from optsched.solver.bounds.forced_order import forced_edges
from optsched.solver.bounds.milestones import order_within
from optsched.solver.bounds.min_cut import Cuts
from optsched.solver.bounds.paths import along_paths
from optsched.solver.bounds.unions import least_union
from optsched.solver.clock import Clock
from optsched.solver.options import SolveOptions
from optsched.solver.problem.problem import problem_of
from optsched.solver.search.annealing import Plan, shorten
from optsched.solver.search.beam import Stage
from optsched.solver.search.symmetry import break_symmetry
from optsched.solver.timer import Timer
from optsched.timing.jit import announced

NOTICE = "Compiling the solver for this machine. This happens once, and takes about 30 seconds."
_lock = threading.Lock()


def warm_up(announce: Callable[[str], None] | None = None) -> None:
    """Load the compiled loops, compiling them on a first run, of which `announce` is told."""
    with _lock, announced(announce, NOTICE):
        _call_each_kernel()


@cache
def _call_each_kernel() -> None:
    region = Region(
        name="",
        opcodes={"op": Timing("valu", 1, 1)},
        values=(Value("", "vgpr", 1),),
        instructions=(Instruction("op", defs=(0,)), Instruction("op", uses=(0,)), Instruction("op", uses=(0,))),
        edges=(Edge(0, 1, "data", 1), Edge(0, 2, "data", 1)),
    )
    problem, clock = problem_of(region, {"vector": 1}), Clock(SolveOptions())
    stage = Stage(break_symmetry(relaxations.simplified(along_paths(problem)), clock), clock)
    stage.search(9, 1, False)
    shorten(problem, None, np.arange(3), Plan(1, 1, 1), 0, clock)
    cuts = Cuts(problem, 0, clock)
    cuts.held_at(np.arange(3))
    cuts.least(np.zeros(3, np.bool_), np.zeros(3, np.bool_))
    forced_edges(problem, np.arange(3), np.arange(3), 0, clock)
    least_union(np.ones((1, 1), np.bool_))
    order_within(cuts, precedence(problem), np.arange(3), 1, 1, backward=False)
    Timer(problem).time(np.arange(3))
    problem.registers.held(np.arange(3))
