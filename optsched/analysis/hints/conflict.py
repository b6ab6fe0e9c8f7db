"""Decides whether any order meets a region's groups, and if none does, finds the smallest conflict."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from msgspec import Struct
from ortools.sat.python import cp_model

from optsched.analysis.hints.counting import counted_conflict
from optsched.analysis.hints.request import Filling, Slot
from optsched.core.region import Edge, Region
from optsched.solver.budget import Budget

GROUPS_SHARE = 0.6  # of the time, for the groups in conflict; the rest is for the dependences
CALL_SECONDS = 0.005  # what a repeatable run counts for each call, besides its search


class Conflict(Struct, frozen=True):
    """No order that keeps these dependences meets these groups."""

    groups: tuple[int, ...]  # their barriers
    dependences: tuple[Edge, ...]
    fewest_groups: bool  # it is proved that no fewer groups conflict
    fewest_dependences: bool  # and that these groups do not conflict through fewer dependences


class _OutOfTimeError(Exception):
    pass


def fill_groups(region: Region, pipelines: Sequence[Sequence[Slot]], budget: Budget) -> Filling | Conflict | None:
    """Members with which some order meets the groups, or why there are none. None if the time ran out."""
    groups, fewest_groups = counted_conflict(region, pipelines), True
    if groups is None or len(groups) > 2:  # one group alone is always met
        model = _Model(region, pipelines, budget)
        if groups is None:
            try:
                groups = model.core(model.full, model.full)
            except _OutOfTimeError:
                return None
        if groups is None:
            return model.filling()
        model.stop_at = (1 - GROUPS_SHARE) * budget.left
        groups, fewest_groups = model.smallest(model.full, groups)

    involved = [[slot for slot in pipeline if slot.barrier in groups] for pipeline in pipelines]
    model = _Model(region, list(filter(None, involved)), budget, optional_edges=True)
    model.cp.add_bool_and(model.full.values())
    numbers, fewest_edges = model.smallest(model.kept, list(model.kept))
    edges = tuple(model.edges[number] for number in sorted(numbers))
    return Conflict(tuple(sorted(groups)), edges, fewest_groups, fewest_edges)


class _Model:
    """Each instruction has a stage, which never falls along an edge. A group's members lie between its two cuts."""

    def __init__(
        self,
        region: Region,
        pipelines: Sequence[Sequence[Slot]],
        budget: Budget,
        *,
        optional_edges: bool = False,
    ) -> None:
        self.cp, self._solver = cp_model.CpModel(), cp_model.CpSolver()
        self._budget = budget
        self.stop_at = 0.0  # the seconds of the budget that are kept for later
        slots = [slot for pipeline in pipelines for slot in pipeline]
        candidates = {index for slot in slots for index in slot.candidates}
        self.edges = _edges_between(region, candidates)
        ends = {index for edge in self.edges for index in edge[:2]}
        self._stage = {index: self.cp.new_int_var(0, len(slots), "") for index in sorted(candidates | ends)}
        self.kept = {number: self.cp.new_bool_var("") for number in range(len(self.edges)) if optional_edges}
        for number, edge in enumerate(self.edges):
            in_order = self.cp.add(self._stage[edge.before] <= self._stage[edge.after])
            in_order.only_enforce_if([self.kept[number]] if optional_edges else [])
        self.full: dict[int, cp_model.IntVar] = {}
        self._member: dict[int, dict[int, cp_model.IntVar]] = {}
        for pipeline in pipelines:
            # Only pipelines that interleave need cuts that can move.
            ranges = [(at, at) if len(pipelines) == 1 else (0, len(slots) + 1) for at in range(len(pipeline) + 1)]
            self._add_pipeline(pipeline, [self.cp.new_int_var(*each, "") for each in ranges])

    def _add_pipeline(self, pipeline: Sequence[Slot], cuts: Sequence[cp_model.IntVar]) -> None:
        joins: dict[int, list[cp_model.IntVar]] = {}
        for slot, (start, end) in zip(pipeline, pairwise(cuts), strict=True):
            self.cp.add(start <= end)
            members = self._member[slot.barrier] = {index: self.cp.new_bool_var("") for index in slot.candidates}
            for index, is_member in members.items():
                self.cp.add(start <= self._stage[index]).only_enforce_if(is_member)
                self.cp.add(self._stage[index] < end).only_enforce_if(is_member)
                joins.setdefault(index, []).append(is_member)
            self.full[slot.barrier] = self.cp.new_bool_var("")
            for index in slot.in_source_order:
                self.cp.add_hint(members[index], True)
            self.cp.add(sum(members.values()) == slot.size * self.full[slot.barrier])
        for choices in joins.values():
            self.cp.add_at_most_one(choices)

    def filling(self) -> Filling:
        """That of the last solution."""
        return {
            barrier: [index for index, is_member in members.items() if self._solver.value(is_member)]
            for barrier, members in self._member.items()
        }

    def core(self, literals: Mapping[int, cp_model.IntVar], wanted: Collection[int]) -> list[int] | None:
        """Some of the `wanted` literals that cannot all hold, or None if they all can."""
        self.cp.clear_assumptions()
        self.cp.add_assumptions([literals[key] for key in wanted])
        if self._solve(self.cp):
            return None
        blamed = set(self._solver.sufficient_assumptions_for_infeasibility())
        return [key for key in wanted if literals[key].index in blamed] or list(wanted)

    def smallest(self, literals: Mapping[int, cp_model.IntVar], core: list[int]) -> tuple[list[int], bool]:
        """The fewest literals that cannot all hold, from some that cannot, and whether that was proved in time."""
        try:
            core = self.core(literals, core) or core
            for key in list(core):
                if key in core:
                    core = self.core(literals, [each for each in core if each != key]) or core
            return (self._by_hitting_sets(literals, len(core)) or core), True
        except _OutOfTimeError:
            return core, False

    def _by_hitting_sets(self, literals: Mapping[int, cp_model.IntVar], to_beat: int) -> list[int] | None:
        """Each solution gives up some literals, and every conflict has one of those. So try the fewest that do."""
        chooser = cp_model.CpModel()
        chosen = {key: chooser.new_bool_var("") for key in literals}
        chooser.add(sum(chosen.values()) < to_beat)
        chooser.minimize(sum(chosen.values()))
        self.cp.maximize(sum(literals.values()))
        while self._solve(chooser, proof=True):
            guess = [key for key in literals if self._solver.value(chosen[key])]
            if self.core(literals, guess) is not None:
                return guess
            chooser.add_bool_or([chosen[key] for key in literals if not self._solver.value(literals[key])])
        return None

    def _solve(self, model: cp_model.CpModel, *, proof: bool = False) -> bool:
        """Whether it has a solution. With `proof`, that solution is optimal."""
        seconds, options = self._budget.left - self.stop_at, self._budget.options()
        if seconds <= 0:
            raise _OutOfTimeError
        settings = self._solver.parameters
        settings.num_workers, settings.random_seed = 1, options.seed % 2**31
        settings.catch_sigint_signal = False  # it would hide Ctrl-C from the caller, and remove Python's handler
        settings.cp_model_presolve = False  # the calls are many and short
        settings.cp_model_probing_level = settings.symmetry_level = 0
        if options.deterministic:
            settings.max_deterministic_time = seconds
        else:
            settings.max_time_in_seconds = seconds
        status = self._solver.solve(model)
        self._budget.count(CALL_SECONDS + self._solver.deterministic_time)
        if status == cp_model.UNKNOWN or (proof and status == cp_model.FEASIBLE):
            raise _OutOfTimeError
        return bool(status != cp_model.INFEASIBLE)


def _edges_between(region: Region, candidates: set[int]) -> list[Edge]:
    """Those on paths from one candidate to another: one for each pair, and a data edge where there is one."""
    edges = sorted(region.edges, key=lambda edge: (edge.before, edge.after, edge.kind == "data"))
    below, above = set(candidates), set(candidates)
    for edge in edges:
        if edge.before in below:
            below.add(edge.after)
    for edge in reversed(edges):
        if edge.after in above:
            above.add(edge.before)
    return list({edge[:2]: edge for edge in edges if edge.before in below and edge.after in above}.values())
