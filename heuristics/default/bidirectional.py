"""The scheduler behind `default`: it works inwards from both ends of the region."""

from typing import NamedTuple

from heuristics.common.dag import Dag
from heuristics.common.picks import ONLY_CHOICE, Outcome, Rule, narrow
from heuristics.common.registers import SGPR, VGPR, BottomTracker, Registers, TopTracker, Tracker, in_excess, over_limit
from heuristics.default.balance import BalancedSide, Policy, is_latency_bound_loop, lead_with_deepest
from heuristics.default.settings import DefaultSettings, Limits
from optsched.core.region import Region
from optsched.strategy import Pick

_SGPR_RANK = 1 << 24  # any SGPR record is worse than any VGPR record


class Choice(NamedTuple):
    side: BalancedSide
    node: int
    rule: str
    pending: bool = False


class Bidirectional:
    def __init__(self, region: Region, dag: Dag, settings: DefaultSettings, limits: Limits) -> None:
        self.dag, self.settings = dag, settings
        self.scheduled = [False] * (dag.size + 1)
        paths = [dag.depths(), dag.heights()]
        lead_with_deepest(dag, paths[0])
        self.top, self.bottom = (
            BalancedSide(dag, top, self.scheduled, settings.available_limit, paths) for top in (True, False)
        )
        self.top.start()
        self.bottom.start()
        self.critical_path = max(paths[0][node] for node in (dag.exit, *self.bottom.available))
        self.loop_mode = is_latency_bound_loop(region, dag, paths[0], paths[1], self.critical_path)
        registers = Registers(region, whole=True)
        self.trackers: dict[bool, Tracker] = {True: TopTracker(registers), False: BottomTracker(registers)}
        self.excess, self.critical = limits
        self.met_limit = False  # some candidate would have reached a critical limit
        self.widest = max(
            (sum(registers.width[r] for r in each) for each in registers.reads + registers.writes), default=0
        )
        # LLVM sees no operand wait in a node that uses only the matrix unit.
        self.sees_stall = [bool(cost.resources.keys() - {"xdl"}) for cost in dag.costs]
        self._remembered: dict[bool, Choice] = {}

    def run(self) -> Outcome:
        picks = []
        for _ in range(self.dag.size):
            choice = self._choose()
            self.commit(choice)
            picks.append(Pick(choice.node, choice.rule, choice.side.top))
        return Outcome(self.top.sequence() + self.bottom.sequence()[::-1], picks)

    def commit(self, choice: Choice) -> None:
        side, node = choice.side, choice.node
        if choice.pending:
            side.wait_for(node)
        self.top.remove(node)
        self.bottom.remove(node)
        self.taking(side, node)
        self.trackers[side.top].schedule(node)
        side.place(node)

    def taking(self, side: BalancedSide, node: int) -> None:
        """Called just before a side places a node."""

    def _choose(self) -> Choice:
        direction = self.settings.direction
        sides = {"top-down": [self.top], "bottom-up": [self.bottom], "both": [self.bottom, self.top]}[direction]
        for side in sides:
            side.refresh()
            if len(side.available) == 1 and not self.scans_pending(side):
                return self.forced(Choice(side, side.available[0], ONLY_CHOICE))
        if direction != "both":
            return self.forced(self.best(sides[0], Policy()))
        bottom = self.candidate(self.bottom)
        return self.between(self.candidate(self.top), bottom)

    def forced(self, choice: Choice) -> Choice:
        """A pick that was not weighed against the other side's."""
        return choice

    def candidate(self, side: BalancedSide) -> Choice:
        """LLVM keeps a side's last candidate whenever the new policy is empty."""
        policy, last = side.policy(self.critical_path), self._remembered.get(side.top)
        if last and not self.scheduled[last.node] and not any(policy):
            return last._replace(pending=False)
        self._remembered[side.top] = self.best(side, policy)
        return self._remembered[side.top]

    def between(self, top: Choice, bottom: Choice) -> Choice:
        if bottom.pending:
            return top
        biases = [self._bias(choice.side, choice.node) for choice in (top, bottom)]
        if top.pending:
            return bottom._replace(pending=biases[0] != biases[1])
        clustered = [self._in_cluster(choice.side, choice.node) for choice in (top, bottom)]
        return top if (biases[0], clustered[0]) > (biases[1], clustered[1]) else bottom

    def best(self, side: BalancedSide, policy: Policy) -> Choice:
        first = self.register_rules(side)
        [node], rule = narrow(side.available, first + self.later_rules(side, policy))
        if self.scans_pending(side):
            [winner, *_], reason = narrow([node, *side.pending], first + self.resource_rules(policy))
            if winner != node:
                return Choice(side, winner, reason, pending=True)
        return Choice(side, node, rule)

    def scans_pending(self, side: BalancedSide) -> bool:
        return bool(side.pending) and len(side.available) + len(side.pending) <= self.settings.pending_limit

    def register_rules(self, side: BalancedSide) -> list[Rule]:
        rules: list[Rule] = []
        moves, tracker, excess = self.dag.view.physical_moves, self.trackers[side.top], self.excess
        if moves:
            rules.append(
                ("physical register", lambda nodes: [-self._bias(side, n) if n in moves else 0 for n in nodes])
            )
        rules.append(("register excess", lambda nodes: in_excess(tracker, nodes, excess, self.settings.look_ahead)))
        if any(tracker.pressure[file] + self.widest >= self.critical[file] for file in (VGPR, SGPR)):
            rules.append(("registers for occupancy", lambda nodes: self._critical_keys(tracker, nodes)))
            if not self.met_limit:
                scanned = side.available + side.pending if self.scans_pending(side) else side.available
                self.met_limit = any(self._critical_keys(tracker, scanned))
        return rules

    def later_rules(self, side: BalancedSide, policy: Policy) -> list[Rule]:
        ready, clock, sees_stall, reached = side.ready, side.clock, self.sees_stall, side.latency
        behind, ahead, weak = side.behind_path, side.ahead_path, side.weak_left
        latency: list[Rule] = [
            ("shorter path behind it", lambda nodes: [behind[n] if behind[n] > reached else 0 for n in nodes]),
            ("longer path ahead of it", lambda nodes: [-ahead[n] for n in nodes]),
        ]
        rules: list[Rule] = [
            *(latency if self.loop_mode else ()),
            ("smaller stall", lambda nodes: [ready[n] if ready[n] > clock and sees_stall[n] else 0 for n in nodes]),
        ]
        if side.cluster is not None:
            rules.append(("continues a cluster", lambda nodes: [not self._in_cluster(side, n) for n in nodes]))
        if self.dag.cluster:
            rules.append(("waits for no cluster", lambda nodes: [weak[n] for n in nodes]))
        rules += self.resource_rules(policy)
        if policy.reduce_latency and not self.loop_mode:
            rules += latency
        return [*rules, ("source order", lambda nodes: nodes if side.top else [-n for n in nodes])]

    def resource_rules(self, policy: Policy) -> list[Rule]:
        costs, (_, avoid, demand) = self.dag.costs, policy
        rules: list[Rule] = []
        if avoid:
            rules.append(
                ("avoids the busiest resource", lambda nodes: [costs[n].resources.get(avoid, 0) for n in nodes])
            )
        if demand:
            rules.append(
                ("uses the resource in demand", lambda nodes: [-costs[n].resources.get(demand, 0) for n in nodes])
            )
        return rules

    def _critical_keys(self, tracker: Tracker, nodes: list[int]) -> list[int]:
        vector = over_limit(tracker, nodes, VGPR, self.critical[VGPR])
        if tracker.pressure[SGPR] + self.widest < self.critical[SGPR]:
            return vector
        scalar = over_limit(tracker, nodes, SGPR, self.critical[SGPR])
        return [s + _SGPR_RANK if s > v else v for v, s in zip(vector, scalar, strict=True)]

    def _bias(self, side: BalancedSide, node: int) -> int:
        return side.bias(node, (self.bottom if side.top else self.top).left[node])

    def _in_cluster(self, side: BalancedSide, node: int) -> bool:
        return side.cluster is not None and self.dag.cluster.get(node) == side.cluster
