"""Finds two instructions that are too close on some path through the rewrite, and were not as close in the original."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from optsched.apply.check.fault import Finding
from optsched.apply.check.flow import Stretch, forward_dataflow
from optsched.apply.check.operation import Line, Operation
from optsched.apply.check.wait_states import across_dgemm, reach, wait_states

_LONGEST_NOP = 16  # the hardware reads four bits of its operand
_LONGEST_CLAUSE = 64


class _Shortfall(NamedTuple):
    first: Line
    second: Line
    missing: int
    edge: Stretch | None  # by which the path enters the second one's block, if the first lies before that
    why: str = ""


class _Recent(NamedTuple):
    """An instruction that may still matter, at the start of a stretch."""

    line: Line
    distance: int  # the wait states since
    edge: Stretch | None
    following: Operation | None = None  # the only instruction since, if there is just one


def hazard_findings(stretches: list[Stretch], target: str, *, replays: bool) -> Iterator[Finding]:
    """`replays` is for XNACK."""
    shortfalls = _shortfalls(stretches, lambda stretch: stretch.after, target, replays)
    if not shortfalls:
        return
    origins = {each.after[new].number: each.before[old].number for each in stretches for old, new in each.matches}
    allowed: dict[tuple[int, int, Stretch | None], int] = {}
    for first, second, missing, edge, _ in _shortfalls(stretches, lambda stretch: stretch.before, target, replays):
        key = first.number, second.number, edge
        allowed[key] = max(missing, allowed.get(key, 0))
    new = [
        each
        for each in shortfalls
        if each.missing > allowed.get((origins[each.first.number], origins[each.second.number], each.edge), 0)
    ]
    for first, second, missing, _, why in {each.second: each for each in sorted(new, key=lambda x: x.missing)}.values():
        states = f"{missing} more wait state{'s' * (missing > 1)}"
        yield Finding(second.number, f"{second} needs {states} after {first} (line {first.number}){why}")


def _shortfalls(
    stretches: list[Stretch], version: Callable[[Stretch], list[Line]], target: str, replays: bool
) -> list[_Shortfall]:
    found: dict[Stretch, list[_Shortfall]] = {}

    def through(stretch: Stretch, recent: frozenset[_Recent]) -> frozenset[_Recent]:
        found[stretch] = []
        left = _scan(version(stretch), recent, target, found[stretch])
        return frozenset(each._replace(edge=stretch) for each in left)

    forward_dataflow(stretches, frozenset[_Recent](), through, frozenset.union)
    every = [each for some in found.values() for each in some]
    return every + list(_replayed_clauses(stretches, version)) if replays else every


def _scan(lines: list[Line], recent: frozenset[_Recent], target: str, found: list[_Shortfall]) -> Iterator[_Recent]:
    """Time is counted in wait states from the start of the lines."""
    # When each stops to matter, when it had issued, and the instruction straight after it.
    window = [(reach(line.operation, target) - far, -far, line, edge, then) for line, far, edge, then in recent]
    now = 0
    for line in lines:
        operation = line.operation
        if operation.pieces and "mark" not in operation.traits:
            window = [each for each in window if each[0] > now]
            for place, (end, issued, first, edge, then) in enumerate(window):
                needed = wait_states(first.operation, operation, target)
                if now - issued == 1 and then and across_dgemm(first.operation, then, operation, target):
                    needed = max(needed, 2)
                if needed > now - issued:
                    found.append(_Shortfall(first, line, needed - (now - issued), edge))
                if now == issued:
                    window[place] = end, issued, first, edge, operation
            now += 1
            window.append((now + reach(operation, target), now, line, None, None))
        elif operation.is_padding:
            now += (operation.instruction.slots - 1) % _LONGEST_NOP + 1
    for end, issued, first, edge, then in window:
        if end > now:
            yield _Recent(first, now - issued, edge, then if now - issued == 1 else None)


def _replayed_clauses(stretches: list[Stretch], version: Callable[[Stretch], list[Line]]) -> Iterator[_Shortfall]:
    """A run of accesses of one family may be issued again after a page fault, so it must keep its own sources."""
    found: dict[Stretch, list[_Shortfall]] = {}
    why = ", since with XNACK the two may be replayed together"

    def through(stretch: Stretch, clause: frozenset[Line]) -> frozenset[Line]:
        found[stretch] = []
        members = sorted(clause, key=lambda each: each.number)
        for line in version(stretch):
            operation = line.operation
            if "mark" in operation.traits:
                continue
            family = "vmem" if "vmem" in operation.traits else "smem"
            if family not in operation.traits:
                members = []
                continue
            members = [each for each in members[-_LONGEST_CLAUSE:] if family in each.operation.traits]
            found[stretch] += (_Shortfall(each, line, 1, None, why) for each in _clashing(members, operation))
            members.append(line)
        return frozenset(members)

    forward_dataflow(stretches, frozenset[Line](), through, frozenset.union)
    return (each for some in found.values() for each in some)


def _clashing(members: list[Line], joining: Operation) -> list[Line]:
    """The members of a clause that keep another access from joining it. A store may overwrite what any load read."""
    loads = [each for each in members if each.operation.writes]
    if not loads or "stores" in joining.traits:
        return loads
    operations = [joining, *(each.operation for each in members)]
    spoiled = {unit for each in operations for unit in each.writes} & {
        unit for each in operations for unit in each.reads
    }
    return [each for each in members if spoiled & each.operation.units] or (loads if spoiled else [])
