"""Decoded assembly and a machine's tables, as the plain data that the simulator takes."""

import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec import structs

from optsched.core.code import SIMDS
from optsched.core.region import Timing
from optsched.isa import Isa
from optsched.machine import Machine, Opcode
from optsched.machine.tables import Tables
from optsched.program.assembly.body import Body
from optsched.program.assembly.steps import Step
from optsched.timing.causes import Cause
from optsched.timing.cu.program import Operation, Role
from optsched.timing.cu.setup import Figures

# The hints that data is used only once, or is not to be taken from the nearer caches.
_STREAMS = re.compile(r"\b(nt|sc1|slc|TH_\w+_NT|SCOPE_DEV|SCOPE_SYS)\b")
_PRIORITY = re.compile(r"(0x)?0*([0-3])")


def cu_figures(tables: Tables) -> Figures:
    """The whole CU. A machine's holds on LDS are for four SIMDs at work, and those on memory for one."""
    cu, cached = tables.cu, max(tables.memory.latency - tables.cu.queueing, 1)
    return Figures(
        lds_queue=tables.lds.queue,
        lds_share=1 / SIMDS,
        lds_bus=cu.lds_bus,
        memory_queue=tables.memory.queue,
        memory_share=tables.memory.sharers / SIMDS,
        address_cycles=cu.address_cycles,
        bytes_in_flight=cu.bytes_in_flight,
        cached_latency=cached,
        streaming_latency=max(cu.streaming_latency, cached),
        scratch_latency=cu.scratch_latency or cached,
        cached_cycles=cu.cached_cycles,
        streaming_cycles=cu.streaming_cycles,
        return_latency=min(cu.return_latency, cached),
    )


def lone_wave_figures(tables: Tables, *, in_loop: bool) -> Figures:
    """One wave as a region sees it: the other SIMDs run as it does, and memory has one latency."""
    return cu_figures(tables)._replace(
        lone_wave=True,
        lds_share=1,
        lds_bus=False,
        memory_share=tables.memory.sharers_for(in_loop=in_loop),
        address_cycles=0,
        bytes_in_flight=0,
        cached_latency=tables.memory.latency,
    )


def operations_of(body: Body, machine: Machine) -> list[Operation]:
    """One for each step."""
    return [
        operation_of(step, machine, inputs) for step, inputs in zip(body.steps, _inputs(body, machine), strict=True)
    ]


def operation_of(step: Step, machine: Machine, inputs: Sequence[tuple[int, int]] = ()) -> Operation:
    instruction, opcode, role = step.instruction, step.opcode, role_of(step)
    level = _PRIORITY.fullmatch(step.statement.operands) if role == Role.PRIORITY else None
    return Operation(
        _less_latency(opcode, machine.tables.memory.latency) if role >= Role.CACHED else opcode.timing,
        role,
        _issue_cause(step),
        inputs,
        instruction.counters,
        {name: count for name, count in instruction.waits.items() if name in _timed_counters(machine.isa)},
        size=bytes_moved(step, machine.registers.lanes) if role >= Role.CACHED else 0,
        priority=int(level[2]) if level else 0,
        extra=step.timing.issue - opcode.timing.issue,
    )


def bytes_moved(step: Step, lanes: int) -> int:
    """By a wave's access, with every lane on."""
    return 4 * step.opcode.dwords * lanes


@lru_cache(maxsize=64)
def _timed_counters(isa: Isa) -> frozenset[str]:
    return frozenset(name for name, counter in isa.counters.items() if counter.guards == "results")


@lru_cache(maxsize=1024)
def _less_latency(opcode: Opcode, latency: int) -> Timing:
    return structs.replace(opcode.timing, latency=opcode.timing.latency - latency)


def role_of(step: Step) -> Role:
    traits, mnemonic = step.instruction.traits, step.instruction.mnemonic
    if "vmem" in traits:
        streams = _STREAMS.search(step.statement.operands)
        return Role.SCRATCH if step.statement.is_spill else Role.STREAMING if streams else Role.CACHED
    if "ds" in traits:
        return Role.LDS
    if "smem" in traits:
        return Role.SCALAR_LOAD
    if mnemonic.startswith("s_barrier_signal"):
        return Role.ARRIVE
    roles = {"s_barrier": Role.BARRIER, "s_barrier_wait": Role.AWAIT, "s_setprio": Role.PRIORITY}
    is_internal = (step.is_padding and "valu" not in traits) or step.opcode.is_branch
    return roles.get(mnemonic, Role.INTERNAL if is_internal else Role.PLAIN)


def _issue_cause(step: Step) -> Cause:
    traits = step.instruction.traits
    if step.is_padding:
        return "wait instructions" if "wait" in traits else "hints" if "hint" in traits else "s_nop"
    return "barriers" if "barrier" in traits else "issuing"


def _inputs(body: Body, machine: Machine) -> list[list[tuple[int, int]]]:
    """The hardware waits for ALU results by itself, and for memory only where a wait says so."""
    costs = [step.opcode for step in body.steps]
    found: list[list[tuple[int, int]]] = [[] for _ in costs]
    for before, after, kind, via, _ in body.links:
        producer = costs[before]
        if kind == "data" and "memory" not in producer.tags and producer.kind != "smem":
            latency = machine.interlock(producer, costs[after], via)
            if latency > producer.timing.issue:
                found[after].append((before, latency))
    return found
