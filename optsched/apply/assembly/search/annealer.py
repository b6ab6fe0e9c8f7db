"""The search as Python sees it: states to start from, to anneal, and to read an order and its registers out of."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache
from typing import NamedTuple

import numpy as np

from optsched.apply.assembly.graph import Graph
from optsched.apply.assembly.search.allocation import Assignment, assignment_of, undo_needless_renames
from optsched.apply.assembly.search.annealing import anneal
from optsched.apply.assembly.search.costs import Costs, WeightedScenario, costs_of
from optsched.apply.assembly.search.estimate import Track, track_of
from optsched.apply.assembly.search.state import Plan, Scratch, Search, scratch_of
from optsched.apply.assembly.search.tables import NONE, RegisterCounts, moves_of, registers_of, timed_of
from optsched.core.code import Allocation, Code, CodeBlock, Line, Way
from optsched.final.adapter import cu_figures
from optsched.final.code import bodies_of
from optsched.machine import load_machine
from optsched.timing.cu import simulator
from optsched.timing.jit import announced

NOTICE = "Compiling the search for assembly on this machine. This happens once, and takes about 20 seconds."
STAGES = 32  # of falling temperature


class State(NamedTuple):
    track: Track
    assignment: Assignment
    scratch: Scratch


class Arrangement(NamedTuple):
    order: list[int]  # of the nodes
    joined: set[int]  # the first of each two halves that run as one packed instruction
    shifts: list[int]  # what is added to the registers of each group


class Annealer:
    def __init__(self, graph: Graph, allowed: RegisterCounts, named: RegisterCounts) -> None:
        self._registers = registers_of(graph.values.spans(), graph.values.groups(), allowed, named)
        self._timed, self._examples = timed_of(graph)
        self._moves = moves_of(graph, self._registers)
        self._firsts = np.flatnonzero(self._moves.nodes["packed"] != NONE)

    def costs(self, scenarios: Sequence[WeightedScenario], simds: float) -> Costs:
        return costs_of(self._examples, scenarios, simds)

    def start(self, *, split: bool) -> State:
        """The written order, with its packed instructions whole or split."""
        track, assignment = track_of(self._timed), assignment_of(self._registers, self._timed.size)
        if not split:
            track.acts_as[self._firsts] = self._moves.nodes["packed"][self._firsts]
            track.acts_as[self._firsts + 1] = len(self._timed.rows) - 1
        return State(track, assignment, scratch_of(self._registers, assignment))

    def annealed(
        self, start: State, costs: Costs, plan: Plan, cold: float, work: int, seed: int, hurry: Callable[[], float]
    ) -> State:
        """From the plan's temperature down to `cold`. `hurry` gives the share of the time for it that has gone."""
        state, done = deepcopy(start), 0
        search = Search(self._timed, costs, self._moves, self._registers, *state)
        while (progress := max(done / work, hurry())) < 1:
            temperature = plan.temperature * (cold / plan.temperature) ** progress
            done += anneal(search, plan._replace(temperature=temperature), work // STAGES + 1, (seed + done) % 2**32)
        return state

    def arrangement(self, state: State) -> Arrangement:
        assignment = deepcopy(state.assignment)
        undo_needless_renames(self._registers, assignment)
        joined = self._firsts[state.track.acts_as[self._firsts] != self._firsts]
        return Arrangement(
            state.track.order[: self._timed.size].tolist(), {*joined.tolist()}, assignment.shift.tolist()
        )


def warm_up(announce: Callable[[str], None] | None = None) -> None:
    """Load the compiled search and the simulator, compiling them on a first run, of which `announce` is told."""
    simulator.warm_up(announce)
    with announced(announce, NOTICE):
        _search_nothing()


@cache
def _search_nothing() -> None:
    machine = load_machine("gfx942")
    block = CodeBlock("", (Line(1, "v_mov_b32 v0, v1"),))
    code = Code(allocation=Allocation(2, 0, 0, 2, 0, 0), ways=(Way((0,)),), blocks=(block,))
    [body] = bodies_of(code, machine, "", loop=False)
    annealer = Annealer(Graph(body, code, machine, frozenset()), RegisterCounts(2, 0), RegisterCounts(2, 0))
    costs = annealer.costs([WeightedScenario(1, machine, cu_figures(machine.tables))], 1)
    annealer.arrangement(annealer.annealed(annealer.start(split=False), costs, Plan(), 0.5, 1, 0, lambda: 0))
