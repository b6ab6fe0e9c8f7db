"""The best reordering of one compiled loop. `apply` writes it, and `gap` reports it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from optsched.apply.assembly.candidate import Candidate, candidate_of
from optsched.apply.assembly.counts import accum_offset
from optsched.apply.assembly.graph import Graph
from optsched.apply.assembly.options import SearchOptions
from optsched.apply.assembly.search.annealer import Annealer, State, warm_up
from optsched.apply.assembly.search.recipes import Recipe, after, first_recipes, variations, weighted_scenarios
from optsched.apply.assembly.search.tables import RegisterCounts
from optsched.apply.assembly.stress_test import Gains, StressTest
from optsched.core.code import SIMDS
from optsched.core.final import NOISE
from optsched.core.pressure import AGPR_ALIGNMENT
from optsched.final.compiled_loop import CompiledLoop, at_least
from optsched.machine.occupancy import limit_keeping
from optsched.program.assembly.liveness import FILE
from optsched.program.assembly.padding import Padder

# Work is counted in instructions timed by the estimate. A second of the limit buys what a slow core does in one.
WORK_IN_A_SECOND = 16e6
SIMULATING = 2.5  # for each instruction that the simulator issues
PADDING = 2_500  # for each node of a candidate
ALLOCATING = 0.8  # for each pair of instructions; it matters only in blocks of many thousands
FIRST_ROUND = 10_000  # for each node
GROWTH = 2  # a later round does so many times as much
LATER_ROUNDS = 4  # first rounds are cut short to leave the work of so many more
PATIENCE = 4  # rounds in a row that gain less than the next figure; twice as many while nothing wins
WORTH_GOING_ON = 0.003
FAILURE_COST, FADING = 0.007, 0.85  # what each round from a trial takes from its promise: from a win, and from another
TOO_SHORT = "the time limit is too short for its size"


class Found(NamedTuple):
    candidate: Candidate
    gains: Gains


class Outcome(NamedTuple):
    wins: list[Found]  # best first
    reason: str = ""  # why there is none
    padder: Padder | None = None
    interrupted: bool = False


def optimise(compiled: CompiledLoop, options: SearchOptions) -> Outcome:
    """Searches the orders of the commonest route. Ctrl-C ends the search with what it has."""
    if reason := why_not_searched(compiled):
        return Outcome([], reason)
    written, floors = at_least(compiled.runs[0].cycles, compiled.floors[0]), compiled.floors_of_any_rewrite[0]
    resource, floor = max((each for table in floors for each in table.items()), key=lambda x: x[1], default=("", 0))
    most_gain = math.log(written / floor) if floor else math.inf
    if most_gain < NOISE:
        return Outcome([], f"it already runs at the limit that {resource} sets")
    if ALLOCATING * len(compiled.routes[0].operations) ** 2 > options.time_limit * WORK_IN_A_SECOND:
        return Outcome([], TOO_SHORT)
    warm_up()
    search, interrupted = _Search(compiled, options), False
    try:
        search.run(most_gain)
    except KeyboardInterrupt:
        interrupted = True
    wins = [Found(each.candidate, each.gains) for each in search.wins()]
    reason = "" if wins else _why_none([each.gains for each in search.trials])
    return Outcome(wins, reason, search.padder, interrupted)


def allowed_registers(compiled: CompiledLoop, max_vector: int | None) -> RegisterCounts:
    """The registers with which as many waves run. It is the same for all the loops of a kernel."""
    code, used = compiled.code, compiled.code.allocation
    keeping = limit_keeping(compiled.machine.tables, used.vector, code.launch, used.scalar)
    budget = min(code.most_registers, keeping, keeping if max_vector is None else max_vector)
    vgprs = max(used.vgprs, code.given_vgprs, min(FILE, (budget - used.agprs) // AGPR_ALIGNMENT * AGPR_ALIGNMENT))
    return RegisterCounts(vgprs, max(used.agprs, min(FILE, budget - accum_offset(vgprs))))


def why_not_searched(compiled: CompiledLoop) -> str:
    """Empty if it can be."""
    if not compiled.waves.total:
        return f"the kernel cannot launch: {compiled.occupancy.limit}"
    if not compiled.machine.isa.padding_is_complete:
        return f"code for {compiled.machine.target} can be timed, but not rewritten"
    if compiled.code.meets_caller:
        return "a called function starts or returns here, and its waits are for its caller too"
    for step in compiled.routes[0].body.steps:
        if not step.instruction.traits.isdisjoint(("opaque", "added")):
            return f"what `{step.statement.text}` (line {step.statement.line}) touches is not known"
    return ""


def _why_none(results: list[Gains]) -> str:
    if not results:
        return TOO_SHORT
    faster = max((each for each in results if each.nominal >= NOISE), key=lambda each: each.merit, default=None)
    if faster is None:
        return "no order that was found is faster, beyond the model's noise"
    return f"the best order found gains {math.expm1(faster.nominal):.1%}, but {faster.loss}"


@dataclass(eq=False)
class _Trial:
    recipe: Recipe
    state: State
    candidate: Candidate
    gains: Gains
    failures: int = 0  # rounds from it that came to nothing better

    @property
    def promise(self) -> float:
        """As a start for another round."""
        gains = self.gains
        if gains.is_win:
            return gains.merit - self.failures * FAILURE_COST
        return (gains.merit + min(gains.least, 0)) * FADING**self.failures


class _Search:
    """Rounds of annealing on a quick estimate, each judged on the simulator, which so chooses where the next starts."""

    def __init__(self, compiled: CompiledLoop, options: SearchOptions) -> None:
        self._compiled, self._options = compiled, options
        self._deadline = math.inf if options.deterministic else time.monotonic() + options.time_limit
        body, used = compiled.routes[0].body, compiled.code.allocation
        self._graph = Graph(body, compiled.code, compiled.machine, options.lifted)
        self._annealer = Annealer(
            self._graph, allowed_registers(compiled, options.max_vector), RegisterCounts(used.vgprs, used.agprs)
        )
        self._stress_test = StressTest(compiled)
        self._budget, self._annealed = options.time_limit * WORK_IN_A_SECOND, 0
        self._reserve = min(self._stress_test.work_to_confirm * SIMULATING, self._budget / 3)
        self.padder = Padder(self._graph.body, compiled.machine)
        self.trials: list[_Trial] = []

    def run(self, most_gain: float) -> None:
        nodes = self._graph.nodes
        recipes = first_recipes(self._compiled, has_packed=any(each.packed for each in nodes))
        work = min(FIRST_ROUND * len(nodes), self._budget / (len(recipes) + LATER_ROUNDS))
        for recipe in recipes:
            if self._left > 0 and not self._is_done(most_gain):
                self._try(recipe, self._annealer.start(split=recipe.packed > 0), work)
        self.wins()  # so that later rounds know where these lose
        stale = 0
        for plan in variations():
            if (
                self._left <= 0
                or stale >= PATIENCE * (1 if self._best else 2)
                or not self.trials
                or self._is_done(most_gain)
            ):
                break
            merit, start = self._best_merit, max(self.trials, key=lambda each: each.promise)
            recipe = after(start.recipe, start.gains, plan, start.failures)
            start.failures += 1
            self._try(recipe, start.state, min(GROWTH * work, self._left))
            if recipe.plan.urgency:  # it is made for a scenario that may not be among those of the screening
                self.wins()
            stale = 0 if self._best_merit > merit + WORTH_GOING_ON else stale + 1

    def wins(self) -> list[_Trial]:
        """Those that have met every scenario, best first. The best that is left is made to meet them."""
        while (best := self._best) and not best.gains.is_confirmed:
            best.gains = self._stress_test.confirmed(best.candidate.route, best.gains)
        wins = (each for each in self.trials if each.gains.is_win and each.gains.is_confirmed)
        return sorted(wins, key=lambda each: -each.gains.merit)

    @property
    def _best(self) -> _Trial | None:
        wins = (each for each in self.trials if each.gains.is_win)
        return max(wins, key=lambda each: each.gains.merit, default=None)

    @property
    def _best_merit(self) -> float:
        return best.gains.merit if (best := self._best) else 0

    @property
    def _left(self) -> float:
        """Work, less that of confirming a last result."""
        spent = self._annealed + self._stress_test.work * SIMULATING
        return min(self._budget - spent, (self._deadline - time.monotonic()) * WORK_IN_A_SECOND) - self._reserve

    def _is_done(self, most_gain: float) -> bool:
        """Whether an order has reached the floor."""
        is_there = (best := self._best) and best.gains.nominal > most_gain - WORTH_GOING_ON
        return bool(is_there and best in self.wins())

    def _try(self, recipe: Recipe, start: State, work: float) -> None:
        compiled = self._compiled
        costs = self._annealer.costs(weighted_scenarios(compiled, recipe), min(SIMDS, compiled.waves.total))
        seed = self._options.seed + self._annealed
        state = self._annealer.annealed(start, costs, recipe.plan, recipe.cold, int(work) + 1, seed, self._hurry())
        self._annealed += int(work) + PADDING * len(self._graph.nodes)
        arrangement = self._annealer.arrangement(state)
        candidate = candidate_of(self._graph, arrangement, self.padder, compiled.machine, compiled.routes[0].share)
        to_beat = self._best_merit if self._best else -math.inf
        if gains := self._stress_test.screened(candidate.route, to_beat):
            self.trials.append(_Trial(recipe, state, candidate, gains))

    def _hurry(self) -> Callable[[], float]:
        """The share of the time left that has gone since this call."""
        began = time.monotonic()
        seconds = max(self._deadline - began - self._reserve / WORK_IN_A_SECOND, 1e-9)
        return lambda: (time.monotonic() - began) / seconds
