"""A solve with the search's help.

The search solves what it can express of the user's constraints. That gives a bound, and a schedule that often meets the
rest too. If not, CP-SAT is asked for one length at a time, upward from the bound: the shorter the length, the tighter
each instruction's window, and the sooner it answers either way.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from random import Random

from optsched.core.schedule import Solution
from optsched.solver.encoding.cpsat import Answer, Effort
from optsched.solver.encoding.variables import DEFINITION, LONGEST
from optsched.solver.model.borrowing import Relaxed, Windows, can_borrow, relax
from optsched.solver.model.reading import users_constraints
from optsched.solver.model.trials import Help, Trials

FIRST_SECONDS = 1e-3  # for each instruction, in each trial of the first round
GROWTH = 1.6  # of that time, from round to round
FIRST_SEARCH_SHARE = 0.04  # of the time, before it is known whether the search alone can answer
SEARCH_SHARE = 0.6  # of the time that is left, while its schedules meet all the constraints
STRETCH = 40  # instructions that one repair may reorder freely


def solve(trials: Trials) -> None:
    if not can_borrow(trials.m):
        trials.solve_plainly()
    elif (relaxed := relax(trials.m, trials.demands)) is None:
        trials.best.refute("the constraints and the dependences put two instructions each before the other")
    elif trials.is_for_cycles:
        _Guided(trials, relaxed).lower_cycles()
    else:
        _Guided(trials, relaxed).lower_other()


class _Guided:
    def __init__(self, trials: Trials, relaxed: Relaxed) -> None:
        self._trials, self._relaxed = trials, relaxed
        self._m, self._best, self._clock, self._demands = trials.m, trials.best, trials.clock, trials.demands
        self._windows, self._random = Windows(relaxed, trials.clock), Random(trials.clock.options.seed)
        self._searched = Solution("unknown", None, 0, 0.0)  # the search's last answer for the relaxed region
        self._search_suffices = False  # whether that meets all the constraints
        self._hint: Sequence[int] | None = None
        every = list(range(self._m.region.size))
        self._recorded = [order for order in self._m.region.orders.values() if sorted(order) == every]

    # The fewest cycles

    def lower_cycles(self) -> None:
        trials = self._trials
        trials.prove_longer_than(self._demands.shortest - 1, "a constraint asks for so many cycles")
        self._search(trials.left * (FIRST_SEARCH_SHARE if users_constraints(self._m) else 1))
        if self._search_suffices and trials.is_open:
            self._search(trials.left * SEARCH_SHARE)
        seconds = FIRST_SECONDS * max(50, self._m.region.size)
        while trials.is_open:
            if self._demands.latest:
                self._climb(self._search_with_deadlines, seconds)
            self._climb(self._ask_hinted, seconds)
            self._descend(seconds)
            self._climb(self._ask_afresh, seconds)
            if self._searched.status != "optimal" and (self._searched.value or LONGEST) > self._best.bound:
                self._search(3 * seconds)
            if self._best.found is None:
                self._find_any(2 * seconds)
            self._repair(2 * seconds)
            seconds *= GROWTH

    def _search(self, seconds: float) -> None:
        if self._best.is_settled:
            return
        starts = [*self._recorded, *filter(None, [self._searched.order])]
        seconds, bound = min(seconds, self._trials.left), self._searched.lower_bound or 0
        self._searched = found = self._relaxed.solve("cycles", seconds, self._clock, starts, bound)
        if found.lower_bound is None:
            self._best.refute(found.reason)
            return
        self._search_suffices = self._offer(found)
        self._trials.prove_longer_than(found.lower_bound - 1, found.reason)

    def _offer(self, found: Solution) -> bool:
        self._hint = found.issue or self._hint
        return found.order is not None and self._best.offer(found.order, found.issue)

    def _climb(self, ask: Callable[[int, float], None], seconds: float) -> None:
        """Asks for lengths from the bound up, in growing steps, and bisects once one is met. Stops at one left open."""
        step = 0
        while self._trials.is_open:
            bound, best = self._best.bound, self._best.found
            length = min(bound + step, (bound + best.value - 1) // 2 if best else self._trials.longest)
            ask(length, seconds)
            if self._best.bound > length:
                step = 2 * step + 1 if step < 256 else 16 * step
            elif self._best.found is None or self._best.found.value > length:
                return

    def _ask(self, length: int, seconds: float, help: Help) -> Answer:
        effort = Effort(seconds, self._clock.options.workers, self._random.randrange(1 << 30))
        return self._trials.ask(length, effort, help)

    def _ask_hinted(self, length: int, seconds: float) -> None:
        self._ask(length, seconds, Help(self._hint, self._windows.tighten))

    def _ask_afresh(self, length: int, seconds: float) -> None:
        self._ask(length, seconds, Help(None, self._windows.tighten))

    def _search_with_deadlines(self, length: int, seconds: float) -> None:
        """A deadline is the least time from an instruction to the end, once the length is given."""
        rules = self._m.rules
        # A shorter schedule can be padded to that length, unless a window then closes on the next iteration.
        if rules.loop and any("10" in stages for timing in rules.timings for stages in timing.window.values()):
            length = self._best.bound
        if (relaxed := relax(self._m, self._demands, length)) is not None:
            starts = filter(None, [self._searched.order])
            found = relaxed.solve("cycles", min(seconds, self._trials.left), self._clock, starts, target=length)
            if found.lower_bound is None or found.lower_bound > length:
                self._trials.prove_longer_than(length, "no shorter schedule meets the deadlines")
            elif found.value is not None and found.value <= length:
                self._offer(found)

    def _descend(self, seconds: float) -> None:
        """Guesses that each class keeps the order that it has so far, and bisects for the least length that allows."""
        best = self._best
        order = best.found.schedule.order if best.found and self._random.random() < 0.5 else self._searched.order
        by_class = defaultdict(list)
        for i in order or range(self._m.region.size):
            by_class[self._m.region.timings[i].slot].append(i)
        help = self._keeping(*by_class.values())
        too_short, step, until = best.bound - 1, 1, self._trials.left - 3 * seconds
        while help and self._trials.is_open and self._trials.left > until:
            enough = best.found.value if best.found else self._trials.longest + 1
            length = min(too_short + step, (too_short + enough) // 2)
            if length <= too_short:
                return
            if self._ask(length, seconds, help).solver is None:
                too_short, step = length, step * 4

    def _find_any(self, seconds: float) -> None:
        """With time to spare, an order in hand may do as it is. Failing that, any order may."""
        length = min(self._trials.longest, 4 * self._best.bound + self._m.region.size)
        guesses = map(self._keeping, filter(None, [self._searched.order, *self._recorded]))
        for help in chain(guesses, [Help(None, self._windows.tighten)]):
            if help and self._trials.is_open and self._ask(length, seconds, help).solver is not None:
                return

    def _repair(self, seconds: float) -> None:
        """Looks for a shorter schedule than the best, with the order kept but for one stretch at a time."""
        best, until = self._best, self._trials.left - seconds
        while best.found and self._trials.is_open and self._trials.left > until:
            order, issue = best.found.schedule.order, best.found.schedule.issue
            first = self._random.randrange(-STRETCH // 2, len(order) - STRETCH // 2)
            loose = set(order[max(0, first) : first + STRETCH])
            help = self._keeping([i for i in order if i not in loose])
            if help:
                self._ask(best.found.value - 1, seconds / 2, help._replace(hint=issue))

    def _keeping(self, *orders: Sequence[int]) -> Help | None:
        """The guess that each of these keeps its order; None if they cannot."""
        issuing = set(self._m.issuing)
        pairs = {pair for order in orders for pair in pairwise(i for i in order if i in issuing)}
        guessed = relax(self._m, replace(self._demands, orders=self._demands.orders | pairs))
        return guessed and Help(self._hint, Windows(guessed, self._clock).tighten, is_guess=True)

    # Other objectives

    def lower_other(self) -> None:
        """CP-SAT optimises, given the search's bounds on cycles and on registers, and its schedules to start from."""
        m, trials, floors = self._m, self._trials, {}
        peak = m.peaks.get("vector")
        if peak is not None and trials.goal.weights.get(peak.index, 0) > 0:
            floors[peak.index] = self._search_registers()
        self._search(trials.left * (FIRST_SEARCH_SHARE if trials.is_for_registers else 1 - SEARCH_SHARE))
        floors[m.cycles.index] = self._searched.lower_bound or 0
        with m.part(DEFINITION):
            for index, least in floors.items():
                m.cp.add(m.cp.get_int_var_from_proto_index(index) >= least)
        self._best.prove(trials.goal.least_in(m.cp, floors), "each of its terms is as low as it can be by itself")
        if trials.is_for_registers and self._demands.longest < LONGEST:
            self._bisect_registers()
        trials.optimise(self._searched.value or 0, Help(self._hint, self._windows.tighten))

    def _search_registers(self) -> int:
        """A bound on them."""
        trials = self._trials
        is_all_asked = trials.is_for_registers and self._demands.longest == LONGEST
        seconds = trials.left * (0.9 if is_all_asked else FIRST_SEARCH_SHARE)
        found = self._relaxed.solve("registers", seconds, self._clock, self._recorded)
        self._offer(found)
        if trials.is_for_registers:
            self._best.prove(found.lower_bound, found.reason)
        return found.lower_bound or 0

    def _bisect_registers(self) -> None:
        """For the fewest registers within so many cycles, asks the search whether each count reaches that length."""
        best, longest, too_few = self._best, self._demands.longest, self._best.bound - 1
        until = self._trials.left * (1 - SEARCH_SHARE) / 2
        while self._trials.is_open and best.found and self._trials.left > until and too_few < best.found.value - 1:
            count = (too_few + best.found.value) // 2
            limits = self._relaxed.region.limits | {"vector": count}
            limited = self._relaxed._replace(region=self._relaxed.region.replace(limits=limits))
            starts = [best.found.schedule.order]
            found = limited.solve("cycles", self._trials.left / 4, self._clock, starts, target=longest)
            if found.lower_bound is None or found.lower_bound > longest:
                best.prove(count + 1, f"with fewer registers, no schedule takes {longest} cycles or less")
            if not self._offer(found) or best.found.value > count:
                too_few = count
