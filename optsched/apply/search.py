"""Looks for the orders that give the best final assembly."""

from collections.abc import Collection, Mapping, Sequence

from optsched.apply.judge import Judge, Trial
from optsched.apply.proposals import Proposer
from optsched.apply.rewrite import Plan
from optsched.pressure import peak_pressure

ROUNDS = 6


class Search:
    """Holds the best trial so far. Another replaces it only by ranking better, so a tie goes to LLVM's order."""

    def __init__(self, judge: Judge, start: Plan) -> None:
        self._judge = judge
        self.best = judge.trial(start)

    def offer(self, changes: Plan) -> Trial:
        trial = self._judge.trial({**self.best.plan, **changes})
        if trial.rank < self.best.rank:
            self.best = trial
        return trial

    def borrow(self, plans: Collection[Plan], hot: Collection[str]) -> None:
        """Try the compiler's other strategies on the hot regions, and on the others if the registers do not fit."""
        for plan in plans:
            self.offer({name: plan[name] for name in hot})
            if not self.best.rank.fits:
                self.offer({name: order for name, order in plan.items() if name not in hot})
                self.offer(plan)

    def improve(self, proposers: Mapping[str, Proposer], hot: Sequence[str]) -> None:
        spent: set[str] = set()
        for _ in range(ROUNDS):
            names = [name for name in dict.fromkeys([*hot, *self._crowded(proposers)]) if name not in spent]
            orders = {name: order for name in names if (order := proposers[name].propose()) is not None}
            spent.update(set(names) - orders.keys())
            together = self.offer(orders)
            for name, order in orders.items():
                trial = self.offer({name: order}) if self.best is not together else together
                proposers[name].tighten(order, trial.rank.excess_registers // 2)

    def _crowded(self, proposers: Mapping[str, Proposer]) -> list[str]:
        """While the registers do not fit, the regions that are most likely to blame."""
        if self.best.rank.fits:
            return []
        peaks = {name: peak_pressure(each.region, self.best.plan[name])["vector"] for name, each in proposers.items()}
        most = max(peaks.values())
        return [name for name, peak in peaks.items() if peak >= min(most, proposers[name].region.limits["vector"] + 1)]
