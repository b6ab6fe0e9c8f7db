"""Minimises cycles with the search's help.

The search solves what it can express of the user's constraints. That gives a bound, and a schedule that often meets the
rest too. If not, CP-SAT is asked for one length at a time, upward from the bound: the shorter the length, the tighter
each instruction's window, and the sooner it answers either way. In between, guesses look for better schedules.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from random import Random

from optsched.solver.encoding.cpsat import Effort
from optsched.solver.model.borrowing import Tightening, relax
from optsched.solver.model.guesses import guess_from, has_choices
from optsched.solver.model.guide import FIRST_SHARE, MAIN_SHARE, Guide
from optsched.solver.model.stored import users_constraints
from optsched.solver.model.trials import Help

FIRST_SECONDS = 1e-3  # for each instruction, in a trial of the first round
MOST_MISSES = 2  # guesses in a row that find nothing better
STRETCH = 40  # instructions that one repair may reorder freely


class FewestCycles:
    def __init__(self, guide: Guide) -> None:
        self._guide, self._trials = guide, (trials := guide.trials)
        self._m, self._best, self._clock, self._demands = trials.m, trials.best, trials.clock, trials.demands
        self._random = Random(trials.clock.options.seed)

    def solve(self) -> None:
        trials, guide = self._trials, self._guide
        trials.prove_longer_than(self._demands.shortest - 1, "a constraint asks for so many cycles")
        if guide.search_cycles(trials.left * (FIRST_SHARE if users_constraints(self._m) else 1)):
            guide.search_cycles(trials.left * MAIN_SHARE)

        # Each method's time grows from round to round, and faster if it has just paid. Proofs need the longest runs.
        idle_growth = {
            self._climb_by_search: 1.5,
            self._climb_from_hint: 1.5,
            self._guess: 1.3,
            self._descend: 1.0,
            self._find_any: 1.5,
            self._climb_afresh: 2.0,
            self._search_again: 1.5,
            self._repair: 1.0,
            self._ask_outright: 2.5,
        }
        seconds = dict.fromkeys(idle_growth, FIRST_SECONDS * max(50, self._m.region.size))
        while trials.is_open:
            for method, growth in idle_growth.items():
                known = self._best.range
                if trials.is_open:
                    method(seconds[method])
                seconds[method] *= growth if self._best.range == known else max(growth, 1.5)

    def _finds(self, length: int, seconds: float, help: Help, *, lean: bool = True) -> bool:
        effort = Effort(seconds, self._clock.options.workers, self._random.randrange(1 << 30), lean)
        return self._trials.ask(length, effort, help).solver is not None

    # Methods that can prove

    def _climb(self, ask: Callable[[int], object]) -> None:
        """Asks for lengths from the bound up, in growing steps, and bisects once one is met. Stops at one left open."""
        step = 0
        while self._trials.is_open:
            bound, found = self._best.bound, self._best.found
            length = min(bound + step, (bound + found.value - 1) // 2 if found else self._trials.longest)
            ask(length)
            if self._best.bound > length:
                step = 2 * step + 1 if step < 256 else 16 * step
            elif self._best.found is None or self._best.found.value > length:
                return

    def _climb_from_hint(self, seconds: float) -> None:
        self._climb(lambda length: self._finds(length, seconds, self._guide.help))

    def _climb_afresh(self, seconds: float) -> None:
        """A hint can also mislead."""
        self._climb(lambda length: self._finds(length, seconds, self._guide.help._replace(hint=None)))

    def _climb_by_search(self, seconds: float) -> None:
        if self._demands.latest:
            self._climb(lambda length: self._search_with_deadlines(length, seconds))

    def _search_with_deadlines(self, length: int, seconds: float) -> None:
        """Once the length is given, a deadline is a least time from the instruction to the end."""
        rules = self._m.rules
        # A shorter schedule can be padded to that length, unless a window then closes on the next iteration.
        if rules.loop and any("10" in stages for timing in rules.timings for stages in timing.window.values()):
            length = self._best.bound
        if (relaxed := relax(self._m, self._demands, length)) is not None:
            starts = filter(None, [self._guide.searched.order])
            found = relaxed.solve("cycles", min(seconds, self._trials.left), self._clock, starts, target=length)
            if found.lower_bound is None or found.lower_bound > length:
                self._trials.prove_longer_than(length, "no shorter schedule meets the deadlines")
            elif found.value is not None and found.value <= length:
                self._guide.offer(found)

    def _search_again(self, seconds: float) -> None:
        """Only while the relaxed region's optimum may be above the bound."""
        searched = self._guide.searched
        if searched.value is None or searched.value > self._best.bound:
            self._guide.search_cycles(3 * seconds)

    def _ask_outright(self, seconds: float) -> None:
        """All lengths at once, with all of CP-SAT's reasoning, which some constraints need."""
        self._finds(self._trials.longest, seconds, self._guide.help, lean=False)

    # Methods that only find schedules

    def _orders_in_hand(self) -> list[Sequence[int]]:
        """The best and the search's, of which either may come first, and then all others."""
        found = self._best.found
        good: list[Sequence[int]] = [*filter(None, [found and found.schedule.order, self._guide.searched.order])]
        self._random.shuffle(good)
        return [*good, *self._guide.known_orders, range(self._m.region.size)]

    def _guess(self, seconds: float) -> None:
        """Goes on from guess to guess while they pay."""
        if self._demands.latest or has_choices(self._m, self._demands):
            until, misses = self._trials.left - 2 * seconds, 0
            while misses < MOST_MISSES and self._trials.is_open and self._trials.left > until:
                known = self._best.range
                self._guess_once(seconds)
                misses = misses + 1 if self._best.range == known else 0

    def _guess_once(self, seconds: float) -> None:
        """Has the search solve a guess, made from the first order that gives one with a schedule."""
        best = self._best
        for order in self._orders_in_hand():
            # With deadlines, the search must be told a length. Until one has been met, it is a generous one.
            length = (best.bound + best.found.value) // 2 if best.found else best.bound * 5 // 4
            guess = guess_from(order, self._m, self._demands, self._random)
            if guess and (relaxed := relax(self._m, guess, length)) and self._trials.is_open:
                target = length if guess.latest else None
                found = relaxed.solve(
                    "cycles", min(2 * seconds, self._trials.left), self._clock, [order], target=target
                )
                if found.order is not None:
                    self._guide.offer(found)
                    return

    def _descend(self, seconds: float) -> None:
        """Guesses that each class keeps the order that it has so far, and bisects for the least length that allows."""
        best, by_class = self._best, defaultdict(list)
        for i in self._orders_in_hand()[0]:
            by_class[self._m.region.timings[i].slot].append(i)
        help = self._keeping(*by_class.values())
        too_short, step, until = best.bound - 1, 1, self._trials.left - 3 * seconds
        while help and self._trials.is_open and self._trials.left > until:
            enough = best.found.value if best.found else self._trials.longest + 1
            length = min(too_short + step, (too_short + enough) // 2)
            if length <= too_short:
                return
            if not self._finds(length, seconds, help):
                too_short, step = length, step * 4

    def _repair(self, seconds: float) -> None:
        """Looks for a shorter schedule than the best, with the order kept but for one stretch at a time."""
        until = self._trials.left - 2 * seconds
        while (found := self._best.found) and self._trials.is_open and self._trials.left > until:
            order = found.schedule.order
            middle = self._random.randrange(len(order))
            loose = set(order[max(0, middle - STRETCH // 2) : middle + STRETCH // 2])
            if (help := self._keeping([i for i in order if i not in loose])) is None:
                return
            self._finds(found.value - 1, seconds, help._replace(hint=found.schedule.issue))

    def _find_any(self, seconds: float) -> None:
        """An order in hand may do as it is, or with some waiting. Failing that, any order may, given more cycles."""
        if self._best.found or any(self._best.offer(order) for order in self._guide.known_orders):
            return
        length = min(self._trials.longest, 4 * self._best.bound + self._m.region.size)
        for help in chain(map(self._keeping, self._orders_in_hand()), [self._guide.help._replace(hint=None)]):
            if help and self._trials.is_open and self._finds(length, 2 * seconds, help):
                return

    def _keeping(self, *orders: Sequence[int]) -> Help | None:
        """The guess that each of these keeps its order; None if they cannot."""
        issuing = set(self._m.issuing)
        pairs = {pair for order in orders for pair in pairwise(i for i in order if i in issuing)}
        guess = relax(self._m, replace(self._demands, orders=self._demands.orders | pairs))
        return guess and Help(self._guide.help.hint, Tightening(guess, self._clock).tighten, is_guess=True)
