"""The default scheduler with the pipeline's rules: a side's candidate, and the choice between the sides (S1 to S13)."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from heuristics.common.dag import Dag
from heuristics.common.picks import Rule, narrow
from heuristics.default.balance import BalancedSide, Policy
from heuristics.default.bidirectional import Bidirectional, Choice
from heuristics.default.settings import Limits
from heuristics.pipeline.fragments import MFMA, NO_SCORE, OTHER, READ, Consumers, Fragments
from heuristics.pipeline.rules import Comparison
from heuristics.pipeline.settings import PipelineSettings
from optsched.core.region import Region


class FragmentScheduler(Bidirectional):
    settings: PipelineSettings

    def __init__(self, region: Region, dag: Dag, settings: PipelineSettings, limits: Limits, kinds: list[int]) -> None:
        super().__init__(region, dag, settings, limits)
        self.kinds = kinds
        self.consumers = Consumers(self.top, kinds, settings.walk_depth)
        self.states = {side.top: Fragments(side, self.consumers, settings) for side in (self.top, self.bottom)}

    def taking(self, side: BalancedSide, node: int) -> None:
        self.states[side.top].take(node)
        self.consumers.note_scheduled(node)
        for state in self.states.values():
            state.begin_pick()

    def forced(self, choice: Choice) -> Choice:
        return (self.settings.direction == "top-down" and self._filler(choice)) or choice

    def candidate(self, side: BalancedSide) -> Choice:
        return self.best(side, side.policy(self.critical_path))

    def best(self, side: BalancedSide, policy: Policy) -> Choice:
        state, first = self.states[side.top], self.register_rules(side)
        comparison = Comparison(state)
        nodes, rule = narrow(side.available, first)
        node, rule = _scan(comparison, nodes, rule, self.later_rules(side, policy))
        loosely = state.ready(node)
        if not state.waiting(node) and not state.pullable(node, loosely):
            pullable = (read for read in side.available if self.kinds[read] == READ and state.pullable(read, loosely))
            if pulled := _least(state, "a read pulled forward", pullable, state.read_rank):
                return pulled
        kept = self.kinds[node] == READ and state.between_groups(self.settings.max_window)
        kept = kept and self.consumers.unlocks(node) > 0 and any(map(state.ready, side.pending))
        if not kept and self.scans_pending(side):
            nodes, reason = narrow([node, *side.pending], first)
            winner, reason = _scan(comparison, nodes, reason, self.resource_rules(policy))
            if winner != node:
                return Choice(side, winner, reason, pending=True)
        return Choice(side, node, rule)

    def between(self, top: Choice, bottom: Choice) -> Choice:
        return next(filter(None, self._side_rules(top, bottom)), None) or super().between(top, bottom)

    def _side_rules(self, top: Choice, bottom: Choice) -> Iterator[Choice | None]:
        """What each of S1 to S13 picks, in turn."""
        upper, lower, settings, kinds = self.states[True], self.states[False], self.settings, self.kinds
        t, b = top.node, bottom.node
        overfull = kinds[t] == READ and upper.live >= upper.window
        prologue = not upper.started and (upper.live > 0 or kinds[t] != OTHER or self.consumers.score(t) != NO_SCORE)
        first = None
        if prologue and overfull:
            first = _least(upper, "S2 the first MFMA", upper.queued(MFMA), lambda n: (upper.stall(n), n))
        steady = self._steady_mfma() if upper.started and kinds[t] == READ else None
        bottom_filler = self._bottom_filler(b) if kinds[t] != READ else None

        if (mfma := first or steady) and upper.stall(mfma.node) and upper.taken < settings.ramp_mfmas:
            fillers = (n for n in upper.queued(OTHER) if not upper.stall(n) and self._harmless(n))
            yield _least(upper, "S1 fills the ramp-up", fillers, int)
        yield first
        yield self._read_pair()
        yield steady
        if (upper.started or prologue) and kinds[b] == MFMA and lower.mfmas_since >= settings.epilogue_mfmas:
            yield _by("S5 the bottom has taken enough MFMAs", top)
        pair_open = lower.after_read and lower.reads_since < settings.read_group
        if lower.started and pair_open and lower.live < settings.max_window:
            yield _least(lower, "S6 completes a group of reads", _prompt_reads(lower), lower.read_rank)
        if prologue and not overfull:
            yield _by("S7 the prologue", top)
        if kinds[t] == READ and not upper.pullable(t, loosely=True):
            yield self._filler(top)
        for state, own, other in ((upper, top, b), (lower, bottom, t)):
            if state.early(other) and (
                state.is_useful_read(own.node) or (state.drainable(own.node) and not state.early(own.node))
            ):
                yield _by("S9 puts off an early MFMA", own)
        yield bottom_filler
        if upper.started and not overfull and (kinds[t] == READ or upper.ready(t)):
            yield _by("S11 the top keeps the pipeline going", top)
        stalls = {top: self.top.ready_stall(t), bottom: self.bottom.ready_stall(b)}
        if kinds[b] == READ and stalls[bottom] and kinds[t] != OTHER and not stalls[top]:
            yield _by("S12 the bottom's read would stall", top)
        challenger, other_side = (bottom, top) if bottom.pending else (top, bottom)
        if stalls[challenger] < stalls[other_side]:
            yield _by("S13 the side that stalls less", challenger)

    def _steady_mfma(self) -> Choice | None:
        state, settings = self.states[True], self.settings
        in_step = state.pairs >= settings.ramp_pairs and state.mfmas_since < settings.mfma_group
        if state.reads_since < settings.read_group and not in_step:
            return None
        near = (node for node in state.queued(MFMA) if state.stall(node) <= settings.drain)
        return _least(state, "S4 the steady MFMA", near, lambda node: (state.early(node), state.stall(node), node))

    def _read_pair(self) -> Choice | None:
        state, settings = self.states[True], self.settings
        if not state.started or state.live >= settings.max_window:
            return None
        if state.after_read:
            wanted = 1 if state.reads_since < settings.read_group else 0
        else:
            due = state.mfmas_since >= (1 if state.pairs < settings.ramp_pairs else settings.mfma_group)
            wanted = settings.pair_reads if due else 0
        reads = _prompt_reads(state) if wanted else []
        return _least(state, "S3 a pair of reads", reads, state.read_rank) if len(reads) >= wanted else None

    def _bottom_filler(self, read: int) -> Choice | None:
        state = self.states[False]
        if not state.started or self.kinds[read] != READ or state.deferred.get(read, 0) > self.settings.maturity:
            return None
        if not any(self.kinds[node] == MFMA and self.scheduled[node] for node, _, _ in self.dag.successors[read]):
            return None
        others = (n for n in state.queued(MFMA) if read not in self.consumers.reads_of[n])
        near = (node for node in others if state.stall(node) <= self.settings.drain)
        filler = _least(
            state, "S10 an MFMA spaces a read", near, lambda n: (state.stall(n), self.bottom.ready_stall(n))
        )
        if filler:
            state.deferred[read] = state.deferred.get(read, 0) + 1
        return filler

    def _filler(self, choice: Choice) -> Choice | None:
        """S8: an MFMA that lets the recent reads age, in place of another read."""
        state = self.states[True]
        if not state.started or self.kinds[choice.node] != READ:
            return None

        def benefit(mfma: int) -> int:
            consumed = self.consumers.reads_of[mfma]
            return sum(self.settings.maturity - age for read, age in state.age.items() if read not in consumed)

        useful = (n for n in state.queued(MFMA) if state.drainable(n) and benefit(n) > 0 and state.spacing(n) > 0)
        pending = set(self.top.pending)
        return _least(
            state,
            "S8 an MFMA ages the reads",
            useful,
            lambda node: (-benefit(node), -state.spacing(node), state.stall(node), node in pending, node),
        )

    def _harmless(self, node: int) -> bool:
        cost = self.dag.costs[node]
        return not (cost.may_load or cost.may_store or cost.side_effects)


def _by(rule: str, choice: Choice) -> Choice:
    return choice._replace(rule=f"{rule} ({choice.rule})")


def _prompt_reads(state: Fragments) -> list[int]:
    return [read for read in state.queued(READ) if not state.stall(read)]


def _least(state: Fragments, rule: str, nodes: Iterable[int], key: Callable[[int], Any]) -> Choice | None:
    node = min(nodes, key=key, default=None)
    return None if node is None else Choice(state.side, node, rule, node in state.side.pending)


def _scan(comparison: Comparison, nodes: list[int], rule: str, later: list[Rule]) -> tuple[int, str]:
    """Each node challenges the incumbent in turn, because the pipeline's rules are not transitive."""
    keys = list(zip(*(keys_of(nodes) or () for _, keys_of in later), strict=True)) or [()] * len(nodes)
    best, tied_with = 0, None
    for place in range(1, len(nodes)):
        verdict = comparison.verdict(nodes[best], nodes[place])
        wins = verdict[0] if verdict else keys[place] < keys[best]
        rule, tied_with = (verdict[1], None) if verdict else (rule, best if wins else place)
        if wins:
            best = place
    if tied_with is not None:
        pairs = zip(later, keys[best], keys[tied_with], strict=True)
        rule = next((name for (name, _), own, other in pairs if own != other), rule)
    return nodes[best], rule
