"""Spacings that gfx942 and gfx950 need between instructions, and that LLVM's model lacks."""

from typing import NamedTuple

from heuristics.coexec.settings import CoexecSettings
from heuristics.common.dag import Dag
from optsched.core.llvm_view import Flavor
from optsched.core.region import Region

_WIDEST = 16  # bytes of an LDS access


class Usage(NamedTuple):
    """All that decides the spacing after and before an instruction."""

    flavor: Flavor
    micro_ops: int
    passes: int
    lds_bytes: int
    packed: bool


def usage_of(region: Region, dag: Dag, node: int) -> Usage:
    cost, access = dag.costs[node], dag.view.accesses.get(node)
    size = (access.size if access else _WIDEST) if cost.flavor == "DS" else 0
    packed = region.instructions[node].op.startswith("V_PK_")
    return Usage(cost.flavor, cost.micro_ops, cost.resources.get("xdl", 0), size, packed)


def spacing(settings: CoexecSettings, earlier: Usage, later: Usage) -> int:
    """The least distance in cycles, or 0."""
    distance = 0
    if earlier.lds_bytes and later.lds_bytes:
        distance = -(-settings.lds_spacing * earlier.lds_bytes // _WIDEST)
    if earlier.passes and later.packed and settings.packed_waits_for_matrix:
        distance = earlier.passes + 2
    if earlier.flavor == "TRANS":
        distance = settings.trans_issue
    is_valu_to_memory = earlier.flavor in ("SingleCycleVALU", "TRANS") and later.flavor in ("DS", "VMEM", "DMA")
    if is_valu_to_memory and settings.valu_to_memory:
        distance = max(distance, 1) + settings.valu_to_memory
    return distance
