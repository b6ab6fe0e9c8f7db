"""Holds `prefix` and the regrets to brute force, on a random small region for each seed."""

import random

from support.brute_force import fewest_cycles, fewest_registers, fits, held, peaks
from support.random_regions import random_order, random_region, twinned_region, with_queues

import optsched
from optsched.core.region import Edge
from optsched.timing.order import check_schedule

QUICK = {"time_limit": 20, "workers": 1, "deterministic": True}


def drawn(seed, most):
    """A third are loops. Some of the rest have symmetries, which a prefix breaks. Some have queues."""
    rng = random.Random(seed)
    if seed % 3 == 0:
        region = random_region(seed, rng.randint(1, min(most, 5)), loop=True)
    elif seed % 6 == 1:
        region = twinned_region(seed, 2, min(3, most // 2), holes=rng.random() < 0.2)
    else:
        region = random_region(seed, rng.randint(2, most))
    region = with_queues(region, seed) if seed % 5 == 0 and region.size <= 5 else region
    return region, random_order(rng, region), "registers" if rng.random() < 0.2 else "cycles"


def best_after(region, prefix, objective):
    """Each instruction of the prefix is ordered before every one that has not been picked yet."""
    pins = [
        Edge(index, other, "order", 0)
        for place, index in enumerate(prefix)
        for other in range(region.size)
        if other not in prefix[: place + 1]
    ]
    return (fewest_cycles if objective == "cycles" else fewest_registers)(region.replace(edges=(*region.edges, *pins)))


def check_prefix(seed):
    region, order, objective = drawn(seed, 8)
    prefix = order[: random.Random(~seed).randint(1, region.size)]
    found = optsched.solve(region, objective, prefix=prefix, **QUICK)
    best = best_after(region, prefix, objective)
    assert (found.status, found.value) == ("infeasible" if best is None else "optimal", best), seed
    if best is not None:
        assert list(found.order[: len(prefix)]) == prefix, seed
        assert check_schedule(region, found.order, found.issue).cycles == found.cycles, seed
        assert peaks(region, found.order) == found.registers, seed
    return region.mode, found.status


def check_regrets(seed, time_limit=20):
    """With time, every regret is proved and exact. Without, each range holds the exact one."""
    region, order, objective = drawn(seed, 5)
    options = QUICK | {"time_limit": time_limit}
    found = optsched.regrets(region, order if seed % 2 else None, objective=objective, **options)
    limits = {limit: most for limit, most in region.limits.items() if objective == "cycles" or limit == "sgpr"}
    regrets = []
    for decision in found.decisions:
        done = list(found.order[: decision.pick])
        ready = [i for i in range(region.size) if i not in done and all(e.before in done for e in region.edges_into[i])]
        values = {index: best_after(region, [*done, index], objective) for index in ready}
        assert [choice.instruction for choice in decision.choices] == ready, seed
        for choice in decision.choices:
            assert choice.proved or time_limit < 20, seed
            if (value := values[choice.instruction]) is None:
                assert choice.at_most is None, seed
                continue
            regrets.append(value - min(each for each in values.values() if each is not None))
            assert choice.lower_bound <= value <= (value if choice.value is None else choice.value), seed
            assert choice.at_least <= regrets[-1] <= (regrets[-1] if choice.at_most is None else choice.at_most), seed
    if time_limit == 20 and found.order and fits(held(region, (), None), limits):
        possible = [best_after(region, list(found.order[:place]), objective) for place in range(region.size)]
        assert [each.pick for each in found.decisions] == [at for at, each in enumerate(possible) if each is not None]
    return regrets
