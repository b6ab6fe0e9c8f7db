"""Sets the model beside a thread trace, for each instruction and for the loop."""

from collections.abc import Sequence

from optsched.core.assembly_timing import InstructionTiming, TraceComparison
from optsched.final.as_written import ISSUE_CAUSES, time_as_written
from optsched.formats.assembly.syntax import Counts
from optsched.machine import Machine
from optsched.program.assembly.body import Body
from optsched.program.assembly.hot import Part
from optsched.program.assembly.steps import Step
from optsched.timing.wave import TAKEN_BRANCH, VALU_SPACING, Spent

_IDLE = (VALU_SPACING, TAKEN_BRANCH)  # a trace books these as idle, and older ones do not record that
_ISSUE = ("issue", *ISSUE_CAUSES.values())
_GLOBAL_COUNTERS = frozenset({"vmcnt", "vscnt", "loadcnt", "storecnt", "asynccnt", "tensorcnt"})
_NO_COUNTS = Counts(0, 0, None)


def listing_of(steps: Sequence[Step], spent: Sequence[Spent]) -> tuple[InstructionTiming, ...]:
    return tuple(
        InstructionTiming(step.statement.line, step.statement.text, round(sum(each.values()), 2), _stall(each))
        for step, each in zip(steps, spent, strict=True)
    )


def compare_with_trace(part: Part, machine: Machine) -> tuple[TraceComparison, tuple[InstructionTiming, ...]]:
    """Each instruction counts as often as the trace says that it ran."""
    counts_idle = (part.body.steps[0].statement.counts or _NO_COUNTS).idle is not None
    steps: dict[int, Step] = {}
    shares: dict[int, float] = {}
    plain: dict[int, Spent] = {}
    helped: dict[int, Spent] = {}
    for body, share in part.ways:
        for step in body.steps:
            steps[step.statement.line] = step
            shares[step.statement.line] = shares.get(step.statement.line, 0) + share
        for sums, given in ((plain, None), (helped, _given(body, machine))):
            for line, cause, cycles in _as_traced(body, time_as_written(body, machine, given), counts_idle):
                causes = sums.setdefault(line, {})
                causes[cause] = causes.get(cause, 0) + cycles * share
    measured = {line: _measured(step, machine, idle=True) for line, step in steps.items()}
    rows = tuple(
        InstructionTiming(
            line,
            steps[line].statement.text,
            round(sum(plain[line].values()) / shares[line], 2),
            _stall(plain[line]),
            round(measured[line], 2),
            round(sum(helped[line].values()) / shares[line], 2),
        )
        for line in sorted(steps)
    )
    waited = (_measured(step, machine, idle=False) * shares[line] for line, step in steps.items() if _is_given(step))
    comparison = TraceComparison(
        iterations=(part.body.steps[0].statement.counts or _NO_COUNTS).hits,
        measured=round(sum(measured[line] * shares[line] for line in steps), 1),
        predicted=round(sum(sum(each.values()) for each in plain.values()), 1),
        predicted_with_waits=round(sum(sum(each.values()) for each in helped.values()), 1),
        given=round(sum(waited), 1),
        counts_idle=counts_idle,
    )
    return comparison, rows


def _as_traced(body: Body, spent: list[Spent], counts_idle: bool) -> list[tuple[int, str, float]]:
    """A trace books a taken branch's extra cycles on the instruction that it leads to."""
    lines = [step.statement.line for step in body.steps]
    return [
        (lines[(index + (cause == TAKEN_BRANCH)) % len(lines)], cause, cycles)
        for index, each in enumerate(spent)
        for cause, cycles in each.items()
        if counts_idle or cause not in _IDLE
    ]


def _given(body: Body, machine: Machine) -> dict[int, int]:
    """The measured means as whole cycles, rounded so that their sum holds."""
    given, running = {}, 0.0
    for index, step in enumerate(body.steps):
        if _is_given(step):
            cycles = _measured(step, machine, idle=False)
            given[index] = round(running + cycles) - round(running)
            running += cycles
    return given


def _is_given(step: Step) -> bool:
    """Whether its time depends on global memory or on other waves. A full memory queue stalls the load itself."""
    waits = _GLOBAL_COUNTERS.intersection(step.instruction.waits)
    return bool(waits) or step.opcode.kind == "barrier" or "vmem" in step.opcode.tags


def _measured(step: Step, machine: Machine, *, idle: bool) -> float:
    hits, clocks, idle_clocks = step.statement.counts or _NO_COUNTS
    return (clocks + (idle_clocks or 0) * idle) / hits / machine.clocks_per_cycle if hits else 0.0


def _stall(spent: Spent) -> str:
    return max((cause for cause in spent if cause not in _ISSUE), key=spent.__getitem__, default="")
