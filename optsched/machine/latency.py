"""The latency of an edge, wait states included."""

from optsched.core.region import MAX_CYCLES, EdgeKind
from optsched.isa.hazards import Via, rules_between
from optsched.machine.opcode import Opcode
from optsched.machine.tables import Tables


def edge_latency(tables: Tables, before: Opcode, after: Opcode, kind: EdgeKind, via: Via) -> int:
    if before.is_marker:
        return 0
    latency = plain_latency(tables, before, after, kind, via)
    if (states := wait_states(tables, before, after, kind, via)) > 0:
        # The slots lie between the two. The reader's own lead counts as one of them.
        latency = max(latency, before.timing.issue + states - after.lead)
    return min(latency, MAX_CYCLES)


def wait_states(tables: Tables, before: Opcode, after: Opcode, kind: EdgeKind, via: Via) -> int:
    rules = rules_between(tables.wait_states.values(), before, after, kind, via)
    return max((rule.states_after(before) for rule in rules if not rule.across), default=0)


def plain_latency(tables: Tables, before: Opcode, after: Opcode, kind: EdgeKind, via: Via) -> int:
    if via == "completion":
        return before.timing.latency
    if kind == "data" and before.is_valu and via in ("scalar", "vcc") and after.timing.slot == "salu":
        return max(before.timing.latency, tables.scalar_result_latency)
    if kind == "data":
        return before.timing.latency + (_read_advance(tables, after) if via == "first" else 0)
    if kind == "order" and via != "nothing":
        if tables.fence_waits_for_lds and after.kind == "fence" and before.space == "lds":
            return before.timing.latency
        return int(before.may_store and after.may_load)
    return int(kind == "output")


def _read_advance(tables: Tables, reader: Opcode) -> int:
    """A bundle has that of a matrix instruction among its members."""
    return tables.read_advance if reader.is_matrix else reader.read_advance
