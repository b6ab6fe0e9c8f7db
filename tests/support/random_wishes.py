"""Random questions for the model, each with its answer by exhaustion. The answers share no code with the product.

A wish is two functions: one adds it to a model, and one says whether a schedule meets it.
"""

import random
from collections.abc import Callable
from itertools import count, cycle, pairwise
from typing import NamedTuple

from msgspec import structs
from support import brute_force
from support.random_regions import random_order, random_region, with_queues

import optsched
from optsched.timing.order import time_order

FAMILIES = (
    "keep_dependences",
    "keep_carried_dependences",
    "share_port",
    "share_units",
    "pass_queues",
    "keep_windows",
    "keep_register_limits",
)
MOST_STEPS = 10_000  # of one exhaustion


class Seen(NamedTuple):
    """A legal schedule, as wishes and objectives see it."""

    order: tuple
    start: dict
    cycles: int
    peaks: dict


class Wish(NamedTuple):
    name: str
    add: Callable
    holds: Callable
    crosses: bool = False  # whether it holds back a loop's next iteration, which lets the period be any that works


class Question(NamedTuple):
    region: optsched.Region
    without: tuple
    wishes: list
    objectives: list  # of a name, a function of the model and one of a schedule; each is minimised
    longest: int
    is_capped: bool  # whether the model is told of `longest`, or must do without a horizon


class TooManyError(Exception):
    pass


def rules_of(region, without):
    def timing(given):
        units, window, issue = given.units, given.window, given.issue
        if "share_port" in without:
            units, issue = {unit: max(1, hold) for unit, hold in units.items()}, 0
            window = {slot: "1" + stages[1:] for slot, stages in window.items()}
        units, window = {} if "share_units" in without else units, {} if "keep_windows" in without else window
        queued = {} if "pass_queues" in without else given.queued
        return structs.replace(given, issue=issue, units=units, window=window, queued=queued)

    return region.replace(
        opcodes={name: timing(each) for name, each in region.opcodes.items()},
        edges=() if "keep_dependences" in without else region.edges,
        limits={} if "keep_register_limits" in without else region.limits,
        loop=structs.replace(region.loop, carried=())
        if region.loop and "keep_carried_dependences" in without
        else region.loop,
    )


def cycles_of(region, rules, start):
    if region.loop is None:
        return max(brute_force.length(rules, start), *(at + region.timings[i].span for i, at in start.items()))
    least = max(at + region.timings[i].issue for i, at in start.items()) + region.loop.branch
    return next(period for period in count(least) if brute_force.repeats(rules, start, period))


def schedules(region, without, longest, any_period=False):
    """Every legal schedule of up to so many cycles."""
    rules, steps = rules_of(region, without), count()
    ends = [timing.issue + region.loop.branch if region.loop else timing.span for timing in region.timings]

    def timings(order, start):
        if next(steps) > MOST_STEPS:
            raise TooManyError
        if len(start) == len(order):
            yield start
            return
        i = order[len(start)]
        last = 0 if region.loop and not start else longest - ends[i]
        for at in range(max(start.values(), default=0), last + 1):
            if brute_force.legal_at(rules, start, i, at):
                yield from timings(order, {**start, i: at})

    def orders(done):
        if len(done) == region.size:
            yield done
        for i in range(region.size):
            if i not in done and all(edge.before in done for edge in rules.edges_into[i]):
                yield from orders((*done, i))

    for order in orders(()):
        peaks = brute_force.peaks(region, order)
        for start in timings(order, {}) if brute_force.fits(peaks, rules.limits) else ():
            least = cycles_of(region, rules, start)
            for cycles in range(least, longest + 1):
                if cycles == least or (any_period and brute_force.repeats(rules, start, cycles)):
                    yield Seen(order, start, cycles, peaks)


