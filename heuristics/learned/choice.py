"""Chooses the next instruction: first one candidate of each kind, and then the best of those."""

from typing import NamedTuple

from heuristics.learned.registers import may_go
from heuristics.learned.rows import weighted_sum
from heuristics.learned.rule import (
    FIRST_CLASS,
    FIRST_URGENCY,
    HALF_BEHIND,
    HALF_DELAY,
    HALF_STALL,
    HALF_TIGHT,
    MOST_QUEUE_LOAD,
    PER_REGISTER,
    PER_STALL,
    PER_TIGHT_REGISTER,
    SGPR_MARGIN,
    SGPR_SCALE,
    Candidate,
    Urgency,
)
from heuristics.learned.state import NONE, Moment, Pass
from optsched.timing.hazards import first_legal, queue_room
from optsched.timing.issue import DEPTH

LOOKED_AT = 8  # the most urgent ready instructions of each kind
NEVER = 1 << 60


class CandidateSummary(NamedTuple):
    """What the candidates are measured against."""

    candidates: int
    leader: int  # the kind of the most urgent
    matrix: int  # that of the matrix instruction which could issue first, or `NONE`
    soonest: int  # the first cycle at which any could issue
    work_left: int  # cycles: on the port, on the matrix unit, or along the longest path


def urgency_of(this: Pass, index: int) -> Urgency:
    picks, size = this.picks, len(this.graph.kind)
    return Urgency(
        height=float(picks.height[index]),
        previous=float(picks.previous[index]),
        reference=float(size - this.pressure.place[index]),
        source=float(index + 1 if this.graph.upward else size - index),
        released=float(picks.released[index]),
        operands=float(picks.operands[index]),
        sgprs=float(SGPR_SCALE * this.pressure.growth[-1][index] if this.ranges.margin[-1] == SGPR_MARGIN else 0),
    )


def tightness(this: Pass) -> float:
    """From 0 with vector registers to spare, to 1 at a target."""
    room, target, live = NEVER, this.pressure.target, this.pressure.live
    for limit in range(len(live)):
        if this.ranges.margin[limit] != SGPR_MARGIN and target[limit] - live[limit] < room:
            room = target[limit] - live[limit]
    return HALF_TIGHT / (HALF_TIGHT + room) if room > 0 else 1.0


def kind_is_free(this: Pass, kind: int, now: int) -> int:
    """The cycle from which the port, the units and the queue can take this kind."""
    machine, queue = this.machine, this.graph.queue_of[kind]
    free: int = machine.free[kind] if machine.free[kind] > now else now
    if queue < 0:
        return free
    room = int(queue_room(machine.leaving[queue], machine.entered[queue], this.graph.queues[queue][DEPTH]))
    # From the bottom, an access's turn in its queue comes before its issue.
    return max(free, room, machine.served[queue] if this.graph.upward else 0)


def nominate(this: Pass, kind: int, index: int, free: int, now: int) -> None:
    this.picks.candidate[kind] = index
    this.picks.start[kind] = first_legal(free, this.machine.closed[kind], now, this.picks.operands[index])


def find_candidates(this: Pass, moment: Moment, tight: float) -> None:
    graph, ranges, pressure, _, picks, rule, guarded = this
    key, operands, ready_count, growth = picks.key, picks.operands, picks.ready_count, pressure.growth[0]
    per_stall, per_register = rule[PER_STALL], rule[PER_REGISTER] + rule[PER_TIGHT_REGISTER] * tight
    in_turn = pressure.at_place[moment.front]
    for kind in range(len(ready_count)):
        picks.candidate[kind] = NONE
        if not ready_count[kind]:
            continue
        free, ready = kind_is_free(this, kind, moment.now), picks.ready[kind]
        best, least = in_turn if graph.kind[in_turn] == kind else NONE, float(NEVER)
        for position in range(ready_count[kind] if ready_count[kind] < LOOKED_AT else LOOKED_AT):
            index = ready[position]
            cost = key[index] + per_register * growth[index]
            if operands[index] > free:
                cost += per_stall * (operands[index] - free)
            if cost < least and (not guarded or may_go(ranges, pressure, index, moment.front)):
                best, least = index, cost
        if best != NONE:
            nominate(this, kind, best, free, moment.now)


def summary_of(this: Pass, moment: Moment) -> CandidateSummary:
    candidate, start, key, height = this.picks.candidate, this.picks.start, this.picks.key, this.picks.height
    count, leader, matrix, soonest, left = 0, NONE, NONE, NEVER, max(moment.issue_left, moment.matrix_left, 1)
    for kind in range(len(candidate)):
        index = candidate[kind]
        if index != NONE:
            count += 1
            soonest = start[kind] if start[kind] < soonest else soonest
            left = height[index] if height[index] > left else left
            if leader == NONE or key[index] < key[candidate[leader]]:
                leader = kind
            if this.graph.matrix_cycles[kind] and (matrix == NONE or start[kind] < start[matrix]):
                matrix = kind
    return CandidateSummary(count, leader, matrix, max(soonest, moment.port_free), left)


def features_of(this: Pass, moment: Moment, summary: CandidateSummary, kind: int, tight: float) -> Candidate:
    picks, gap, queue = this.picks, this.graph.gap[kind], this.graph.queue_of[kind]
    _, leader, matrix, soonest, left = summary
    index, start = picks.candidate[kind], picks.start
    stall, behind = start[kind] - soonest, picks.key[index] - picks.key[picks.candidate[leader]]
    to_leader = 0 if kind == leader else start[kind] + gap[leader] - start[leader]
    to_matrix = 0 if kind == matrix or matrix == NONE else start[kind] + gap[matrix] - start[matrix]
    growth = this.pressure.growth[0][index] / 4
    return Candidate(
        stalls=1.0 if stall > 0 else 0.0,
        stall=stall / (stall + HALF_STALL) if stall > 0 else 0.0,
        leads=1.0 if kind == leader else 0.0,
        behind=behind / (behind + HALF_BEHIND),
        delays_leader=to_leader / (to_leader + HALF_DELAY) if to_leader > 0 else 0.0,
        delays_matrix=to_matrix / (to_matrix + HALF_DELAY) * moment.matrix_left / left if to_matrix > 0 else 0.0,
        critical=picks.height[index] / left,
        queue_load=min(picks.queue_left[queue] / left, MOST_QUEUE_LOAD) if queue >= 0 else 0.0,
        repeats=1.0 if kind == moment.last_kind else 0.0,
        in_turn=1.0 if this.pressure.place[index] == moment.front else 0.0,
        growth=growth,
        tight_growth=growth * tight,
    )


def urgency(rule: list[float], features: Urgency) -> float:
    return weighted_sum(rule[FIRST_URGENCY:], features)


def score(rule: list[float], features: Candidate, class_of: int) -> float:
    return weighted_sum(rule, features) + rule[FIRST_CLASS + class_of]


def choose(this: Pass, moment: Moment) -> int:
    """The kind whose candidate goes next."""
    tight = tightness(this)
    find_candidates(this, moment, tight)
    summary = summary_of(this, moment)
    chosen, highest, candidate = summary.leader, -float(NEVER), this.picks.candidate
    for kind in range(len(candidate) if summary.candidates > 1 else 0):
        if candidate[kind] != NONE:
            total = score(this.rule, features_of(this, moment, summary, kind, tight), this.graph.class_of[kind])
            if total > highest:
                chosen, highest = kind, total
    return chosen
