"""The numbers that a strategy decides with: LLVM's where the region has them, else the region's own."""

from optsched.core.llvm_view import Budget, Cost, Dependence, DependenceKind, Flavor, LlvmView
from optsched.core.region import EdgeKind, Region, Timing

UNLIMITED = 1 << 20

_BY_SLOT: dict[str, tuple[Flavor, str]] = {
    "matrix": ("WMMA", "valu"),
    "trans": ("TRANS", "valu"),
    "ds": ("DS", "lgkm"),
    "smem": ("SMEM", "lgkm"),
    "vmem": ("VMEM", "vmem"),
    "salu": ("SALU", "salu"),
    "none": ("Other", "salu"),
}
_KINDS: dict[EdgeKind, DependenceKind] = {"data": "data", "anti": "anti", "output": "output", "order": "memory"}


def view_of(region: Region) -> LlvmView:
    return region.llvm or _own_view(region)


def budget_of(region: Region) -> Budget:
    """The function's registers; failing that, the region's limits as those of a machine with one wave."""
    if region.llvm and region.llvm.budget:
        return region.llvm.budget
    vector, sgprs = region.limits.get("vector", UNLIMITED), region.limits.get("sgpr", UNLIMITED)
    vgprs, agprs = (min(vector, region.limits.get(file, UNLIMITED)) for file in ("vgpr", "agpr"))
    return Budget(vgprs, agprs, sgprs, (vector,), (sgprs,), (sgprs,), occupancy=1)


def _own_view(region: Region) -> LlvmView:
    distinct = {id(timing): timing for timing in region.timings}
    number = {key: index for index, key in enumerate(distinct)}
    costs = tuple(map(_cost, distinct.values()))
    cost_of = tuple(number[id(timing)] for timing in region.timings)
    edges = [Dependence(before, after, _KINDS[kind], latency) for before, after, kind, latency in region.edges]
    read = {edge.before for edge in edges if edge.kind == "data"}
    for index, instruction in enumerate(region.instructions):
        cost = costs[cost_of[index]]
        if instruction.defs and cost.latency > 1 and index not in read:
            edges.append(Dependence(index, region.size, "artificial", cost.latency - 1))
    edges.sort(key=lambda edge: (-edge.before, edge.kind != "data", edge.kind == "memory", -edge.after))
    return LlvmView(costs, cost_of, tuple(edges), self_loop=region.loop is not None)


def _cost(timing: Timing) -> Cost:
    flavor, resource = _BY_SLOT.get(timing.slot, ("SingleCycleVALU", "valu"))
    resources = {resource: 1} if timing.issue else {}
    if flavor == "WMMA" and timing.units:
        resources = {"xdl": timing.units.get("xdl", max(timing.units.values()))}
    window = timing.window if flavor == "WMMA" else {}
    memory = flavor in ("DS", "SMEM", "VMEM")
    return Cost(flavor, timing.latency, timing.issue, resources, window=window, may_load=memory)
