"""A region's DAG as LLVM builds it, with LLVM's latencies."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from optsched.core.llvm_view import Dependence, DependenceKind
from optsched.formats.mir.registers import physical_register
from optsched.formats.mir.tokens import integer
from optsched.isa import Operand
from optsched.isa.instruction import BOTH_HALVES, width_of
from optsched.machine import Machine
from optsched.program.dependences import Accesses, Link, find_links
from optsched.program.dependences.link import COUNTER_REGISTERS
from optsched.program.mir.hints import hint_links
from optsched.program.mir.node import Node

_FLAGS = ("$scc", "$vcc", "$exec", "$m0")
_SELECT_HIGH = 0b1100  # `op_sel` and `op_sel_hi`, among a source's modifiers
_PASSED_ON = "passed on"  # the role of a physical register that only has to hold its value at the region's end


def llvm_links(nodes: Sequence[Node], closing: Node | None, live_out: Iterable[str], accesses: Accesses) -> list[Link]:
    """Every link in the order that LLVM adds them. The exit node is numbered after the last instruction."""
    found = find_links([node.instruction for node in nodes], accesses, _read_at_exit(closing, live_out))
    links = [structs.replace(each, kind="artificial", later=None) if _only_passed_on(each) else each for each in found]
    read = {link.before for link in links if link.kind in ("data", "physical")}
    for index, node in enumerate(nodes):
        has_result = node.instruction.effects.loads or any(each.is_virtual for each in node.instruction.writes)
        if node.believed.llvm.latency > 1 and index not in read and has_result:
            links.append(Link(index, len(nodes), "artificial"))
    links.sort(key=lambda link: (-link.before, link.kind in ("barrier", "memory")))
    return [*links, *hint_links(nodes)]


def _read_at_exit(closing: Node | None, live_out: Iterable[str]) -> Iterator[Operand]:
    """The closing instruction's sources, and the physical registers that are live after it."""
    reads = closing.instruction.reads if closing else ()
    for each in reads:  # one that is no part of the opcode, such as a call's argument, is only passed on
        yield each if each.is_virtual or each.register in _FLAGS else structs.replace(each, role=_PASSED_ON)
    for register in live_out:
        live = Operand(register, *physical_register(register), _PASSED_ON)
        if not any(map(live.overlaps, reads)):
            yield live


def _only_passed_on(link: Link) -> bool:
    return link.later is not None and link.later.role == _PASSED_ON


def llvm_edges(links: Iterable[Link], nodes: Sequence[Node], machine: Machine) -> list[Dependence]:
    """Parallel edges stay apart, one for each kind and register."""
    latencies: dict[tuple[int, int, DependenceKind, str], int] = {}
    for link in links:
        if _is_unselected(link, nodes):
            latencies[link.before, link.after, "artificial", ""] = 0
            continue
        key = (link.before, link.after, link.kind, link.later.register if link.later else "")
        latencies[key] = max(latencies.get(key, 0), _llvm_latency(link, nodes, machine))
    return [Dependence(before, after, kind, latency) for (before, after, kind, _), latency in latencies.items()]


def _is_unselected(link: Link, nodes: Sequence[Node]) -> bool:
    """Whether a packed instruction names a pair of registers, but takes both its values from the other one."""
    if link.kind != "data" or link.earlier is None or link.later is None or link.after == len(nodes):
        return False
    reader, pair = nodes[link.after], link.later.lanes
    if not reader.written.opcode.startswith("V_PK_") or width_of(pair) != 2:
        return False
    written = dict(zip(("src0", "src1", "src2"), (each.text for each in reader.written.sources[::2]), strict=False))
    modifiers = integer(written.get(link.later.role, ""))  # they stand before their source
    low = pair & (pair & -pair) * BOTH_HALVES
    selected = pair if modifiers is None else {0: low, _SELECT_HIGH: pair & ~low}.get(modifiers & _SELECT_HIGH, pair)
    return not selected & link.earlier.lanes


def _llvm_latency(link: Link, nodes: Sequence[Node], machine: Machine) -> int:
    before, kind, earlier = nodes[link.before], link.kind, link.earlier
    if kind in ("anti", "output"):
        return int(kind == "output")
    effects = before.instruction.effects
    if kind in ("barrier", "memory"):
        later = nodes[link.after].instruction.effects
        return int(effects.stores and later.loads and (kind == "barrier" or not later.stores))
    latency, after = before.believed.llvm.latency, nodes[link.after] if link.after < len(nodes) else None
    if earlier is None:
        return 0 if after else latency - 1
    if earlier.register in COUNTER_REGISTERS:
        return latency if effects.dma and after and after.believed.is_wait else 1
    if earlier is not before.instruction.writes[0]:
        # Of second results, a carry is costed as a scalar instruction, and an implicit one is not in the model.
        if before.believed.is_valu and earlier.file == "sgpr":
            latency = machine.llvm.opcode("S_MOV_B32").llvm.latency
        elif earlier.implicit and not before.written.members:
            latency = 1
    # Inline assembly is not in the model, so a reader's own delay is not added to its latency.
    is_first = after and link.later is after.instruction.reads[0] and before.written.opcode != "INLINEASM"
    return latency + (after.believed.llvm.read_advance if after and is_first else 0)
