"""An opcode with its cost on one machine."""

import re
from collections.abc import Container, Mapping, Sequence

from msgspec import Struct, structs

from optsched.core.llvm_view import Flavor
from optsched.core.region import MAX_CYCLES, MAX_WINDOW_STAGES, Timing
from optsched.isa import Instruction
from optsched.machine import classes
from optsched.machine.tables import ClassCost, MatrixCost, Stages, Tables, at_width

_SPACES = {"ds": "lds", "flat": "flat", "smem": "scalar", "": ""}
_SPLIT_BARRIER = ("s_barrier_signal", "s_barrier_wait")


class LlvmCost(Struct, frozen=True):
    """What LLVM's scheduler believes about an opcode, whatever the profile."""

    flavor: Flavor
    latency: int
    micro_ops: int
    resources: dict[str, int]
    read_advance: int = 0  # added to an edge into its first register source


class Opcode(Struct, frozen=True, eq=False, kw_only=True):
    name: str
    mnemonic: str
    kind: str  # its class in the machine file; `matrix` for all of that table
    timing: Timing
    llvm: LlvmCost
    tags: frozenset[str]  # its traits, its class and its pipe: the words that wait states are written in
    may_load: bool = False
    may_store: bool = False
    side_effects: bool = False
    space: str = ""  # lds, global, flat or scalar
    dwords: int = 1
    passes: int = 0
    lead: int = 0  # issue slots that come before the instruction proper
    read_advance: int = 0  # added to an edge into its first source

    @property
    def is_matrix(self) -> bool:
        return "matrix" in self.tags

    @property
    def is_valu(self) -> bool:
        """Any vector ALU instruction but a matrix one."""
        return "valu" in self.tags

    @property
    def is_marker(self) -> bool:
        return self.timing.issue == 0

    @property
    def is_wait(self) -> bool:
        return self.kind in ("wait", "pseudo_wait")

    @property
    def is_branch(self) -> bool:
        return self.kind == "branch"


def cost_opcode(tables: Tables, llvm: Tables, instruction: Instruction, dwords: int | None = None) -> Opcode | None:
    """The opcode on a machine, or None if the machine lacks it. `llvm` holds the tables that LLVM decides with.

    `dwords` is for a `COPY`: the vector registers that it fills.
    """
    mnemonic, effects = instruction.mnemonic, instruction.effects
    chosen = {name.lower(): each for name, each in tables.opcodes.items()}.get(mnemonic)
    kind = chosen_class(tables, chosen) or ("copy_scalar" if dwords == 0 else classes.class_of(instruction))
    cost = _find_cost(tables, chosen or kind, instruction)
    if cost is None:
        return None
    width = classes.dwords(mnemonic) if dwords is None else dwords
    flavor, resources = classes.catalogue().llvm[kind]
    flavor = "Fence" if mnemonic in _SPLIT_BARRIER else flavor
    llvm_cost = _find_cost(llvm, llvm.opcodes.get(mnemonic, kind), instruction) or cost
    believed = _timing(llvm, llvm_cost, width, 0)
    lead = tables.scale_slots if kind == "matrix" and "_scale" in mnemonic else 0
    timing = _timing(tables, cost, width, lead)
    return Opcode(
        name=instruction.name,
        mnemonic=mnemonic,
        kind=kind,
        timing=structs.replace(timing, issue=timing.issue + instruction.slots - 1),
        llvm=LlvmCost(
            flavor,
            believed.latency,
            max(believed.issue, 1) if resources else 0,
            _resources(llvm_cost, resources),
            _read_advance(llvm, llvm_cost),
        ),
        tags=_tags(instruction, kind, cost),
        may_load=effects.loads,
        may_store=effects.stores,
        side_effects="side_effects" in instruction.traits,
        space=_SPACES.get(effects.space, "global") if effects.loads or effects.stores else "",
        dwords=width,
        passes=cost.passes if isinstance(cost, MatrixCost) else 0,
        lead=lead,
        read_advance=_read_advance(tables, cost),
    )


def chosen_class(tables: Tables, chosen: str | None) -> str | None:
    """The class that an entry of `[opcodes]` stands for, unless that is one of the file's own."""
    return "matrix" if chosen in tables.matrix else chosen if chosen in classes.catalogue().llvm else None


