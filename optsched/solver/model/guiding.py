"""A solve with the search's help."""

from optsched.solver.model.borrowing import Windows, can_borrow, relax
from optsched.solver.model.trials import Trials


def solve(trials: Trials) -> None:
    m, best, clock, demands = trials.m, trials.best, trials.clock, trials.demands
    if not can_borrow(m):
        trials.solve_plainly()
        return
    relaxed = relax(m, demands)
    if relaxed is None:
        best.refute("the constraints and the dependences put two instructions each before the other")
        return
    trials.tighten = Windows(relaxed, clock).tighten
    found = relaxed.solve("cycles", 0.3 * trials.left, clock, m.region.orders.values())
    if found.lower_bound is None:
        best.refute(found.reason)
        return
    trials.prove_longer_than(found.lower_bound - 1, found.reason)
    if found.order is not None:
        trials.hint = found.issue
        best.offer(found.order, found.issue)
    trials.widen(found.value or 0)
