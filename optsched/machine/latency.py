"""The latency of an edge, wait states included."""

from optsched.core.region import MAX_CYCLES, EdgeKind
from optsched.machine.opcode import Opcode
from optsched.machine.tables import Tables, Via


def edge_latency(tables: Tables, before: Opcode, after: Opcode, kind: EdgeKind, via: Via) -> int:
    if before.is_marker:
        return 0
    latency = plain_latency(tables, before, after, kind, via)
    if states := wait_states(tables, before, after, kind, via):
        # The slots lie between the two. The reader's own lead counts as one of them.
        latency = max(latency, before.timing.issue + states - after.lead)
    return min(latency, MAX_CYCLES)


def wait_states(tables: Tables, before: Opcode, after: Opcode, kind: EdgeKind, via: Via) -> int:
    """Issue slots that software must put between the two."""
    via = "vector" if via == "first" else via
    most = 0
    for rule in tables.wait_states.values():
        applies = rule.kind == kind and via in (rule.via or ["vector"])
        if applies and before.tags.intersection(rule.before) and after.tags.intersection(rule.after):
            usual = rule.states + before.passes * rule.plus_passes
            most = max(most, rule.by_passes.get(str(before.passes), usual))
    return most


def plain_latency(tables: Tables, before: Opcode, after: Opcode, kind: EdgeKind, via: Via) -> int:
    if via == "completion":
        return before.timing.latency
    if kind == "data" and before.is_valu and via in ("scalar", "vcc") and after.timing.slot == "salu":
        return max(before.timing.latency, tables.scalar_result_latency)
    if kind == "data":
        return before.timing.latency + (tables.read_advance if via == "first" and after.is_matrix else 0)
    if kind == "order":
        if tables.fence_waits_for_lds and after.kind == "fence" and before.space == "lds":
            return before.timing.latency
        return int(before.may_store and after.may_load)
    return int(kind == "output")
