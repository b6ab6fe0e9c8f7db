"""Times assembly as written, with its own waits and nops."""

from collections.abc import Mapping

from msgspec import structs

from optsched.core.assembly_timing import Queue
from optsched.machine import Machine
from optsched.program.assembly.body import Body
from optsched.timing.wave import Input, Issue, Spent, run_wave

HINTS = "hints"
ISSUE_CAUSES = {"wait": "wait instructions", "hint": HINTS, "nop": "s_nop", "barrier": "barriers"}
_WAIT_CAUSES = {"lds": "waiting for LDS", "scalar": "waiting for scalar loads"}


def queues_of(machine: Machine) -> dict[str, Queue]:
    lds, memory = machine.tables.lds, machine.tables.memory
    return {"lds": Queue(lds.queue, 1), "vmem": Queue(memory.queue, memory.sharers)}


def time_as_written(body: Body, machine: Machine, given: Mapping[int, int] | None = None) -> list[Spent]:
    """`given` holds measured cycles that some steps take at the least. With it, global memory itself costs nothing."""
    program = []
    for index, (step, inputs) in enumerate(zip(body.steps, _inputs(body, machine, given is not None), strict=True)):
        timing = step.opcode.timing
        if given is not None and "vmem" in timing.units:
            timing = structs.replace(timing, units={})
        cause, measured = ISSUE_CAUSES.get(step.opcode.kind, "issue"), given.get(index, 0) if given else 0
        program.append(Issue(timing, sorted(inputs), cause, step.timing.issue - timing.issue, measured))
    return run_wave(program, queues_of(machine), loop=body.loop)


def _inputs(body: Body, machine: Machine, free_memory: bool) -> list[list[Input]]:
    """The hardware waits for ALU results by itself, and for memory only where a wait says so."""
    costs = [step.opcode for step in body.steps]
    found: list[list[Input]] = [[] for _ in costs]
    for before, after, kind, via, distance in body.links:
        producer = costs[before]
        if kind == "data" and "memory" not in producer.tags and producer.kind != "smem":
            latency = machine.interlock(producer, costs[after], via)
            if latency > producer.timing.issue:
                found[after].append(Input("dependence", before, distance, latency))
    for index, wait, distance, counter in body.retired:
        opcode = costs[index]
        if body.isa.counters[counter].guards == "results" and not (free_memory and "vmem" in opcode.tags):
            cause = _WAIT_CAUSES.get("lds" if opcode.timing.slot == "ds" else opcode.space, "waiting for memory")
            # What follows the wait issues as the result arrives.
            found[wait].append(Input(cause, index, distance, opcode.timing.latency - costs[wait].timing.issue))
    return found
