"""Tells when two regions are the same to the default strategy."""

from dataclasses import dataclass, field
from hashlib import sha256

from msgspec import json, structs

from heuristics.common.view import budget_of
from optsched.core.region import Region


@dataclass(frozen=True)
class Inputs:
    """Equal for regions that differ only in what LLVM's scheduler does not see, such as their limits and freedoms."""

    digest: bytes
    region: Region = field(compare=False)

    @classmethod
    def of(cls, region: Region) -> "Inputs":
        instructions = [structs.replace(each, freedom=None) for each in region.instructions]
        values = [structs.replace(each, recomputable=False) for each in region.values]
        view = region.llvm and structs.replace(region.llvm, budget=None)
        budget = structs.replace(budget_of(region), occupancy=1, stages=None)  # each stage is told its waves
        seen = region.opcodes, instructions, values, region.edges, region.loop, view, budget
        return cls(sha256(json.encode(seen)).digest(), region)
