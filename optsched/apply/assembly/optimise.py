"""The best reordering of one compiled loop. `apply` writes it, and `gap` reports it."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from optsched.apply.assembly.candidate import Candidate, candidate_of
from optsched.apply.assembly.counts import ACCUM_ALIGNMENT
from optsched.apply.assembly.graph import Graph
from optsched.apply.assembly.judge import TIE, Judge, Verdict
from optsched.apply.assembly.options import SearchOptions
from optsched.apply.assembly.search.annealer import Annealer, State
from optsched.apply.assembly.search.recipes import Recipe, first_recipes, settings_of
from optsched.apply.assembly.search.tables import Room
from optsched.core.code import SIMDS
from optsched.core.final import NOISE
from optsched.final.compiled_loop import CompiledLoop
from optsched.machine.occupancy import limit_keeping
from optsched.program.assembly.liveness import FILE
from optsched.program.assembly.padding import Padder

# Work is counted in instructions timed by the estimate. A second of the limit buys what a slow core does in one.
WORK_IN_A_SECOND = 16e6
FIRST_ROUND = 12_000  # for each node
JUDGING = 250_000  # one run of the simulator
PADDING = 2_500  # for each node of a candidate
LEAST_ROUNDS = 6
PATIENCE = 6


class Found(NamedTuple):
    candidate: Candidate
    verdict: Verdict


class Outcome(NamedTuple):
    wins: list[Found]  # best first
    reason: str = ""  # why there is none
    padder: Padder | None = None
    interrupted: bool = False


def optimise(compiled: CompiledLoop, options: SearchOptions) -> Outcome:
    """Searches the orders of the commonest route. Ctrl-C ends the search with what it has."""
    if reason := _why_not(compiled):
        return Outcome([], reason)
    search, interrupted = _Search(compiled, options), False
    try:
        search.run()
    except KeyboardInterrupt:
        interrupted = True
    found = sorted((each.found for each in search.trials), key=lambda each: -each.verdict.merit)
    wins = [each for each in found if each.verdict.is_win]
    return Outcome(wins, "" if wins else _why_none(found), search.padder, interrupted)


def room_of(compiled: CompiledLoop, max_vector: int | None) -> Room:
    """The registers with which as many waves run. It is the same for all the loops of a kernel."""
    code, used = compiled.code, compiled.code.allocation
    keeping = limit_keeping(compiled.machine.tables, used.vector, code.launch, used.scalar)
    budget = min(code.most_registers, keeping, keeping if max_vector is None else max_vector)
    vgprs = max(used.vgprs, min(FILE, (budget - used.agprs) // ACCUM_ALIGNMENT * ACCUM_ALIGNMENT))
    return Room(vgprs, max(used.agprs, min(FILE, budget - math.ceil(vgprs / ACCUM_ALIGNMENT) * ACCUM_ALIGNMENT)))


def _why_not(compiled: CompiledLoop) -> str:
    if not compiled.waves.total:
        return f"the kernel cannot launch: {compiled.occupancy.limit}"
    for step in compiled.routes[0].body.steps:
        if not step.instruction.traits.isdisjoint(("opaque", "added")):
            return f"what `{step.statement.text}` (line {step.statement.line}) touches is not known"
    return ""


def _why_none(found: list[Found]) -> str:
    faster = next((each.verdict for each in found if each.verdict.gain >= NOISE), None)
    if faster is None:
        return "no order that was found is faster, beyond the model's noise"
    gain, loss = math.expm1(faster.gain), -math.expm1(faster.least)
    return f"the best order found gains {gain:.1%}, but loses {loss:.1%} with {faster.least_in}"


class _Trial(NamedTuple):
    recipe: Recipe
    state: State
    found: Found

    @property
    def promise(self) -> float:
        verdict = self.found.verdict
        return verdict.merit + 2 * min(verdict.least + TIE, 0)


class _Search:
    """Rounds of annealing on a quick estimate, each judged on the simulator, which so chooses where the next starts."""

    def __init__(self, compiled: CompiledLoop, options: SearchOptions) -> None:
        self._compiled, self._options = compiled, options
        self._deadline = math.inf if options.deterministic else time.monotonic() + options.time_limit
        self._budget, self._annealed = options.time_limit * WORK_IN_A_SECOND, 0
        body, used = compiled.routes[0].body, compiled.code.allocation
        self._graph = Graph(body, compiled.code, compiled.machine, options.lifted)
        self._annealer = Annealer(self._graph, room_of(compiled, options.max_vector), Room(used.vgprs, used.agprs))
        self._judge = Judge(compiled)
        self.padder = Padder(body, compiled.machine)
        self.trials: list[_Trial] = []

    def run(self) -> None:
        size = len(self._graph.nodes)
        work = min(FIRST_ROUND * size, self._budget / LEAST_ROUNDS)
        for recipe in first_recipes(self._compiled):
            if self._left > 0:
                self._try(recipe, self._annealer.start(split=recipe.packed > 0), work)
        stale = 0
        while self._left > 0 and stale < PATIENCE and self.trials:
            best = max(self.trials, key=lambda each: each.promise)
            self._try(best.recipe, best.state, min(2 * work, self._left))
            stale = 0 if max(each.promise for each in self.trials) > best.promise + TIE / 2 else stale + 1

    @property
    def _left(self) -> float:
        """Work."""
        spent = self._annealed + self._judge.work * JUDGING
        return min(self._budget - spent, (self._deadline - time.monotonic()) * WORK_IN_A_SECOND)

    def _try(self, recipe: Recipe, start: State, work: float) -> None:
        compiled = self._compiled
        costs = self._annealer.costs(settings_of(compiled, recipe), min(SIMDS, compiled.waves.total))
        seed = self._options.seed + self._annealed
        state = self._annealer.annealed(start, costs, recipe.plan, recipe.cold, int(work) + 1, seed, self._hurry())
        self._annealed += int(work) + PADDING * len(self._graph.nodes)
        arrangement = self._annealer.arrangement(state)
        candidate = candidate_of(self._graph, arrangement, self.padder, compiled.machine, compiled.routes[0].share)
        to_beat = max((each.promise for each in self.trials), default=-math.inf)
        if verdict := self._judge.verdict(candidate.route, to_beat):
            self.trials.append(_Trial(recipe, state, Found(candidate, verdict)))

    def _hurry(self) -> Callable[[], float]:
        """The share of the time left that has gone since this call."""
        began = time.monotonic()
        return lambda: (time.monotonic() - began) / max(self._deadline - began, 1e-9)
