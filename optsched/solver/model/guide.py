"""The search's answers for a model's relaxed region, turned into bounds, schedules and hints."""

from collections.abc import Sequence

from optsched.core.schedule import Solution
from optsched.solver.model.relaxed import Relaxed, Tightening
from optsched.solver.model.trials import Help, Trials

FIRST_SHARE = 0.04  # of the time, for the search, before it is known how far it can answer
MAIN_SHARE = 0.6  # of the time that is left, where it looks able to
NO_FIT = "no order keeps both the register limits and `limit_live`"  # the search would call those values AGPRs


class Guide:
    def __init__(self, trials: Trials, relaxed: Relaxed) -> None:
        self.trials, self.relaxed = trials, relaxed
        self.searched = Solution("unknown", None, 0, 0.0)  # the last answer for the fewest cycles
        self._tightening = Tightening(relaxed, trials.clock)
        self._hint: Sequence[int] | None = None
        every = list(range(trials.m.region.size))
        self.known_orders = [order for order in trials.m.known_orders if sorted(order) == every]

    @property
    def help(self) -> Help:
        return Help(self._hint, self._tightening.tighten)

    def search_cycles(self, seconds: float) -> bool:
        """Goes on from the last search. Returns whether its schedule meets all the user's constraints."""
        trials = self.trials
        if trials.best.is_settled:
            return False
        starts = [*self.known_orders, *filter(None, [self.searched.order])]
        seconds, bound = min(seconds, trials.left), self.searched.lower_bound or 0
        found = self.searched = self.relaxed.solve("cycles", seconds, trials.clock, starts, bound)
        if found.lower_bound is None:
            trials.best.refute(NO_FIT if trials.m.helper_calls.live else found.reason)
            return False
        suffices = self.offer(found)
        trials.prove_longer_than(found.lower_bound - 1, found.reason)
        return suffices

    def offer(self, found: Solution) -> bool:
        """Even a schedule that breaks a constraint is a good hint."""
        self._hint = found.issue or self._hint
        return found.order is not None and self.trials.best.offer(found.order, found.issue)
