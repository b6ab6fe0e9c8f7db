"""One end of a list scheduler: its clock, its two queues and what it has placed."""

from heuristics.common.dag import WEAK, Dag


class Side:
    """A node is Available once this side has placed all that must go before it, and Pending while it cannot issue."""

    def __init__(self, dag: Dag, top: bool, scheduled: list[bool], capacity: int) -> None:
        self.dag, self.top, self.scheduled, self.capacity = dag, top, scheduled, capacity
        self.ahead, self.behind = (dag.successors, dag.predecessors) if top else (dag.predecessors, dag.successors)
        self.weak_left = [0] * (dag.size + 1)
        for node in dag.cluster:
            self.weak_left[node] = sum(link.kind == WEAK for link in self.behind[node])
        self.left = [len(links) - weak for links, weak in zip(self.behind, self.weak_left, strict=True)]
        self.ready = [0] * (dag.size + 1)
        self.hold = [cost.resources.get("xdl", 0) for cost in dag.costs]
        self.clock = 0
        self.matrix_cycle: int | None = None  # at the top, when XDL is free; at the bottom, when it was last taken
        self.available: list[int] = []
        self.pending: list[int] = []
        self.placed: list[int] = []
        self._moves: list[tuple[int, int]] = []
        self._advanced = False

    def start(self) -> None:
        roots = [node for node in range(self.dag.size) if not self.left[node]]
        for node in roots if self.top else reversed(roots):
            self.release(node)
        if not self.top:
            self._release_neighbours(self.dag.exit)

    def issue_stall(self, node: int) -> int:
        """Cycles until the matrix unit can take the node."""
        if not self.hold[node] or self.matrix_cycle is None:
            return 0
        return max(0, self.matrix_cycle + (0 if self.top else self.hold[node]) - self.clock)

    def ready_stall(self, node: int) -> int:
        return max(0, self.ready[node] - self.clock)

    def blocked(self, nodes: list[int]) -> set[int]:
        """Those that cannot issue now, whether or not their operands are ready."""
        if self.matrix_cycle is None or (self.top and self.matrix_cycle <= self.clock):
            return set()
        hold, since = self.hold, 0 if self.top else self.clock - self.matrix_cycle
        return {node for node in nodes if hold[node] > since}

    def refresh(self) -> None:
        """Sorts the queues out, and waits until something is Available."""
        if self._advanced:
            self._promote()
        _move(self.available, self.pending, self.blocked(self.available), len(self.available))
        while not self.available:
            self.advance(self.clock + 1)
            self._promote()

    def advance(self, cycle: int) -> None:
        self.clock, self._advanced = cycle, True

    def wait_for(self, node: int) -> None:
        """Lets time pass until a node that was picked from Pending can issue."""
        if self.ready[node] > self.clock:
            self.advance(self.ready[node])
        while self.blocked([node]):
            self.advance(self.clock + 1)
        self._promote()

    def remove(self, node: int) -> None:
        if not self.left[node]:
            queue = self.available if node in self.available else self.pending
            queue[queue.index(node)] = queue[-1]
            queue.pop()

    def place(self, node: int) -> None:
        """Issues a node that has been removed from the queues."""
        self.scheduled[node] = True
        self.placed.append(node)
        self.ready[node] = max(self.ready[node], self.clock)
        cycle = max(self.ready[node], self.clock + self.issue_stall(node))
        if self.hold[node]:
            self.matrix_cycle = cycle + self.hold[node] if self.top else cycle
        self.issue(node, cycle)
        if cycle + self.dag.costs[node].micro_ops > self.clock:
            self.advance(cycle + self.dag.costs[node].micro_ops)
        self._release_neighbours(node)
        if physical_moves := self.dag.view.physical_moves:
            for other, kind, _ in self.behind[node]:
                if kind == "physical" and other in physical_moves and len(self.ahead[other]) == 1:
                    self._moves.append((other, node))

    def issue(self, node: int, cycle: int) -> None:
        """Called as a node issues, for a side that keeps more accounts."""

    def sequence(self) -> list[int]:
        """What was placed, with each move that serves one instruction's physical register next to it."""
        moved, served = {move for move, _ in self._moves}, dict[int, list[int]]()
        for move, node in self._moves:
            served.setdefault(node, []).append(move)
        return [
            each for node in self.placed for each in (*served.get(node, ()), node) if each != node or node not in moved
        ]

    def bias(self, node: int, others_left: int) -> int:
        """1 to place a physical register's move now, -1 to put it off. `others_left` counts what waits for it."""
        move = self.dag.view.physical_moves.get(node)
        if move is None:
            return 0
        if move == "immediate":
            return -1 if self.top else 1
        return 1 if move != ("copy-to" if self.top else "copy-from") or others_left else -1

    def _release_neighbours(self, node: int) -> None:
        ready, left, cycle = self.ready, self.left, self.ready[node]
        for other, kind, latency in self.ahead[node]:
            if kind == WEAK:
                self.weak_left[other] -= 1
                continue
            if cycle + latency > ready[other]:
                ready[other] = cycle + latency
            left[other] -= 1
            if not left[other] and other != self.dag.exit and not self.scheduled[other]:
                self.release(other)

    def release(self, node: int) -> None:
        held = len(self.available) >= self.capacity or self.blocked([node])
        (self.pending if held else self.available).append(node)

    def _promote(self) -> None:
        self._advanced = False
        room = self.capacity - len(self.available)
        if self.pending and room > 0:
            # Entries past these cannot be reached before Available is full, unless many are blocked.
            near = self.pending if len(self.pending) <= 2 * room else self.pending[:room] + self.pending[-room:]
            if len(near) < len(self.pending) and self.blocked(near):
                near = self.pending
            _move(self.pending, self.available, set(near) - self.blocked(near), room)


def _move(source: list[int], target: list[int], chosen: set[int], most: int) -> None:
    """Moves nodes from the front on. As in LLVM, the last entry fills each hole, which decides later ties."""
    place, most = 0, min(most, len(chosen))
    while most:
        if source[place] in chosen:
            target.append(source[place])
            source[place] = source[-1]
            source.pop()
            most -= 1
        else:
            place += 1
