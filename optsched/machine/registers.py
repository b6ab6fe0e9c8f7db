"""How many waves a register count allows."""

from typing import Annotated

from msgspec import Meta, Struct

from optsched.core.errors import InputError
from optsched.core.pressure import AGPR_ALIGNMENT, vector_count
from optsched.core.region import Limit

Count = Annotated[int, Meta(ge=1, le=65_536)]


class Registers(Struct, frozen=True, forbid_unknown_fields=True):
    """The register file of one SIMD, for each lane."""

    lanes: Count
    max_waves: Annotated[int, Meta(ge=1, le=64)]
    file: Count
    granule: Count
    vgprs: Count  # that one wave can address, like the next two
    agprs: Annotated[int, Meta(ge=0, le=65_536)]
    sgprs: Count
    full_occupancy_sgprs: Count  # more cost one wave
    reserved_sgprs: Annotated[int, Meta(ge=0, le=64)] = 0  # that the final count adds, for vcc and the like
    further_sgpr_steps: tuple[Count, ...] | None = None  # more than each of these cost another wave
    separate_files: bool | None = None  # a wave is given as many AGPRs as VGPRs, and the vector count is of both

    def __post_init__(self) -> None:
        if self.file < self.granule * self.max_waves:
            raise ValueError("the file must hold a granule for each wave")

    def vector_count(self, vgpr: int, agpr: int) -> int:
        return 2 * max(vgpr, agpr) if self.separate_files else vector_count(vgpr, agpr)

    def waves(self, vgpr: int, agpr: int | None = None, sgpr: int = 0) -> int:
        """With no `agpr`, the first is a vector count."""
        granules = max(1, -(-(vgpr if agpr is None else self.vector_count(vgpr, agpr)) // self.granule))
        most = self.max_waves - sum(step < min(sgpr, self.sgprs) for step in self._sgpr_steps)
        return max(1, min(most, self.file // (granules * self.granule)))

    def vector_limit(self, waves: int) -> int:
        """The largest vector count that allows so many waves."""
        if not 1 <= waves <= self.max_waves:
            raise InputError(f"a SIMD of this machine holds 1 to {self.max_waves} waves, not {waves}")
        return min(self.file // waves // self.granule * self.granule, self.vgprs + self.agprs)

    def sgpr_limit(self, waves: int) -> int:
        lost = max(self.max_waves - waves, 0)
        return self._sgpr_steps[lost] if lost < len(self._sgpr_steps) else self.sgprs

    @property
    def _sgpr_steps(self) -> tuple[int, ...]:
        return self.full_occupancy_sgprs, *(self.further_sgpr_steps or ())

    def steps(self) -> dict[int, int]:
        """The largest vector count at each occupancy that some count gives, most waves first."""
        limits = {self.vector_limit(waves) for waves in range(1, self.max_waves + 1)}
        return {self.waves(limit): limit for limit in sorted(limits)}

    def split(self, vector: int, agprs: int) -> dict[Limit, int]:
        """Limits on the two files that add up to `vector`, with room for so many AGPRs and the rest for VGPRs."""
        if self.separate_files:
            return {"vgpr": min(vector // 2, self.vgprs), "agpr": min(vector // 2, self.agprs)}
        vgprs = min(max(0, vector - min(agprs, self.agprs)) // AGPR_ALIGNMENT * AGPR_ALIGNMENT, self.vgprs)
        return {"vgpr": vgprs, "agpr": min(vector - vgprs, self.agprs)}
