"""The pipeline's vocabulary: one side's counters, and what it can say of an LDS read or an MFMA."""

from heuristics.default.balance import BalancedSide
from heuristics.pipeline.settings import PipelineSettings

OTHER, READ, MFMA = range(3)
Score = tuple[int, ...]  # the least is the best
NO_SCORE: Score = (1 << 30,)


class Consumers:
    """What each read still feeds. Both sides share it, and it changes only as nodes are scheduled."""

    def __init__(self, side: BalancedSide, kinds: list[int], walk_depth: int) -> None:
        self.dag, self.scheduled, self.kinds, self.walk_depth = side.dag, side.scheduled, kinds, walk_depth
        self.reads_of = [
            [link.node for link in links if kinds[link.node] == READ] if kind == MFMA else []
            for kind, links in zip(kinds, self.dag.predecessors, strict=True)
        ]
        self._facts: dict[int, tuple[int, Score, Score]] = {}
        self._scores: dict[int, Score] = {}
        self._walkers: dict[int, list[int]] = {}  # for each node, the remembered scores whose walk met it

    def note_scheduled(self, node: int) -> None:
        fed = (link.node for link in self.dag.successors[node])
        for changed in {node}.union(*(self.reads_of[mfma] for mfma in (node, *fed))):
            self._facts.pop(changed, None)
            for walker in self._walkers.pop(changed, ()):
                self._scores.pop(walker, None)

    def open(self, read: int) -> list[int]:
        """The unscheduled MFMAs that it feeds."""
        successors = self.dag.successors[read]
        return [node for node, _, _ in successors if self.kinds[node] == MFMA and not self.scheduled[node]]

    def unlocks(self, read: int) -> int:
        """How many of those wait for nothing else."""
        return self._about(read)[0]

    def tie_break(self, read: int) -> Score:
        return self._about(read)[2]

    def score(self, node: int) -> Score:
        """The best direct score on a short walk from the node."""
        if node not in self._scores:
            seen = {node}
            self._scores[node] = self._walk(node, self.walk_depth, seen)
            for each in seen:
                self._walkers.setdefault(each, []).append(node)
        return self._scores[node]

    def _walk(self, node: int, depth: int, seen: set[int]) -> Score:
        best = self._about(node)[1] if self.kinds[node] == READ else NO_SCORE
        if not depth:
            return best
        for after, _, _ in self.dag.successors[node]:
            if after not in seen and self.kinds[after] != MFMA and not self.scheduled[after]:
                seen.add(after)
                best = min(best, self._walk(after, depth - 1, seen))
        return best

    def _about(self, read: int) -> tuple[int, Score, Score]:
        """Its unlocks, its direct score, and its key in rule F17."""
        if read not in self._facts:
            everyone, unblocked = [], []
            for mfma in self.open(read):
                missing = sum(other != read and not self.scheduled[other] for other in self.reads_of[mfma])
                everyone.append((missing, len(self.reads_of[mfma]) - missing, mfma))
                if all(self.kinds[n] == READ or self.scheduled[n] for n, _, _ in self.dag.predecessors[mfma]):
                    unblocked.append(everyone[-1])
            unlocks = sum(missing == 0 for missing, _, _ in unblocked)
            least, present, index = _summary(everyone)
            score = (least, -unlocks, -present, index) if everyone else NO_SCORE
            missing, present, index = _summary(unblocked)
            self._facts[read] = unlocks, score, (missing, index, -present, -unlocks, least)
        return self._facts[read]


def _summary(consumers: list[tuple[int, int, int]]) -> tuple[int, int, int]:
    """The least missing, and among those the most present and the least index. LLVM's "none" compares as -1."""
    least = min((missing for missing, _, _ in consumers), default=-1)
    nearest = [each for each in consumers if each[0] == least]
    return least, max((each[1] for each in nearest), default=0), min((each[2] for each in nearest), default=-1)


