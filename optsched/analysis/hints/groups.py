"""A region's groups: what each order achieves of them, and what obeying them costs."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from optsched.analysis.hints.obeying import Obeying, cost_of_obeying
from optsched.analysis.hints.request import Filling, Slot, filling_by_kind, filling_in, is_full, pipelines_of, runs_of
from optsched.core.llvm_view import Group
from optsched.core.region import Order, Region
from optsched.core.schedule import Solution
from optsched.final.builds import compiled_loop_of
from optsched.program.mir.hints import hint_kind
from optsched.solver.budget import Budget

if TYPE_CHECKING:
    from optsched.analysis.hints.conflict import Conflict

COMPILED = "compiled"  # the name of the stock code among the orders
MAX_MEMBERS = 2048  # a larger request is not looked into; LLVM itself takes minutes over it
CONFLICT_SHARE = 0.7


class Asked(Struct, frozen=True):
    barrier: int
    mask: int
    size: int
    available: int  # how many of those the region has left for it
    achieved: dict[str, int]  # by order: its members that come in the sequence asked for


class Pipeline(Struct, frozen=True):
    id: int
    groups: tuple[Asked, ...]
    runs: dict[str, list[Group]]  # by order: the groups that it has in fact


class GroupReport(Struct, frozen=True):
    pipelines: tuple[Pipeline, ...]
    met_by: tuple[str, ...]  # names of orders
    status: Literal["possible", "impossible", "unknown"]
    conflict: "Conflict | None" = None
    obeying: Obeying | None = None


def report_groups(region: Region, orders: Mapping[str, Order], best: Solution, budget: Budget) -> GroupReport | None:
    """None if it asks for none. `orders` are those to show beside the request."""
    pipelines = pipelines_of(region)
    slots = [slot for pipeline in pipelines for slot in pipeline]
    if not slots or sum(slot.size for slot in slots) > MAX_MEMBERS:
        return None
    assert region.llvm
    fillings = {name: _joined([filling_in(order, each) for each in pipelines]) for name, order in orders.items()}
    kinds = {name: [region.llvm.group_kinds[index] for index in order] for name, order in orders.items()}
    if compiled := _compiled_kinds(region):
        fillings[COMPILED], kinds[COMPILED] = _joined([filling_by_kind(compiled, each) for each in pipelines]), compiled
    shown = tuple(_pipeline(each, fillings, kinds) for each in pipelines)
    met_by = tuple(name for name, filling in fillings.items() if is_full(filling, slots))

    offers = {name: fillings[name] for name in met_by if name != COMPILED}
    offers.setdefault("source", {slot.barrier: list(slot.in_source_order) for slot in slots})
    if obeying := cost_of_obeying(region, pipelines, offers, orders, best, budget):
        return GroupReport(shown, met_by, "possible", obeying=obeying)

    from optsched.analysis.hints.conflict import Conflict, fill_groups  # OR-Tools is slow to import

    found = fill_groups(region, pipelines, Budget(budget.options(CONFLICT_SHARE)))
    if found is None or isinstance(found, Conflict):
        return GroupReport(shown, met_by, "impossible" if found else "unknown", found)
    budget.count(CONFLICT_SHARE * budget.left)
    obeying = cost_of_obeying(region, pipelines, {"": found}, orders, best, budget)
    return GroupReport(shown, met_by, "possible", obeying=obeying)


def _joined(fillings: Sequence[Filling]) -> Filling:
    return {barrier: members for each in fillings for barrier, members in each.items()}


def _compiled_kinds(region: Region) -> list[int]:
    """Of the stock loop's instructions, if the region is that whole loop."""
    if region.loop is None or (compiled := compiled_loop_of(region)) is None:
        return []
    body = compiled.routes[0].body
    return [int(hint_kind(body.steps[index].instruction)) for index in body.kept]


def _pipeline(slots: Sequence[Slot], fillings: Mapping[str, Filling], kinds: Mapping[str, list[int]]) -> Pipeline:
    def asked(slot: Slot) -> Asked:
        achieved = {name: len(filling[slot.barrier]) for name, filling in fillings.items()}
        return Asked(slot.barrier, slot.group.mask, slot.group.size, slot.size, achieved)

    runs = {name: runs_of(each, slots) for name, each in kinds.items()}
    return Pipeline(slots[0].group.pipeline, tuple(map(asked, slots)), runs)
