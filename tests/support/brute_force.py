"""The meaning of a region, by exhaustion. It shares no code with the product."""

from functools import cache
from itertools import accumulate, count, islice

LIMITS = {"vgpr": ("vgpr",), "agpr": ("agpr",), "sgpr": ("sgpr",), "vector": ("vgpr", "agpr")}


def held(region, done, last):
    """Registers counted at instruction `last`, which follows the set `done`; at the entry if it is None."""
    code = region.instructions
    unborn = {v for i, each in enumerate(code) if i not in done and i != last for v in each.defs}
    needed = {v for i, each in enumerate(code) if i not in done and i != last for v in each.uses}
    touched = {v for each in code for v in (*each.defs, *each.uses)}
    if last is not None:
        needed |= {*code[last].defs, *(code[last].uses if code[last].early_clobber else ())}
    live = [
        value
        for v, value in enumerate(region.values)
        if v not in unborn and (v in needed or value.live_out or v not in touched)
    ]
    return {limit: sum(value.width for value in live if value.file in files) for limit, files in LIMITS.items()}


def peaks(region, order):
    points = [held(region, (), None), *(held(region, order[:place], i) for place, i in enumerate(order))]
    return {limit: max(point[limit] for point in points) for limit in LIMITS}


def fits(registers, limits):
    return all(registers[limit] <= most for limit, most in limits.items())


def allows(earlier, later, distance):
    """Whether one timing may issue this many cycles after another."""
    return (
        distance >= (earlier.issue if later.issue else 0)
        and all(distance >= earlier.units.get(unit, 0) for unit in later.units)
        and earlier.window.get(later.slot, "")[distance : distance + 1] != "0"
    )


def in_turn(issue, lap=0, period=0):
    """The iteration, index and cycle of each instruction, in the order of issue."""
    return [(lap, i, at + lap * period) for i, at in sorted(issue.items(), key=lambda each: each[1])]


def turn_of(region, unit, past, slowness=1):
    """When the last of `past` gets its turn: after any earlier user's issue, and all the holds from there on."""
    users = [(at, hold) for _, j, at in past if (hold := region.timings[j].queued.get(unit))]
    work = accumulate((slowness * hold for _, hold in reversed(users[:-1])), initial=0)
    return max(at + ahead for (at, _), ahead in zip(reversed(users), work, strict=True))


def queues_allow_from(region, past, lap, i):
    """The first cycle at which instruction i finds room in its queues, and has the results that came through one."""
    cycles = [0]
    for unit in region.timings[i].queued:
        queue, places = region.queues[unit], [k for k, (_, j, _) in enumerate(past) if unit in region.timings[j].queued]
        if len(places) >= queue.depth:
            cycles.append(turn_of(region, unit, past[: places[-queue.depth] + 1], queue.sharers))
    carried = [edge for edge in region.loop.carried if edge.after == i] if region.loop else []
    for before, _, _, latency, distance in [*((*edge, 0) for edge in region.edges_into[i]), *carried]:
        for unit in region.timings[before].queued if latency >= max(region.timings[before].latency, 1) else ():
            places = [k for k, each in enumerate(past) if each[:2] == (lap - distance, before)]
            cycles += [turn_of(region, unit, past[: k + 1]) + latency for k in places]
    return max(cycles)


def legal_at(region, issue, i, cycle):
    """`issue` maps the instructions so far to their cycles."""
    return (
        all(cycle >= issue[edge.before] + edge.latency for edge in region.edges_into[i])
        and all(allows(region.timings[j], region.timings[i], cycle - at) for j, at in issue.items())
        and (not region.queues or cycle >= queues_allow_from(region, in_turn(issue), 0, i))
    )


def length(region, issue):
    ends = [at + max([region.timings[i].issue, *region.timings[i].holds.values()]) for i, at in issue.items()]
    past = in_turn(issue) if region.queues else []
    for place, (_, i, _) in enumerate(past):
        ends += [turn_of(region, unit, past[: place + 1]) + hold for unit, hold in region.timings[i].queued.items()]
    return max(ends, default=0)


def queues_repeat(region, issue, period):
    for unit, queue in region.queues.items():
        if queue.sharers * sum(region.timings[i].queued.get(unit, 0) for i in issue) > period:
            return False
    past = [each for lap in range(6) for each in in_turn(issue, lap, period)]
    last = range(len(past) - len(issue), len(past))
    return all(past[k][2] >= queues_allow_from(region, past[:k], *past[k][:2]) for k in last)


