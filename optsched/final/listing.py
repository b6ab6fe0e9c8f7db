"""Each instruction's cycles, and for a thread trace the measured ones beside them."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from optsched.core.assembly_timing import InstructionTiming, TraceComparison
from optsched.core.code import Counts
from optsched.final.compiled_loop import CompiledLoop, Route
from optsched.program.assembly.steps import Step
from optsched.timing.causes import BUSY, CAUSES, NUMBER
from optsched.timing.cu.program import Operation, Role, program_of
from optsched.timing.cu.simulator import Run
from optsched.timing.hazards import Floats

_NO_COUNTS = Counts(0, 0, None)
_STALLS = np.array([cause not in BUSY for cause in CAUSES])
_BRANCH, _WINDOW = NUMBER["taken branch"], NUMBER["window closed"]


class Trace:
    """A loop's instructions as a thread trace has them: each once, on whichever ways it lies, and by line."""

    def __init__(self, compiled: CompiledLoop) -> None:
        self._routes = compiled.routes
        steps = {step.statement.line: step for route in self._routes for step in route.body.steps}
        self.steps = [steps[line] for line in sorted(steps)]
        row = {line: index for index, line in enumerate(sorted(steps))}
        self._rows = [np.array([row[step.statement.line] for step in each.body.steps]) for each in self._routes]
        self.counts_idle = (self.steps[0].statement.counts or _NO_COUNTS).idle is not None
        self.measured = np.array([_measured(step, compiled, idle=True) for step in self.steps])
        self.shares = np.zeros(len(steps))  # of the iterations in which each runs
        for route, rows in zip(self._routes, self._rows, strict=True):
            self.shares[rows] += route.share

    def booked(self, runs: Sequence[Run]) -> Floats:
        """[instruction, cause]: the cycles of these runs, one for each route, as the trace would book them."""
        spent = np.zeros((len(self.steps), len(CAUSES)))
        for route, rows, run in zip(self._routes, self._rows, runs, strict=False):
            own = run.spent.copy()
            # A taken branch's extra cycles are idle ones before the next instruction. So is the gap from a VALU
            # instruction to an access, and older traces leave idle cycles out.
            own[:, _BRANCH] = np.roll(own[:, _BRANCH], 1) * self.counts_idle
            if not self.counts_idle:
                own[_after_valu(route), _WINDOW] = 0
            spent[rows] += own * route.share
        return spent / self.shares[:, None]

    def total(self, cycles: Floats) -> float:
        """For an iteration, from each instruction's cycles."""
        return round(float(cycles @ self.shares), 1)


def listing_of(
    compiled: CompiledLoop, alone: Sequence[Run]
) -> tuple[tuple[InstructionTiming, ...], TraceComparison | None]:
    """`alone` has each route's run on one wave."""
    steps = compiled.routes[0].body.steps
    if steps[0].statement.counts is None:
        shared = compiled.runs[0].spent if compiled.runs else None
        return _rows(steps, alone[0].spent, shared), None
    trace = Trace(compiled)
    predicted, shared = trace.booked(alone), trace.booked(compiled.runs) if compiled.runs else None
    helped = trace.booked([compiled.on_one_wave(_given_the_waits(each, compiled)) for each in compiled.routes]).sum(1)
    rows = (
        structs.replace(row, measured=round(measured, 2), predicted_with_waits=round(with_waits, 2))
        for row, measured, with_waits in zip(
            _rows(trace.steps, predicted, shared), trace.measured.tolist(), helped.tolist(), strict=True
        )
    )
    waits = {
        step.statement.line: _measured(step, compiled, idle=False)
        for route in compiled.routes
        for step, given in zip(route.body.steps, _are_given(route), strict=True)
        if given
    }
    return tuple(rows), TraceComparison(
        iterations=steps[0].statement.counts.hits,
        measured=trace.total(trace.measured),
        predicted=trace.total(predicted.sum(1)),
        predicted_with_waits=trace.total(helped),
        given=trace.total(np.array([waits.get(step.statement.line, 0) for step in trace.steps])),
        counts_idle=trace.counts_idle,
        predicted_on_cu=None if shared is None else trace.total(shared.sum(1)),
    )


def _rows(steps: Sequence[Step], alone: Floats, shared: Floats | None) -> tuple[InstructionTiming, ...]:
    on_cu = [(None, "")] * len(steps) if shared is None else _cycles_and_stalls(shared)
    return tuple(
        InstructionTiming(
            step.statement.shown, step.statement.text, cycles, stall, on_cu=other[0], stall_on_cu=other[1]
        )
        for step, (cycles, stall), other in zip(steps, _cycles_and_stalls(alone), on_cu, strict=True)
    )


def _cycles_and_stalls(spent: Floats) -> list[tuple[float, str]]:
    stalls = spent * _STALLS
    figures = zip(spent.sum(1).round(2).tolist(), stalls.argmax(1).tolist(), stalls.max(1).tolist(), strict=True)
    return [(cycles, CAUSES[cause] if most >= 0.5 else "") for cycles, cause, most in figures]


def _given_the_waits(route: Route, compiled: CompiledLoop) -> Route:
    """With the measured cycles in place of all that depends on global memory or on other waves."""
    operations, running = [], 0.0
    for step, operation, given in zip(route.body.steps, route.operations, _are_given(route), strict=True):
        if given:
            cycles = _measured(step, compiled, idle=False)
            whole = round(running + cycles) - round(running)  # rounded so that the sum holds
            running += cycles
            extra = max(whole - operation.timing.issue, 0)
            operation = Operation(
                operation.timing, Role.INTERNAL, inputs=operation.inputs, extra=extra, extra_cause="wait"
            )
        operations.append(operation)
    return route._replace(program=program_of(operations, loop=route.body.loop))


def _are_given(route: Route) -> list[bool]:
    """A full memory queue stalls the access itself, so those count too."""
    memory = {name for each in route.operations if each.role >= Role.CACHED for name in each.raises}
    memory -= {name for each in route.operations if each.role < Role.CACHED for name in each.raises}
    return [
        each.role >= Role.CACHED or each.cause == "barriers" or not memory.isdisjoint(each.waits)
        for each in route.operations
    ]


def _after_valu(route: Route) -> list[bool]:
    """For each step, whether it is an access and the last vector instruction before it is no matrix one."""
    found, last_is_valu = [], False
    for step, operation in zip(route.body.steps, route.operations, strict=True):
        found.append(last_is_valu and operation.role >= Role.LDS)
        last_is_valu = step.opcode.is_valu or (last_is_valu and not step.opcode.is_matrix)
    return found


def _measured(step: Step, compiled: CompiledLoop, *, idle: bool) -> float:
    hits, clocks, idle_clocks = step.statement.counts or _NO_COUNTS
    return (clocks + (idle_clocks or 0) * idle) / hits / compiled.machine.clocks_per_cycle if hits else 0.0