def bundled(members: Sequence[Opcode], queued: Container[str]) -> Opcode:
    """Instructions that issue one after another, as one. It enters like the first; its results come with the last.

    A unit that is `queued` delays a member's result, but not its issue.
    """
    issued = [member for member in members if not member.is_marker] or members[:1]
    cycle = latency = 0
    busy: dict[str, int] = {}
    for member in issued:
        start = max([cycle, *(busy.get(unit, 0) for unit in member.timing.units)])
        cycle = max([cycle, *(busy.get(unit, 0) for unit in member.timing.units if unit not in queued)])
        busy |= {unit: start + hold for unit, hold in member.timing.units.items()}
        cycle, latency = cycle + member.timing.issue, max(latency, start + member.timing.latency)
    last = issued[-1].timing
    issue, held = min(cycle, MAX_CYCLES), {unit: min(until, MAX_CYCLES) for unit, until in busy.items()}
    window = shortest_window(last.window, cycle - last.issue, issue)
    # LLVM counts a bundle's latency from its header, and gives the header no cost of its own.
    believed = max(member.llvm.latency for member in issued) + len(issued) - 1
    return Opcode(
        name="BUNDLE",
        mnemonic="bundle",
        kind="bundle",
        timing=Timing(issued[0].timing.slot, issue, min(latency, MAX_CYCLES), held, window),
        llvm=LlvmCost("Other", believed, 1, {}),
        tags=frozenset().union(*(member.tags for member in issued)),
        may_load=any(member.may_load for member in members),
        may_store=any(member.may_store for member in members),
        side_effects=any(member.side_effects for member in members),
        space=spaces.pop() if len(spaces := {each.space for each in members} - {""}) == 1 else "flat" * bool(spaces),
        dwords=max(member.dwords for member in members),
        passes=max(member.passes for member in members),
    )


def shortest_window(window: Mapping[str, Stages], delay: int, issue: int) -> dict[str, str]:
    """A window that opens `delay` cycles after issue, less all that the issue port already says."""
    shortest = {}
    for slot, stages in window.items():
        mask = "0" * (delay + stages) if isinstance(stages, int) else "0" * delay + stages
        mask = mask[:MAX_WINDOW_STAGES].rstrip("1")
        if len(mask) > issue:
            shortest[slot] = mask
    return shortest


def _find_cost(tables: Tables, kind: str, instruction: Instruction) -> ClassCost | MatrixCost | None:
    if kind != "matrix":
        return tables.matrix.get(kind) or tables.classes.get(kind)
    subject = instruction.mnemonic
    if subject.endswith("f8f6f4"):
        subject += "_" + max(instruction.traits & {"f4", "f6", "f8"}, default="f8")
    # A later entry is the more specific: a file's own come after those of its base.
    return next((cost for cost in reversed(tables.matrix.values()) if re.fullmatch(cost.match, subject)), None)


def _read_advance(tables: Tables, cost: ClassCost | MatrixCost) -> int:
    return tables.read_advance if isinstance(cost, MatrixCost) else cost.read_advance or 0


def _timing(tables: Tables, cost: ClassCost | MatrixCost, dwords: int, lead: int) -> Timing:
    if isinstance(cost, MatrixCost):
        hold = cost.passes if cost.hold is None else cost.hold
        slot, issue, latency, units = "matrix", 1 + lead, cost.passes, {"xdl": hold}
    else:
        slot, issue = cost.slot, at_width(cost.issue, dwords)
        if isinstance(cost.latency, str):
            latency = tables.lds.latency if cost.latency == "lds" else tables.memory.latency
        else:
            latency = at_width(cost.latency, dwords)
        units = {unit: at_width(hold, dwords) for unit, hold in cost.units.items()}
        if "lds" in units:
            units["lds"] = min(units["lds"] * tables.lds.bank_conflicts, MAX_CYCLES)
    held = {unit: hold for unit, hold in units.items() if hold}
    return Timing(slot, issue, latency, held, shortest_window(cost.window, lead, issue))


def _resources(cost: ClassCost | MatrixCost, usual: dict[str, int]) -> dict[str, int]:
    if cost.resources or isinstance(cost, ClassCost):
        return cost.resources or usual
    if cost.hold != 0:
        return {"xdl": cost.hold or cost.passes}
    return {"valu": cost.passes} if cost.pipe == "dgemm" else usual


def _tags(instruction: Instruction, kind: str, cost: ClassCost | MatrixCost) -> frozenset[str]:
    tags = {kind, *instruction.traits}
    if isinstance(cost, MatrixCost):
        tags.add(cost.pipe)
    elif kind == "packed" and "half_write" in tags:
        tags.add("packed_high")
    elif kind.startswith("copy"):
        tags.update(["salu"] if kind == "copy_scalar" else ["valu", "not_trans"])
    return frozenset(tags)