def repeats(region, issue, period):
    """Whether the instructions in `issue` can all come again every `period` cycles."""
    timings, loop = region.timings, region.loop
    if max(at + timings[i].issue for i, at in issue.items()) + loop.branch > min(issue.values()) + period:
        return False
    for before, after, _, latency, distance in loop.carried:
        if before in issue and after in issue and issue[after] + distance * period < issue[before] + latency:
            return False
    return all(
        allows(timings[i], timings[j], later + laps * period - earlier)
        for i, earlier in issue.items()
        for j, later in issue.items()
        for laps in range(1, 2 + 8 // max(period, 1))
    ) and (not region.queues or queues_repeat(region, issue, period))


def next_instructions(region, done):
    return [
        i
        for i in range(region.size)
        if i not in done
        and all(edge.before in done for edge in region.edges_into[i])
        and fits(held(region, done, i), region.limits)
    ]


def one_pass_cycles(region):
    """Cycle by cycle, every choice of an instruction or of waiting. A state is what is done, and what just issued."""
    memory = [
        max(
            [timing.issue, *timing.units.values(), *map(len, timing.window.values())]
            + [edge.latency for edge in region.edges if edge.before == i]
        )
        for i, timing in enumerate(region.timings)
    ]
    following = cache(lambda done: next_instructions(region, done))
    states, seen = [(frozenset(), frozenset())], set()
    cycle = 0
    while True:
        later = []
        for done, recent in states:  # markers make this list grow within a cycle
            if (done, recent) in seen:
                continue
            seen.add((done, recent))
            issue = dict.fromkeys(done, -99) | dict(recent)
            if len(done) == region.size and length(region, issue) <= 0:
                return cycle
            states += [(done | {i}, recent | {(i, 0)}) for i in following(done) if legal_at(region, issue, i, 0)]
            later.append((done, frozenset((i, at - 1) for i, at in recent if 1 - at < memory[i])))
        states, cycle = later, cycle + 1


def can_repeat(region, period, issue):
    """Whether these first instructions of a loop, with their cycles, can be finished at this period."""
    rest = region.loop.branch + sum(timing.issue for j, timing in enumerate(region.timings) if j not in issue)
    return len(issue) == region.size or any(
        legal_at(region, issue, i, cycle)
        and repeats(region, {**issue, i: cycle}, period)
        and can_repeat(region, period, {**issue, i: cycle})
        for i in next_instructions(region, issue)
        for cycle in range(max(issue.values(), default=0), period - rest + 1 if issue else 1)
    )


def can_end_by(region, end, issue):
    """As `can_repeat`, for one pass. Only a window that closes again can make it pay to wait."""
    if length(region, issue) > end or len(issue) == region.size:
        return length(region, issue) <= end
    has_holes = any("10" in stages for timing in region.timings for stages in timing.window.values())
    for i in next_instructions(region, issue):
        legal = (at for at in range(max(issue.values(), default=0), end + 1) if legal_at(region, issue, i, at))
        if any(can_end_by(region, end, {**issue, i: at}) for at in islice(legal, None if has_holes else 1)):
            return True
    return False


def fewest_cycles(region):
    """None if no order fits the limits."""
    sets = {frozenset()} if fits(held(region, (), None), region.limits) else set()
    for _ in range(region.size):
        sets = {done | {i} for done in sets for i in next_instructions(region, done)}
    if not sets:
        return None
    if region.queues and not region.loop:
        return next(end for end in count() if can_end_by(region, end, {}))
    return next(p for p in count() if can_repeat(region, p, {})) if region.loop else one_pass_cycles(region)


def fewest_registers(region):
    """None if no order fits the scalar limit."""
    limits = {limit: most for limit, most in region.limits.items() if limit == "sgpr"}
    best = {frozenset(): held(region, (), None)["vector"]} if fits(held(region, (), None), limits) else {}
    for _ in range(region.size):
        longer = {}
        for done, peak in best.items():
            for i in set(range(region.size)) - done:
                if all(edge.before in done for edge in region.edges_into[i]) and fits(
                    now := held(region, done, i), limits
                ):
                    longer[done | {i}] = min(max(peak, now["vector"]), longer.get(done | {i}, 10**9))
        best = longer
    return min(best.values(), default=None)


def simulate(region, order, iterations):
    """The cycle at which each iteration starts when the body is unrolled and issued greedily."""
    history, starts, now = [], [], 0
    for _ in range(iterations):
        issue = {}
        for i in order:
            for before, after, _, latency, distance in region.loop.carried:
                if after == i and distance <= len(history):
                    now = max(now, history[-distance][before] + latency)
            if region.queues:
                earlier = [(lap, j, at) for lap, past in enumerate([*history, issue]) for j, at in past.items()]
                now = max(now, queues_allow_from(region, earlier, len(history), i))
            recent = [(region.timings[j], at) for past in history[-8:] for j, at in past.items()]
            while not (
                legal_at(region, issue, i, now)
                and all(allows(timing, region.timings[i], now - at) for timing, at in recent)
            ):
                now += 1
            issue[i] = now
        history.append(issue)
        starts.append(issue[order[0]])
        now = max(at + region.timings[i].issue for i, at in issue.items()) + region.loop.branch
    return starts
