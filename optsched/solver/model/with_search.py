"""A solve with the search's help, for any objective."""

from optsched.solver.encoding.variables import DEFINITION, LONGEST
from optsched.solver.model.fewest_cycles import FewestCycles
from optsched.solver.model.guide import FIRST_SHARE, MAIN_SHARE, Guide
from optsched.solver.model.relaxed import can_relax, relax
from optsched.solver.model.trials import Trials

SOLE_SHARE = 0.9  # of the time, for the search, when registers are all that is asked about


def solve(trials: Trials) -> None:
    if not (can_relax(trials.m) and trials.m.region.size):
        trials.solve_plainly()
    elif (relaxed := relax(trials.m, trials.implied)) is None:
        trials.best.refute("the constraints and the dependences put two instructions each before the other")
    elif trials.is_for_cycles:
        FewestCycles(Guide(trials, relaxed)).solve()
    else:
        _solve_other(Guide(trials, relaxed))


def _solve_other(guide: Guide) -> None:
    """CP-SAT optimises, given the search's bounds on cycles and on registers, and its schedules to start from."""
    trials, m, floors = guide.trials, guide.trials.m, {}
    peak = m.peaks.get("vector")
    if peak is not None and trials.goal.weights.get(peak.index, 0) > 0:
        floors[peak.index] = _search_registers(guide)
    is_about_cycles = m.cycles.index in trials.goal.weights
    guide.search_cycles(trials.left * (1 - MAIN_SHARE if is_about_cycles else FIRST_SHARE))
    floors[m.cycles.index] = guide.searched.lower_bound or 0
    with m.part(DEFINITION):
        for index, least in floors.items():
            m.cp.add(m.cp.get_int_var_from_proto_index(index) >= least)
    trials.best.prove(trials.goal.least_in(m.cp, floors), "none of the objective's terms can be any lower")
    if trials.is_for_registers and trials.implied.longest < LONGEST:
        _bisect_registers(guide)
    trials.optimise(guide.searched.value or 0, guide.help)


def _search_registers(guide: Guide) -> int:
    """Returns a bound on them."""
    trials = guide.trials
    is_all_asked = trials.is_for_registers and trials.implied.longest == LONGEST
    seconds = trials.left * (SOLE_SHARE if is_all_asked else FIRST_SHARE)
    found = guide.relaxed.solve("registers", seconds, trials.clock, guide.known_orders)
    guide.offer(found)
    if trials.is_for_registers:
        trials.best.prove(found.lower_bound, found.reason)
    return found.lower_bound or 0


def _bisect_registers(guide: Guide) -> None:
    """For the fewest registers within so many cycles, asks the search whether each count reaches that length."""
    trials, best, region = guide.trials, guide.trials.best, guide.relaxed.region
    longest, too_few, until = trials.implied.longest, best.bound - 1, trials.left * (1 - MAIN_SHARE) / 2
    while best.found and too_few < best.found.value - 1 and trials.is_open and trials.left > until:
        count = (too_few + best.found.value) // 2
        limited = guide.relaxed._replace(region=region.replace(limits=region.limits | {"vector": count}))
        found = limited.solve("cycles", trials.left / 4, trials.clock, [best.found.schedule.order], target=longest)
        if found.lower_bound is None or found.lower_bound > longest:
            best.prove(count + 1, f"with fewer registers, no schedule takes {longest} cycles or less")
        if not guide.offer(found) or best.found.value > count:
            too_few = count
