"""One pass of the list scheduler, timed by the machine's own rules as it goes."""

from heuristics.learned.choice import choose, urgency, urgency_of
from heuristics.learned.registers import PICKED, count_pick
from heuristics.learned.rows import insert_sorted, overwrite, remove
from heuristics.learned.rule import CARRIED_HEIGHT, CARRIED_WAIT
from heuristics.learned.state import NONE, Moment, Pass
from optsched.timing.hazards import occupy
from optsched.timing.issue import clear, join_queues


def run_pass(this: Pass, previous_length: int) -> tuple[int, int]:
    """Fills in the order and its cycles. Returns its length, and the cycles that it is expected to take."""
    moment = begin(this, previous_length)
    draining = 0
    for work in this.picks.queue_left:
        draining = max(draining, work)
    for _ in range(len(this.graph.kind)):
        moment = commit(this, moment, choose(this, moment))
    cycle, order, carried = this.picks.cycle, this.picks.order, this.graph.carried
    expected = moment.port_free - cycle[order[-1 if this.graph.upward else 0]]
    for edge in range(len(carried)):
        row = carried[edge]
        expected = max(expected, draining, (cycle[row[0]] + row[2] - cycle[row[1]]) // row[3])
    return moment.port_free, expected


def begin(this: Pass, previous_length: int) -> Moment:
    """The cycles of the pass before, which went the other way, are still in place."""
    graph, picks, size = this.graph, this.picks, len(this.graph.kind)
    overwrite(picks.previous, picks.cycle)
    overwrite(picks.waiting, graph.predecessors)
    clear(picks.cycle, this.machine)
    _find_heights(this, previous_length)
    for kind in range(len(picks.ready_count)):
        picks.ready_count[kind] = 0
    for queue in range(len(picks.queue_left)):
        picks.queue_left[queue] = 0
    issue_left = matrix_left = 0
    for step in range(size):
        index = size - 1 - step if graph.upward else step
        kind = graph.kind[index]
        issue_left += graph.issue_cycles[kind]
        matrix_left += graph.matrix_cycles[kind]
        if graph.queue_of[kind] >= 0:
            picks.queue_left[graph.queue_of[kind]] += graph.queue_cycles[kind]
        if not picks.waiting[index]:
            _release(this, index, 0)
    return Moment(0, 0, 0, 0, NONE, issue_left, matrix_left)


def _find_heights(this: Pass, length: int) -> None:
    """An edge round the back edge holds up its reader and hurries its writer, by where the other end last stood."""
    graph, height, operands, previous = this.graph, this.picks.height, this.picks.operands, this.picks.previous
    size, first_edge, after, latency = len(height), graph.first_edge, graph.after, graph.latency
    for index in range(size):
        height[index] = operands[index] = 0
    for edge in range(len(graph.carried)):
        row = graph.carried[edge]
        writer, reader, left = row[0], row[1], max(row[2] - (row[3] - 1) * length, 0)
        operands[reader] = max(operands[reader], int(left * this.rule[CARRIED_WAIT]) - previous[writer])
        height[writer] = max(height[writer], int(left * this.rule[CARRIED_HEIGHT]) - (length - previous[reader]))
    for step in range(size):
        index = step if graph.upward else size - 1 - step
        for edge in range(first_edge[index], first_edge[index + 1]):
            if height[after[edge]] + latency[edge] > height[index]:
                height[index] = height[after[edge]] + latency[edge]


def _release(this: Pass, index: int, step: int) -> None:
    picks, kind = this.picks, this.graph.kind[index]
    picks.released[index] = step
    picks.key[index] = -urgency(this.rule, urgency_of(this, index))
    insert_sorted(picks.ready[kind], picks.ready_count[kind], index, picks.key)
    picks.ready_count[kind] += 1


def commit(this: Pass, moment: Moment, kind: int) -> Moment:
    """Issue the candidate of this kind."""
    graph, ranges, pressure, machine, picks, _, guarded = this
    step, front, now, _, _, issue_left, matrix_left = moment
    index, start, queue = picks.candidate[kind], picks.start[kind], graph.queue_of[kind]
    operands, waiting, size, turn = picks.operands, picks.waiting, len(graph.kind), start
    if queue >= 0:
        turn = join_queues(graph.queues, machine, kind, operands[index] if graph.upward else start)
        picks.queue_left[queue] -= graph.queue_cycles[kind]
    occupy(graph.gap, graph.holes, machine.free, machine.closed, kind, now, start)
    picks.order[size - 1 - step if graph.upward else step], picks.cycle[index] = index, start
    remove(picks.ready[kind], picks.ready_count[kind], index)
    picks.ready_count[kind] -= 1
    count_pick(ranges, pressure, index, front, guarded)
    for edge in range(graph.first_edge[index], graph.first_edge[index + 1]):
        after, arrives = graph.after[edge], (turn if graph.from_turn[edge] else start) + graph.latency[edge]
        operands[after] = arrives if arrives > operands[after] else operands[after]
        waiting[after] -= 1
        if not waiting[after]:
            _release(this, after, step + 1)
    while front < size and pressure.place[pressure.at_place[front]] == PICKED:
        front += 1
    issue, matrix = graph.issue_cycles[kind], graph.matrix_cycles[kind]
    return Moment(step + 1, front, start, start + issue, kind, issue_left - issue, matrix_left - matrix)
