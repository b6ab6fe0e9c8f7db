"""Which memory operations each wait waits for. A wait leaves the newest N on its counter in flight."""

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.program.assembly.steps import Step

MAX_COUNT = 63
GLOBAL_COUNTERS = frozenset({"vm", "load", "store", "async", "tensor"})

_NUMBER = r"(0x[0-9a-f]{1,4}|[0-9]{1,5})"
_NAMED = re.compile(rf"(vm|lgkm|exp)cnt(?:_sat)?\s*\(\s*{_NUMBER}\s*\)[\s&,]*", re.IGNORECASE)


class Earlier(NamedTuple):
    step: int
    distance: int  # in iterations


def raised_counters(step: Step) -> tuple[str, ...]:
    """The counters of gfx9, then those of gfx1250. No machine has waits for both."""
    opcode = step.opcode
    if opcode.kind == "tensor":
        return ("tensor",)
    if "async" in opcode.mnemonic:
        return ("async",)
    if opcode.kind == "smem":
        return ("lgkm", "km")
    if opcode.llvm.flavor == "DS":
        return ("lgkm", "ds")
    if "vmem" not in opcode.tags or "prefetch" in opcode.mnemonic:
        return ()
    counters = ("vm", "load" if step.operands.writes else "store")
    return (*counters, "lgkm", "ds") if opcode.space == "flat" else counters


def allowed_counts(step: Step, path: str) -> dict[str, int]:
    """How many operations a wait leaves in flight on each counter."""
    mnemonic, text = step.opcode.mnemonic, step.statement.operands
    if step.opcode.kind != "wait":
        return {}
    if mnemonic == "s_wait_idle":
        return dict.fromkeys([*GLOBAL_COUNTERS, "ds", "km"], 0)
    if mnemonic == "s_waitcnt" and text and not _NAMED.sub("", text):
        counts = {name.lower(): _number(count) for name, count in _NAMED.findall(text)}
    elif not re.fullmatch(_NUMBER, text, re.IGNORECASE):
        raise InputError(f"cannot read the counts of `{step.statement.text}`", path, step.statement.line)
    elif mnemonic == "s_waitcnt":
        bits = _number(text)
        counts = {"vm": bits & 15 | bits >> 10 & 48, "lgkm": bits >> 8 & 15}
    else:
        first, *second = re.findall(r"_([a-z]+)cnt", mnemonic.removeprefix("s_wait")) or [""]
        bits = _number(text)
        counts = {first: bits >> 8 & 63, second[0]: bits & 63} if second else {first: bits}
    # A field of all ones does not wait.
    return {name: count for name, count in counts.items() if count < (15 if name == "lgkm" else MAX_COUNT)}


def retirements(steps: Sequence[Step], path: str, *, loop: bool) -> dict[int, list[Earlier]]:
    """For each wait, the operations that it is the first to wait for. In a loop, once that has stopped changing."""
    found: dict[int, list[Earlier]] = {}
    raised = [raised_counters(step) for step in steps]
    allowed = [allowed_counts(step, path) for step in steps]
    for counter in sorted({name for each in allowed for name in each}):
        events = [index for index in range(len(steps)) if counter in raised[index] or counter in allowed[index]]
        per_pass = sum(counter in each for each in raised)
        deepest = max(each.get(counter, 0) for each in allowed)
        last = 1 + -(-deepest // per_pass) if loop and per_pass else 0
        in_flight: deque[tuple[int, int]] = deque()
        for iteration in range(last + 1):
            for index in events:
                if counter in raised[index]:
                    in_flight.append((index, iteration))
                while len(in_flight) > allowed[index].get(counter, len(in_flight)):
                    operation, issued = in_flight.popleft()
                    if iteration == last:
                        found.setdefault(index, []).append(Earlier(operation, last - issued))
    return found


def _number(text: str) -> int:
    return int(text, 16 if "x" in text.lower() else 10)
