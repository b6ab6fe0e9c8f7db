"""What a prediction takes for granted."""

from collections.abc import Iterator, Sequence

from optsched.core.code import Code
from optsched.final.adapter import cu_figures
from optsched.machine import Machine
from optsched.machine.occupancy import Occupancy
from optsched.timing.cu.program import Operation, Role


def cu_assumptions(operations: Sequence[Operation], machine: Machine, code: Code, fitting: Occupancy) -> Iterator[str]:
    """Those that bear on this code, each with what changes it."""
    roles, figures, tables = {each.role for each in operations}, cu_figures(machine.tables), machine.tables
    launch = code.launch
    if code.recovered_from:
        yield "no ping-pong offset and no limit by LDS, which release 0.1 did not save (import the assembly again)"
    if launch.lds_bytes is None and launch.waves is None:
        yield "LDS does not limit the waves, as the input does not give its size (--lds, --waves)"
    if launch.workgroup_waves is None:
        yield f"a workgroup has {fitting.workgroup_waves} waves (--workgroup-waves)"
    if Role.CACHED in roles:
        key = "memory.latency" + f" less {tables.cu.queueing}" * bool(tables.cu.queueing)
        rate = _rate(figures.cached_cycles, "cu.cached_cycles")
        yield f"cached memory answers in {figures.cached_latency} cycles ({key}){rate}"
    if Role.STREAMING in roles:
        rate = _rate(figures.streaming_cycles, "cu.streaming_cycles")
        yield f"streamed memory answers in {figures.streaming_latency} cycles (cu.streaming_latency){rate}"
    if figures.address_cycles > tables.memory.sharers and roles & {Role.CACHED, Role.STREAMING}:
        yield f"a kilobyte's addresses take {figures.address_cycles} cycles (cu.address_cycles)"
    if Role.SCRATCH in roles:
        yield f"scratch answers in {figures.scratch_latency} cycles (cu.scratch_latency)"
    if any("lds" in each.timing.units for each in operations):
        ways = tables.lds.bank_conflicts
        yield f"LDS has {'no' if ways == 1 else f'{ways}-way'} bank conflicts (lds.bank_conflicts)"


def _rate(cycles: float, key: str) -> str:
    return f" and sends a CU a kilobyte in {cycles} ({key})" if cycles else ""