def random_wish(rng, region, usual):
    """`usual` is a schedule, from which the numbers are drawn so that the wish is often just within reach."""
    a, b, c = (rng.sample(range(region.size), min(3, region.size)) * 3)[:3]
    issuing = [i for i, timing in enumerate(region.timings) if timing.issue]
    some = rng.sample(issuing, min(len(issuing), rng.randint(2, 3)))
    lag, at = rng.randint(-3, 6), max(0, usual.issue[a] + rng.randint(-2, 4))
    cycles, few = usual.cycles + rng.randint(-1, 3), rng.randint(0, 2)
    limit = rng.choice(("vector", "vector", "vgpr", "sgpr"))
    registers = brute_force.peaks(region, usual.order)[limit] + rng.randint(-1, 1)
    near = random_order(rng, region)
    groups = [(some[:1], 1), (some[1:], 1)][:: rng.choice((1, -1))]
    groups = [(issuing[k::2], rng.randint(1, 1 + len(issuing) // 4)) for k in (0, 1)] if few else groups

    branch = region.loop.branch if region.loop else 0
    outlasts = any(region.timings[i].latency > region.timings[i].issue + branch for i in some)

    def either(m):
        choice = m.cp.new_bool_var("")
        m.cp.add(m.start[a] >= m.start[b] + 3).only_enforce_if(choice)
        m.cp.add(m.start[c] == at).only_enforce_if(~choice)

    def after_both(m):
        last = m.cp.new_int_var(0, 1000, "")
        m.cp.add_max_equality(last, [m.start[b], m.start[c]])
        m.cp.add(m.start[a] >= last + lag)

    def arrives(m):
        arrival = m.new_time("arrival")
        m.cp.add(arrival == m.start[b] + 40)
        m.cp.add(m.start[a] + 40 >= arrival + lag)

    def aligned(m):
        m.cp.add_modulo_equality(few, m.start[a], 3)

    def apart(m):
        spans = [m.cp.new_fixed_size_interval_var(m.start[i], 4, "") for i in some]
        m.cp.add_no_overlap([*spans, m.cp.new_fixed_size_interval_var(at, 2, "")])

    def is_apart(s):
        spans = sorted([(s.start[i], s.start[i] + 4) for i in some] + [(at, at + 2)])
        return all(one[1] <= other[0] for one, other in pairwise(spans))

    def is_together(s):
        places = [place for place, i in enumerate(j for j in s.order if j in issuing) if i in some]
        return not places or places[-1] - places[0] < len(some)

    def in_flight(s):
        laps = range(9) if region.loop else [0]
        issues = [(s.start[i] - lap * s.cycles, region.timings[i].latency) for i in some for lap in laps]
        return max((sum(t <= now < t + latency for t, latency in issues) for now in s.start.values()), default=0)

    def live(s):
        results = {v for i in some for v in region.instructions[i].defs}
        values = [structs.replace(v, file="vgpr" if k in results else "sgpr") for k, v in enumerate(region.values)]
        return brute_force.peaks(region.replace(values=tuple(values)), s.order)["vgpr"]

    def follows(s):
        rest = [i for i in s.order if any(i in kind for kind, _ in groups)]
        for kind, size in cycle(groups):
            if sum(i in kind for i in rest) < size:
                break
            if not set(rest[:size]) <= set(kind):
                return False
            rest = rest[size:]
        return True

    def place(s, i):
        return s.order.index(i)

    def direct(name, test, crosses=False):
        """`test` reads the same on the model as on a schedule."""
        return Wish(name, lambda m: m.cp.add(test(m)), test, crosses)

    wishes = [
        direct("lag", lambda s: s.start[a] >= s.start[b] + lag),
        direct("scaled lag", lambda s: 2 * s.start[a] - 2 * s.start[b] <= lag),
        direct("exact lag", lambda s: s.start[a] == s.start[b] + lag),
        direct("release", lambda s: s.start[a] >= at),
        direct("deadline", lambda s: s.start[a] <= at),
        direct("not at", lambda s: s.start[a] != at),
        direct("sum", lambda s: s.start[a] + s.start[b] >= 2 * at),
        direct("long", lambda s: s.cycles >= cycles),
        direct("so long", lambda s: s.cycles == cycles),
        direct("short", lambda s: s.cycles <= cycles),
        direct("drain", lambda s: s.cycles >= s.start[a] + lag + 3, crosses=True),
        direct("carried", lambda s: s.start[a] + s.cycles >= s.start[b] + lag + 3, crosses=a != b),
        Wish("arrives", arrives, lambda s: s.start[a] >= s.start[b] + lag),
        Wish("late", lambda m: m.cp.add(m.start[a] >= m.new_time("", earliest=at)), lambda s: s.start[a] >= at),
        Wish("few", lambda m: m.cp.add(m.peak(limit) <= registers), lambda s: s.peaks[limit] <= registers),
        Wish("many", lambda m: m.cp.add(m.peak(limit) >= registers), lambda s: s.peaks[limit] >= registers),
        Wish("pin", lambda m: m.pin(a, at), lambda s: s.start[a] == at),
        Wish("order", lambda m: m.keep_order([a, b]), lambda s: place(s, a) < place(s, b)),
        Wish("whole order", lambda m: m.keep_order(near), lambda s: list(s.order) == near),
        Wish("place", lambda m: m.cp.add(m.position(a) == few), lambda s: place(s, a) == few),
        Wish("places", lambda m: m.cp.add(m.position(a) > m.position(b)), lambda s: place(s, a) > place(s, b)),
        Wish("either", either, lambda s: s.start[a] >= s.start[b] + 3 or s.start[c] == at),
        Wish("after both", after_both, lambda s: s.start[a] >= max(s.start[b], s.start[c]) + lag),
        Wish("aligned", aligned, lambda s: s.start[a] % 3 == few),
        Wish("apart", apart, is_apart),
        Wish("together", lambda m: m.keep_together(some), is_together),
        Wish(
            "flight", lambda m: m.limit_in_flight(some, 1 + few // 2), lambda s: in_flight(s) <= 1 + few // 2, outlasts
        ),
        Wish("live", lambda m: m.limit_live(some, 1 + few), lambda s: live(s) <= 1 + few),
        Wish(
            "near",
            lambda m: m.stay_near(near, few),
            lambda s: all(abs(place(s, i) - k) <= few for k, i in enumerate(near)),
        ),
    ]
    if len(issuing) > 1:
        wishes.append(Wish("pattern", lambda m: m.follow_pattern(groups), follows))
    return rng.choice(wishes)


def random_objectives(rng, region, is_capped):
    a, b = rng.randrange(region.size), rng.randrange(region.size)
    cycles = ("cycles", lambda m: m.cycles, lambda s: s.cycles)
    registers = ("registers", lambda m: m.registers, lambda s: s.peaks["vector"])
    if not is_capped:  # only then is it sure that no longer schedule is better
        return rng.choice(([cycles], [cycles], [cycles, registers]))
    others = [
        cycles,
        registers,
        ("most cycles", lambda m: -m.cycles, lambda s: -s.cycles),
        ("most registers", lambda m: -m.registers, lambda s: -s.peaks["vector"]),
        ("distance", lambda m: m.start[a] - m.start[b], lambda s: s.start[a] - s.start[b]),
        ("mixed", lambda m: m.cycles + 1.5 * m.registers + 1, lambda s: s.cycles + 1.5 * s.peaks["vector"] + 1),
    ]
    return rng.sample(others, rng.choice((1, 1, 2)))


def random_question(seed):
    rng = random.Random(f"question {seed}")
    loop = rng.random() < 0.45
    region = random_region(seed, rng.randint(2, 5), loop=loop, limits=rng.random() < 0.6)
    region = with_queues(region, seed) if seed % 3 == 0 else region
    without = tuple(rng.sample(FAMILIES, rng.choice((0, 0, 0, 0, 1, 1, 2))))
    usual = time_order(region, random_order(rng, region))
    wishes = [random_wish(rng, region, usual) for _ in range(rng.choice((0, 1, 1, 1, 2, 2, 3)))]
    is_capped = rng.random() < 0.4
    objectives = random_objectives(rng, region, is_capped)
    return Question(region, without, wishes, objectives, usual.cycles + (3 if is_capped else 8), is_capped)


def model_of(question):
    m = optsched.Model(question.region, without=question.without)
    for wish in question.wishes:
        wish.add(m)
    if question.is_capped:
        m.cp.add(m.cycles <= question.longest)
    (_, first, _), *others = question.objectives
    m.cp.minimize(first(m))
    for _, objective, _ in others:
        m.then_minimize(objective(m))
    return m


def check_question(seed):
    """Holds the model, with help and without, to exhaustion. Returns its status, or None if there were too many."""
    question = random_question(seed)
    region, without, wishes, objectives, longest, is_capped = question

    def values(seen):
        return [of(seen) for _, _, of in objectives]

    m = model_of(question)
    answers = [m.solve(time_limit=60, workers=1, seed=seed, plain=plain) for plain in (False, True)]
    about = (seed, without, [wish.name for wish in wishes], [name for name, _, _ in objectives], answers)
    helped, plain = answers
    assert (helped.status, helped.value) == (plain.status, plain.value), about
    if objectives[0][0] == "cycles" and helped.order is not None:
        longest = min(longest, helped.cycles) if is_capped else helped.cycles  # no longer one can be better
    any_period = region.loop is not None and any(wish.crosses for wish in wishes)
    try:
        allowed = [s for s in schedules(region, without, longest, any_period) if all(wish.holds(s) for wish in wishes)]
    except TooManyError:
        return None
    for found in answers:
        if found.order is None:
            assert (found.status, allowed) == ("infeasible", []), about
            continue
        seen = Seen(found.order, dict(enumerate(found.issue)), found.cycles, found.registers)
        assert (found.status, found.value, found.lower_bound) == ("optimal", values(seen)[0], values(seen)[0]), about
        assert seen in allowed, about
        assert values(seen) == min(map(values, allowed)), about
    return helped.status
