"""How many waves of a kernel really run on a CU: by its registers as allocated, its LDS and its workgroup's size."""

from math import inf
from typing import NamedTuple

from msgspec import structs

from optsched.core.code import SIMDS, Allocation, Launch
from optsched.machine.tables import Tables

MAX_WORKGROUP_THREADS = 1024
USUAL_WORKGROUP_WAVES = 4  # where the launch does not say
FULL_WITHIN = 3  # registers; with more to spare, scratch memory holds an array or a stack, and not spills


class Occupancy(NamedTuple):
    workgroups: int  # on one CU; 0 if the kernel cannot launch
    workgroup_waves: int
    limit: str  # what allows no more; for a kernel that cannot launch, why not

    @property
    def cu_waves(self) -> int:
        return self.workgroups * self.workgroup_waves

    @property
    def waves(self) -> int:
        """On the busiest SIMD."""
        return -(-self.cu_waves // SIMDS)


def occupancy(tables: Tables, vector: int, sgprs: int, launch: Launch) -> Occupancy:
    """A CU takes whole workgroups. `vector` counts VGPRs and AGPRs as allocated, and `sgprs` the reserved ones too."""
    registers, lds, simds = tables.registers, tables.lds, tables.sharing.simds
    parts = SIMDS // simds  # of the CU, each with workgroups of its own
    lds_there = lds.bytes // parts
    size, lds_bytes = launch.workgroup_waves or USUAL_WORKGROUP_WAVES, launch.lds_bytes or 0
    slots = registers.waves(vector, sgpr=sgprs)
    if (threads := size * registers.lanes) > MAX_WORKGROUP_THREADS:
        return Occupancy(0, size, f"a workgroup has at most {MAX_WORKGROUP_THREADS} threads, not {threads}")
    if vector > (most := registers.vector_limit(1)):
        return Occupancy(0, size, f"it needs {vector} vector registers, and a wave can have {most}")
    if lds_bytes > (most := min(tables.sharing.lds_bytes or lds_there, lds_there)):
        owner = "a CU has" if most == lds.bytes else "a workgroup can have"
        return Occupancy(0, size, f"it needs {lds_bytes:,} bytes of LDS, and {owner} {most:,}")
    if size > simds * slots:
        needs = f"a workgroup of {size} waves puts {-(-size // simds)} on a SIMD"
        return Occupancy(0, size, f"{needs}, and with {vector} vector registers only {slots} fit{'s' * (slots == 1)}")
    by_registers = simds * slots // size * parts
    granted = min(-(-lds_bytes // lds.granule) * lds.granule, lds_there)
    by_lds = lds_there // granted * parts if granted else inf
    if size > 1 and min(by_registers, by_lds) > (most := tables.sharing.most):
        return Occupancy(most, size, f"the {most} workgroups that a CU holds")
    if by_lds <= by_registers:
        return Occupancy(int(by_lds), size, "LDS" if by_lds < by_registers else "both LDS and registers")
    if -(-by_registers * size // SIMDS) < slots:
        return Occupancy(by_registers, size, "the workgroup's size")
    return Occupancy(by_registers, size, "the most that a SIMD holds" if slots == registers.max_waves else "registers")


def allocated_occupancy(tables: Tables, allocation: Allocation, launch: Launch, ping_pong: bool = False) -> Occupancy:
    """Of compiled code. Where the launch does not say, a ping-pong workgroup has a half on each SIMD if that fits."""
    sizes = [2 * USUAL_WORKGROUP_WAVES, USUAL_WORKGROUP_WAVES] if ping_pong else [USUAL_WORKGROUP_WAVES]
    launches = [launch] if launch.workgroup_waves else [structs.replace(launch, workgroup_waves=n) for n in sizes]
    found = [occupancy(tables, allocation.vector, allocation.scalar, each) for each in launches]
    return next((each for each in found if each.workgroups), found[-1])


def occupancy_steps(tables: Tables, launch: Launch, sgprs: int = 0) -> dict[int, Occupancy]:
    """For each occupancy that the launch allows, the most vector registers that give it. Most waves first."""
    found = {limit: occupancy(tables, limit, sgprs, launch) for limit in tables.registers.steps().values()}
    largest = {each.cu_waves: limit for limit, each in found.items() if each.workgroups}
    return {limit: found[limit] for limit in largest.values()}


def limit_keeping(tables: Tables, vector: int, launch: Launch, sgprs: int = 0) -> int:
    """The most vector registers at which as many waves run as with `vector`.

    With too many to launch, it is the most that can. If none can, the registers alone decide.
    """
    steps = list(occupancy_steps(tables, launch, sgprs) or tables.registers.steps().values())
    return next((limit for limit in steps if limit >= vector), steps[-1])


def unused_limit(tables: Tables, allocation: Allocation, launch: Launch) -> int | None:
    """The registers that a kernel could have at no cost in waves, if it spills for waves that its launch rules out."""
    registers = tables.registers
    aimed_at = registers.vector_limit(max(registers.waves(allocation.vector), 1))
    if not allocation.scratch or allocation.vector < aimed_at - FULL_WITHIN:
        return None
    if not allocated_occupancy(tables, allocation, launch).workgroups:
        return None
    limit = limit_keeping(tables, allocation.vector, launch, allocation.scalar)
    return limit if limit > aimed_at else None


def declared_waves(fewest_threads: int, most_threads: int, lanes: int) -> int | None:
    """The waves of a workgroup by a kernel's own bounds on its threads, each of which is 0 if it has none.

    The largest size is what a kernel with no launch bounds gets, so it says nothing unless the kernel requires it.
    """
    says_nothing = most_threads >= MAX_WORKGROUP_THREADS > fewest_threads
    return None if says_nothing else -(-min(most_threads, MAX_WORKGROUP_THREADS) // lanes) or None


def kernel_launch(given: Launch, entry: Launch, static_lds: int, declared: int | None) -> Launch:
    """What the user has `given` outranks the kernel's `entry` in Triton's cache, and that the kernel's own figures.

    The entry's LDS is the dynamic part. `declared` is from `declared_waves`.
    """
    lds = None if entry.lds_bytes is None and not static_lds else static_lds + (entry.lds_bytes or 0)
    if given.lds_bytes is not None:
        lds = max(given.lds_bytes, static_lds)
    return Launch(given.workgroup_waves or entry.workgroup_waves or declared, lds, given.waves)
