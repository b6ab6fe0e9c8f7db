"""Runs every check, on each function of two versions of a file."""

from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from optsched.apply.check.counts import (
    Count,
    count_findings,
    frame_faults,
    read_frame,
    registers_declared,
    registers_used,
)
from optsched.apply.check.encoding import encoding_findings, position_findings
from optsched.apply.check.fault import Fault, Finding
from optsched.apply.check.flow import paired_flow
from optsched.apply.check.hazards import hazard_findings
from optsched.apply.check.operation import operation_of
from optsched.apply.check.order import inline_assembly_findings, order_findings
from optsched.apply.check.source import LABEL, LIFTABLE, Code, Item, read_source
from optsched.apply.check.values import match_values
from optsched.apply.check.wait_states import TARGETS
from optsched.apply.check.waits import wait_findings
from optsched.core.errors import InputError
from optsched.isa import Isa, isa_targets, load_isa


class _Version(NamedTuple):
    code: Code
    counts: Mapping[str, Count]


def check_rewrite(before: str, after: str, target: str, *, lifted: Set[str] = frozenset()) -> list[Fault]:
    """The reasons why the file `after` may not do what `before` does. It is empty only if that is proved.

    `lifted` names the author's marks that need not hold, from `LIFTABLE`. What `before` already gets wrong is no fault.
    """
    if target not in TARGETS and before != after:
        return [Fault("", 1, f"waits and wait states can be checked only for {', '.join(TARGETS)}, not for {target}")]
    return _faults(before, after, target, lifted, with_padding=True)


def check_values(before: str, after: str, target: str, *, lifted: Set[str] = frozenset()) -> list[Fault]:
    """As `check_rewrite`, for any target, but only for the values and the order. It takes the padding on trust."""
    return _faults(before, after, target, lifted, with_padding=False)


def _faults(before: str, after: str, target: str, lifted: Set[str], *, with_padding: bool) -> list[Fault]:
    if unknown := sorted(lifted - LIFTABLE):
        raise InputError(f"cannot lift {unknown[0]}; the choices are {', '.join(sorted(LIFTABLE))}")
    if before == after:
        return []
    sources = []
    for text, name in (before, "the original"), (after, "the file"):
        try:
            sources.append(read_source(text, lifted))
        except InputError as error:
            return [Fault("", error.line or 1, f"{name} cannot be read: {error.cause}")]
    old, new = sources
    if target not in isa_targets() or old.target not in ("", target):
        return [Fault("", 1, f"the file is for {old.target or 'no known target'}, and cannot be checked as {target}")]
    if [each.function.name for each in old.functions] != [each.function.name for each in new.functions]:
        return [Fault("", 1, "the file does not have the functions that it had")]
    old_frame, new_frame = read_frame(old.frame), read_frame(new.frame)
    faults = list(frame_faults(old_frame, new_frame))
    for one, other in zip(old.functions, new.functions, strict=True):
        name = one.function.name
        versions = _Version(one, old_frame.counts.pop(name, {})), _Version(other, new_frame.counts.pop(name, {}))
        findings: list[Finding] = []
        try:
            findings += _findings(*versions, load_isa(target), lifted, with_padding)
        except Finding as last:
            findings.append(last)
        faults += (Fault(name, each.line, each.cause) for each in findings)
    for name, counts in new_frame.counts.items():  # of no function in the file
        written = _values(old_frame.counts.get(name, {}))
        for key, count in counts.items():
            if written.get(key) != count.value:
                faults.append(Fault(name, count.line, "a count has changed, and the code that it is for is not found"))
    return sorted(set(faults), key=lambda each: (each.line, each.cause))


def _values(counts: Mapping[str, Count]) -> dict[str, int | None]:
    return {key: count.value for key, count in counts.items()}


def _findings(old: _Version, new: _Version, isa: Isa, lifted: Set[str], with_padding: bool) -> Iterator[Finding]:
    before, after = old.code.items, new.code.items
    if [each[:2] for each in before] == [each[:2] for each in after] and _values(old.counts) == _values(new.counts):
        return
    line = new.code.function.line
    yield from (Finding(line, f"the label {label} is gone") for label in _labels(before) - _labels(after))
    yield from inline_assembly_findings(
        before, after, lambda item: operation_of(item.name, item.operands, isa).is_padding
    )
    stretches = paired_flow(before, after, isa)
    old_units, new_units = (_units(version.code, isa) for version in (old, new))
    declared = registers_declared(old.counts)

    def is_unseen(unit: str) -> bool:
        return declared is not None and unit[1:].isdigit() and int(unit[1:]) >= declared[unit[0]]

    returns = any(each.name.startswith(("s_setpc", "s_set_pc")) for each in before)
    function = old.code.function
    match_values(stretches, is_kernel=bool(function.facts) or not returns, unseen=is_unseen)
    for stretch in stretches:
        yield from position_findings(stretch)
        if stretch.is_reordered:
            yield from order_findings(stretch, lifted)
    if not with_padding:
        return
    had, has = registers_used(old_units), registers_used(new_units)
    yield from count_findings(old.counts, new.counts, had, has, line)
    for name, version, used in ("the original", old, had), ("it", new, has):
        if used["a"] and used["v"] > (_values(version.counts).get("accum_offset") or used["v"]):
            yield Finding(line, f"{name} names AGPRs as VGPRs too, above its accum_offset")
            break
    yield from _preload_findings(old.code, new.code)
    for stretch in stretches:
        if stretch.is_reordered:
            yield from encoding_findings(stretch, isa.target, new_units)
    # A function that is called waits first of all for its caller's accesses, even if it never returns.
    is_called = returns or any(each.operation.instruction.waits for each in stretches[0].before)
    yield from wait_findings(stretches, line, starts_idle=bool(function.facts) or (function.whole and not is_called))
    yield from hazard_findings(stretches, isa.target, replays="xnack" in function.modes)


def _labels(items: list[Item]) -> set[str]:
    return {each.operands for each in items if each.name == LABEL}


def _units(code: Code, isa: Isa) -> frozenset[str]:
    operations = {operation_of(each.name, each.operands, isa) for each in code.items if each.name != LABEL}
    return frozenset[str]().union(*(each.units for each in operations))


def _preload_findings(old: Code, new: Code) -> Iterator[Finding]:
    """Firmware that preloads the arguments skips the first 256 bytes, which load them. That is a second way in."""
    if old.function.facts.get("user_sgpr_kernarg_preload_length"):
        before, after = ([each[:2] for each in code.items] for code in (old, new))
        jump = next((operands for name, operands in before if "branch" in name), "")
        end = before.index((LABEL, jump)) + 1 if (LABEL, jump) in before else len(before)
        if before[:end] != after[:end]:
            yield Finding(new.function.line, "the code that loads the preloaded arguments has changed")
