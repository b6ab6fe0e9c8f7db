"""How many waves of a kernel really run on a CU: by its registers as allocated, its LDS and its workgroup's size."""

from typing import NamedTuple

from optsched.core.code import SIMDS, Launch
from optsched.machine.tables import Tables

MAX_WORKGROUP_THREADS = 1024
USUAL_WORKGROUP_WAVES = 4  # where the launch does not say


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
    registers, lds = tables.registers, tables.lds
    size, lds_bytes = launch.workgroup_waves or USUAL_WORKGROUP_WAVES, launch.lds_bytes or 0
    slots = registers.waves(vector, 0, sgprs)
    if (threads := size * registers.lanes) > MAX_WORKGROUP_THREADS:
        return Occupancy(0, size, f"a workgroup has at most {MAX_WORKGROUP_THREADS} threads, not {threads}")
    if vector > (most := registers.vector_limit(1)):
        return Occupancy(0, size, f"it needs {vector} vector registers, and a wave can have {most}")
    if lds_bytes > lds.bytes:
        return Occupancy(0, size, f"it needs {lds_bytes:,} bytes of LDS, and a CU has {lds.bytes:,}")
    if size > SIMDS * slots:
        needs = f"a workgroup of {size} waves puts {-(-size // SIMDS)} on a SIMD"
        return Occupancy(0, size, f"{needs}, and with {vector} vector registers only {slots} fit{'s' * (slots == 1)}")
    by_registers = SIMDS * slots // size
    granted = min(-(-lds_bytes // lds.granule) * lds.granule, lds.bytes)
    if granted and (by_lds := lds.bytes // granted) <= by_registers:
        return Occupancy(by_lds, size, "LDS" if by_lds < by_registers else "both LDS and registers")
    if -(-by_registers * size // SIMDS) < slots:
        return Occupancy(by_registers, size, "the workgroup's size")
    return Occupancy(by_registers, size, "the most that a SIMD holds" if slots == registers.max_waves else "registers")