class Fragments:
    """One side's state. `live` counts reads taken less MFMAs taken, and is not register liveness."""

    def __init__(self, side: BalancedSide, consumers: Consumers, settings: PipelineSettings) -> None:
        self.side, self.consumers, self.settings, self.kinds = side, consumers, settings, consumers.kinds
        self.started = self.after_read = False
        self.taken = self.live = self.reads_since = self.mfmas_since = self.pairs = 0
        self.last_read = -1
        self.age: dict[int, int] = {}
        self.deferred: dict[int, int] = {}
        self._drainable: set[int] | None = None

    def take(self, node: int) -> None:
        settings = self.settings
        self.after_read = self.kinds[node] == READ
        if self.after_read:
            self.live += 1
            self.reads_since += self.started
            self.mfmas_since, self.last_read, self.age[node] = 0, node, 0
        elif self.kinds[node] == MFMA:
            self.pairs += self.started and self.reads_since >= settings.read_group
            self.started, self.reads_since = True, 0
            self.taken += 1
            self.live = max(0, self.live - 1)
            for read in self.consumers.reads_of[node]:
                self.age.pop(read, None)
            if not self.stall(node):
                self.mfmas_since += 1
                self.age = {read: age + 1 for read, age in self.age.items() if age < settings.maturity}

    def begin_pick(self) -> None:
        self._drainable = None

    @property
    def window(self) -> int:
        return self.settings.window if self.started else min(self.settings.window, self.settings.prologue_reads)

    @property
    def cap(self) -> int:
        return self.window if self.started or self.live >= self.window else self.settings.max_window

    def queued(self, kind: int) -> list[int]:
        return [node for node in self.side.available + self.side.pending if self.kinds[node] == kind]

    def stall(self, node: int) -> int:
        return max(self.side.ready_stall(node), self.side.issue_stall(node))

    def waiting(self, node: int) -> bool:
        """An MFMA whose operands have not arrived."""
        return self.kinds[node] == MFMA and self.side.ready[node] > self.side.clock

    def ready(self, node: int) -> bool:
        """An MFMA whose operands have."""
        return self.kinds[node] == MFMA and self.side.ready[node] <= self.side.clock

    def free(self, node: int) -> bool:
        """A ready MFMA that the matrix unit can take now."""
        return self.ready(node) and not self.side.issue_stall(node)

    def blocked(self, node: int) -> bool:
        """A ready MFMA that it cannot."""
        return self.ready(node) and self.side.issue_stall(node) > 0

    def drainable(self, node: int) -> bool:
        """An MFMA that the matrix unit can take now, and whose operands are at most `drain` cycles away."""
        side = self.side
        return self.kinds[node] == MFMA and not side.issue_stall(node) and side.ready_stall(node) <= self.settings.drain

    def spacing(self, mfma: int) -> int:
        """The MFMAs since the youngest of its reads."""
        ages = (self.age[read] for read in self.consumers.reads_of[mfma] if read in self.age)
        return min(ages, default=self.settings.maturity)

    def early(self, node: int) -> bool:
        """An MFMA that would come fewer than `maturity` MFMAs after one of its reads."""
        return self.kinds[node] == MFMA and self.spacing(node) < self.settings.maturity

    def stalls_on_last_read(self, node: int) -> bool:
        """An MFMA that would stall on the read just taken."""
        return self.waiting(node) and self.after_read and self.last_read in self.consumers.reads_of[node]

    def cover(self, read: int) -> int:
        """The drainable MFMAs that do not need this read, and so could hide its latency."""
        if self._drainable is None:
            self._drainable = set(filter(self.drainable, self.queued(MFMA)))
        return len(self._drainable) - len(self._drainable.intersection(self.consumers.open(read)))

    def is_useful_read(self, node: int) -> bool:
        """A read that can issue now, and that an unscheduled MFMA needs."""
        return self.kinds[node] == READ and not self.stall(node) and bool(self.consumers.open(node))

    def between_groups(self, window: int) -> bool:
        """A group of MFMAs has just gone, and the window has room."""
        full_group = self.mfmas_since >= self.settings.mfma_group
        return self.started and not self.after_read and full_group and self.live < window

    def hideable(self, read: int, mfma: int, window: int) -> bool:
        """Between groups: whether the read unlocks an MFMA, or will once this one has gone."""
        if not self.between_groups(window):
            return False
        predecessors, scheduled = self.side.dag.predecessors, self.side.scheduled
        return self.consumers.unlocks(read) > 0 or any(
            {node for node, _, _ in predecessors[consumer] if node == mfma or not scheduled[node]} - {read} == {mfma}
            for consumer in self.consumers.open(read)
        )

    def pullable(self, node: int, loosely: bool = False) -> bool:
        """A read that can issue now, unlocks a group of MFMAs, and has another group to hide behind."""
        group = self.settings.mfma_group
        if self.kinds[node] != READ or not self.started or self.after_read or self.live >= self.window + loosely:
            return False
        return not self.stall(node) and self.consumers.unlocks(node) >= group and self.cover(node) >= group

    def read_rank(self, read: int) -> tuple[int, int, Score, int]:
        return -self.consumers.unlocks(read), -self.cover(read), self.consumers.score(read), read
