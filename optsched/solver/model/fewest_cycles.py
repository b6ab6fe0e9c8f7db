"""Minimises cycles with the search's help.

The search solves what it can express of the user's constraints. That gives a bound, and a schedule that often meets the
rest too. If not, CP-SAT is asked for one length at a time, upward from the bound: the shorter the length, the fewer
cycles each instruction can take, and the sooner it answers either way. In between, guesses look for better schedules.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from random import Random

from optsched.solver.encoding.cpsat import Effort
from optsched.solver.model.guesses import guess_from, has_choices
from optsched.solver.model.guide import FIRST_SHARE, MAIN_SHARE, Guide
from optsched.solver.model.protos import users_constraints
from optsched.solver.model.relaxed import Tightening, relax
from optsched.solver.model.trials import Help

FIRST_SECONDS = 1e-3  # for each instruction, in a trial of the first round
GROWTH = 1.5  # of that time, from one round to the next
MOST_MISSES = 2  # guesses in a row that find nothing better


class FewestCycles:
    def __init__(self, guide: Guide) -> None:
        self._guide, self._trials = guide, (trials := guide.trials)
        self._m, self._best, self._clock, self._implied = trials.m, trials.best, trials.clock, trials.implied
        self._random = Random(trials.clock.options.seed)

    def solve(self) -> None:
        trials, guide = self._trials, self._guide
        trials.prove_longer_than(self._implied.shortest - 1, "a constraint asks for so many cycles")
        if guide.search_cycles(trials.left * (FIRST_SHARE if users_constraints(self._m) else 1)):
            guide.search_cycles(trials.left * MAIN_SHARE)

        methods = (self._meet_deadlines, self._ask_from_hint, self._guess, self._ask_afresh, self._search_again)
        seconds = FIRST_SECONDS * max(50, self._m.region.size)
        while trials.is_open:
            for method in methods:
                if trials.is_open:
                    method(seconds)
            seconds *= GROWTH

    # The methods, each of which gives so many seconds to a trial

    def _meet_deadlines(self, seconds: float) -> None:
        """The search can take a deadline once it is given the length."""
        if self._implied.latest:
            self._climb(lambda length: self._search_with_deadlines(length, seconds))

    def _ask_from_hint(self, seconds: float) -> None:
        self._climb(lambda length: self._ask(length, seconds, self._guide.help))

    def _guess(self, seconds: float) -> None:
        """Goes on from guess to guess while they pay. If there is still no schedule, settles for any."""
        if self._implied.latest or has_choices(self._m, self._implied):
            until, misses = self._trials.left - 2 * seconds, 0
            while misses < MOST_MISSES and self._trials.is_open and self._trials.left > until:
                known = self._best.range
                self._guess_once(seconds)
                misses = misses + 1 if self._best.range == known else 0
        if self._best.found is None:
            self._find_any(seconds)

    def _ask_afresh(self, seconds: float) -> None:
        """A hint can mislead. And some constraints need all of CP-SAT's reasoning, on all lengths at once."""
        self._climb(lambda length: self._ask(length, seconds, self._guide.help._replace(hint=None)))
        if self._trials.is_open:
            self._ask(self._trials.longest, seconds, self._guide.help, lean=False)

    def _search_again(self, seconds: float) -> None:
        """Only while the relaxed region's optimum may be above the bound."""
        searched = self._guide.searched
        if searched.value is None or searched.value > self._best.bound:
            self._guide.search_cycles(3 * seconds)

    # Their steps

    def _ask(self, length: int, seconds: float, help: Help, *, lean: bool = True) -> bool:
        """Whether CP-SAT finds a schedule of up to so many cycles."""
        effort = Effort(seconds, self._clock.options.workers, self._random.randrange(1 << 30), lean)
        return self._trials.ask(length, effort, help).solver is not None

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

    def _search_with_deadlines(self, length: int, seconds: float) -> None:
        """A deadline is then a least time from the instruction to the end."""
        rules = self._m.rules
        # A shorter schedule can be padded to that length, unless a window then closes on the next iteration.
        if rules.loop and any("10" in stages for timing in rules.timings for stages in timing.window.values()):
            length = self._best.bound
        if (relaxed := relax(self._m, self._implied, length)) is not None:
            starts = filter(None, [self._guide.searched.order])
            found = relaxed.solve("cycles", min(seconds, self._trials.left), self._clock, starts, target=length)
            if found.lower_bound is None or found.lower_bound > length:
                self._trials.prove_longer_than(length, "no shorter schedule meets the deadlines")
            elif found.value is not None and found.value <= length:
                self._guide.offer(found)

    def _orders_in_hand(self) -> list[Sequence[int]]:
        """The best and the search's, of which either may come first, and then all others."""
        found = self._best.found
        good: list[Sequence[int]] = [*filter(None, [found and found.schedule.order, self._guide.searched.order])]
        self._random.shuffle(good)
        return [*good, *self._guide.known_orders, range(self._m.region.size)]

    def _guess_once(self, seconds: float) -> None:
        """Has the search solve a guess, made from the first order that gives one with a schedule."""
        best = self._best
        for order in self._orders_in_hand():
            # With deadlines, the search must be told a length. Until one has been met, it is a generous one.
            length = (best.bound + best.found.value) // 2 if best.found else best.bound * 5 // 4
            guess = guess_from(order, self._m, self._implied, self._random)
            if guess and (relaxed := relax(self._m, guess, length)) and self._trials.is_open:
                target = length if guess.latest else None
                found = relaxed.solve(
                    "cycles", min(2 * seconds, self._trials.left), self._clock, [order], target=target
                )
                if found.order is not None:
                    self._guide.offer(found)
                    return

    def _find_any(self, seconds: float) -> None:
        """An order in hand may do as it is, or with some waiting. Failing that, any order may, given more cycles."""
        if any(self._best.offer(order) for order in self._guide.known_orders):
            return
        length = min(self._trials.longest, 4 * self._best.bound + self._m.region.size)
        for help in chain(map(self._keeping, self._orders_in_hand()), [self._guide.help._replace(hint=None)]):
            if help and self._trials.is_open and self._ask(length, 2 * seconds, help):
                return

    def _keeping(self, order: Sequence[int]) -> Help | None:
        """The guess that the instructions go in this order; None if they cannot."""
        pairs = set(pairwise(i for i in order if self._m.region.timings[i].issue))
        guess = relax(self._m, replace(self._implied, orders=self._implied.orders | pairs))
        return guess and Help(self._guide.help.hint, Tightening(guess, self._clock).tighten, is_guess=True)
