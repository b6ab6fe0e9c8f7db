"""Looks for the orders that give the best final assembly.

The allocator's result cannot be foreseen, so each candidate is compiled. Kernels do not affect each other: one
compilation tries a change in each, and each keeps its own change only if it ranks better. A tie goes to LLVM's order.
A candidate that does not compile ranks last. The number of compilations does not grow with that of the regions.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from optsched.apply.mir.judge import Judge
from optsched.apply.mir.proposals import Proposer
from optsched.apply.mir.requirements import DOES_NOT_COMPILE, Rank
from optsched.apply.mir.rewrite import Plan
from optsched.core.pressure import peak_pressure
from optsched.core.region import Order

ROUNDS = 8
PATIENCE = 2  # rounds without a gain, once a kernel is no worse than stock
GROUPS = 6  # into which a kernel's changes are split, to find those that help
STEP = 4  # the fewest registers by which a limit falls; also about what the allocator wastes


class Search:
    def __init__(self, judge: Judge, proposers: Mapping[str, Proposer], hot: Sequence[str], start: Plan) -> None:
        self._judge, self._proposers, self._hot = judge, proposers, dict.fromkeys(hot)
        self._function = {name: each.region.origin.function for name, each in proposers.items()}
        self._names = self._by_function(proposers)
        self.best, self._ranks = dict(start), judge.ranks(start)
        self.earlier: list[Plan] = []  # each that was once the best, oldest first

    def run(self, llvm_plans: Collection[Plan]) -> None:
        for plan in llvm_plans:
            self._offer({name: plan[name] for name in self._hot})
        self._solve_hot_regions()
        # Where a kernel is still worse than stock, look harder among the compiler's own orders.
        for plan in llvm_plans:
            worse = {name: order for name, order in plan.items() if not self._rank(name).no_worse}
            self._offer({name: order for name, order in worse.items() if name not in self._hot})
            self._offer(worse)
            self._offer_in_groups({name: plan[name] for name in self._hot if self._rank(name).slowdown})
        if DOES_NOT_COMPILE not in self._ranks.values():
            self._gain_waves()

    @property
    def no_worse(self) -> bool:
        return all(rank.no_worse for rank in self._ranks.values())

    def adopt(self, plan: Plan) -> None:
        """Take the parts of another search's result that are a gain here too."""
        self._offer(plan)
        self._offer_in_groups({name: order for name, order in plan.items() if order != self.best[name]})

    def finish_early(self) -> None:
        """Try what the solver has found and nothing has compiled yet."""
        self._offer({name: each.latest for name, each in self._proposers.items() if each.latest})

    def _solve_hot_regions(self) -> None:
        """Each round lowers the limits: to make the registers fit, and then for the luck of another allocation."""
        idle = dict.fromkeys(self._ranks, 0)
        for _ in range(ROUNDS):
            before = dict(self._ranks)
            names = [name for name in self._hot if idle[self._function[name]] < PATIENCE]
            orders = self._proposals(names)
            for name in names:
                if name not in orders and self._rank(name).fits and self._rank(name).slowdown:
                    self._proposers[name].restart()
            ranks = self._offer(orders)
            # What the hot regions cannot mend lies in the others.
            for function, rank in ranks.items():
                if not rank.fits:
                    orders |= self._proposals(self._fullest_cold_regions(function, orders))
            ranks = self._offer(orders)
            self._offer_in_groups({name: order for name, order in orders.items() if self.best[name] != order})
            for name, order in orders.items():
                self._proposers[name].lower_limit(self._peak(name, order) - _step(ranks[self._function[name]]))
            for function, rank in self._ranks.items():
                idle[function] = idle[function] + 1 if rank.no_worse and rank == before[function] else 0

    def _fullest_cold_regions(self, function: str, orders: Plan) -> list[str]:
        """The cold regions that need as many registers as the hot ones, or nearly all that there are."""
        peaks = self._peaks(function, orders)
        level = min(max(peaks.values()), self._judge.requirements.budget(function) - STEP)
        fullest = [name for name, peak in peaks.items() if peak >= level and name not in self._hot]
        for name in fullest:
            self._proposers[name].lower_limit(min(peaks[name] - 1, self._judge.requirements.budget(function)))
        return fullest

    def _gain_waves(self) -> None:
        """The hot regions may now leave room for more waves, which only a prologue or an epilogue stands against."""
        registers, orders = self._judge.machine.registers, dict[str, Order]()
        for function, kernel in self._judge.compile(self.best).kernels.items():
            peaks = self._peaks(function, {})
            waves = registers.waves(max((peak for name, peak in peaks.items() if name in self._hot), default=0) + STEP)
            if waves > kernel.score.occupancy:
                limit = registers.vector_limit(waves) - STEP
                fullest = [name for name, peak in peaks.items() if peak > limit]
                for name in fullest:
                    self._proposers[name].lower_limit(limit)
                orders |= self._proposals(fullest)
        self._offer(orders)

    def _proposals(self, names: Iterable[str]) -> dict[str, Order]:
        return {name: order for name in names if (order := self._proposers[name].propose()) is not None}

    def _offer(self, changes: Plan) -> dict[str, Rank]:
        ranks = self._judge.ranks({**self.best, **changes})
        better = {function: rank for function, rank in ranks.items() if rank < self._ranks[function]}
        if better:
            self.earlier.append(dict(self.best))
        self.best |= {name: order for name, order in changes.items() if self._function[name] in better}
        self._ranks |= better
        return ranks

    def _offer_in_groups(self, changes: Plan) -> None:
        by_function = self._by_function(changes).values()
        for group in range(GROUPS):
            if names := [name for each in by_function for name in each[group::GROUPS]]:
                self._offer({name: changes[name] for name in names})

    def _by_function(self, names: Iterable[str]) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in names:
            found[self._function[name]].append(name)
        return found

    def _rank(self, name: str) -> Rank:
        return self._ranks[self._function[name]]

    def _peaks(self, function: str, changes: Plan) -> dict[str, int]:
        return {name: self._peak(name, changes.get(name, self.best[name])) for name in self._names[function]}

    def _peak(self, name: str, order: Order) -> int:
        return peak_pressure(self._proposers[name].region, order)["vector"]


def _step(rank: Rank) -> int:
    """About half of what the allocator lacked. A spilled register counts once itself, and as four bytes."""
    return max(STEP, rank.excess_registers // 2, int(min(rank.new_spills / 10, 4 * STEP)))
