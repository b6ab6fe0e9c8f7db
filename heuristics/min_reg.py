"""LLVM's `iterative-minreg`: top down, by the graph's shape alone."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from heuristics.common.dag import DATA, Dag
from heuristics.common.groups import FollowsHints, follow_group_hints
from heuristics.common.picks import ONLY_CHOICE, ListStrategy, Outcome, source_order
from optsched.core.region import Region
from optsched.parameters import Fixed, Ranking, check_ranking
from optsched.strategy import Pick

RULES = ("priority", "fewest-not-ready", "most-ready")
_WORDS = {
    "priority": "released or bumped last",
    "fewest-not-ready": "fewest successors left waiting",
    "most-ready": "most successors made ready",
}


@dataclass(frozen=True)
class MinReg(FollowsHints, ListStrategy):
    """Finishes what it has begun, so that few values are live at once."""

    rules: Annotated[tuple[str, ...], Ranking] = RULES
    bump: bool = True  # after a pick that readies nothing, go on to what its readers still need
    hints: Annotated[bool, Fixed] = True  # follow `sched_group_barrier` and `iglp_opt`
    smallest_region: Annotated[int, Fixed] = 3

    def __post_init__(self) -> None:
        check_ranking("rules", self.rules, RULES)

    def schedule(self, region: Region) -> Outcome:
        if region.size < self.smallest_region:
            return source_order(region, "the region is too small to schedule")
        dag = Dag(region)
        if self.hints:
            follow_group_hints(dag)
        state = _State(dag)
        picks = []
        for step in range(dag.size):
            picks.append(pick := state.best(self.rules))
            state.schedule(pick.instruction, step)
            if self.bump and not state.keys["most-ready"][pick.instruction]:
                state.bump(pick.instruction, step)
        return Outcome([pick.instruction for pick in picks], picks)


class _State:
    """Each rule's key for every node, kept up to date: the least wins."""

    def __init__(self, dag: Dag) -> None:
        self.dag = dag
        self.waits_for = [Counter(link.node for link in links) for links in dag.predecessors]
        self.ready = np.array([not waits for waits in self.waits_for[:-1]], bool)
        self.keys = {rule: np.zeros(dag.size, np.int64) for rule in RULES}
        self.keys["fewest-not-ready"] += [len(links) for links in dag.successors[:-1]]
        self.ancestors = dag.ancestors()
        for node in range(dag.size + 1):
            self._note_last_predecessor(node)

    def best(self, rules: tuple[str, ...]) -> Pick:
        nodes: NDArray[np.intp] = self.ready.nonzero()[0]
        decided = ONLY_CHOICE
        for rule in rules:
            if len(nodes) > 1:
                keys = self.keys[rule][nodes]
                nodes, decided = nodes[keys == keys.min()], _WORDS[rule]
        return Pick(int(nodes[0]), "source order" if len(nodes) > 1 else decided)

    def schedule(self, node: int, step: int) -> None:
        self.ready[node] = False
        for after in {link.node for link in self.dag.successors[node]}:
            del self.waits_for[after][node]
            self._note_last_predecessor(after)
            if not self.waits_for[after] and after != self.dag.exit:
                self.ready[after] = True
                self.keys["priority"][after] = -step

    def bump(self, node: int, step: int) -> None:
        needed = 0
        for after, kind, _ in self.dag.successors[node]:
            if kind in DATA and after != self.dag.exit:
                needed |= self.ancestors[after]
        packed = np.frombuffer(needed.to_bytes(self.dag.size // 8 + 1, "little"), np.uint8)
        bits = np.unpackbits(packed, count=self.dag.size, bitorder="little").view(bool)
        self.keys["priority"][bits & self.ready] = -step

    def _note_last_predecessor(self, node: int) -> None:
        if len(self.waits_for[node]) == 1:
            [(last, edges)] = self.waits_for[node].items()
            self.keys["fewest-not-ready"][last] -= edges
            self.keys["most-ready"][last] -= edges
