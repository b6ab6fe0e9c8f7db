"""LLVM's proposed pipeline of LDS reads and MFMAs (pull request 212330), on top of the default strategy."""

import re
from dataclasses import dataclass
from typing import Annotated

from heuristics.bidirectional import Bidirectional
from heuristics.dag import Dag
from heuristics.default import Default
from heuristics.fragment_scheduler import FragmentScheduler
from heuristics.fragments import MFMA, OTHER, READ
from heuristics.view import view_of
from optsched.parameters import Between, Fixed
from optsched.region import Region

_READS = re.compile(r"DS_(READ|LOAD)")


@dataclass(frozen=True)
class Pipeline(Default):
    """Issues reads in pairs, a few MFMAs ahead of their use. Where it is inactive, it is `default`."""

    any_opcode: bool = False  # every LDS read and matrix instruction, on every target, in place of these two lists
    reads: Annotated[tuple[str, ...], Fixed] = ("DS_READ_B128", "DS_READ_B128_gfx9")
    mfmas: Annotated[tuple[str, ...], Fixed] = ("V_MFMA_F32_32X32X16_F16_mac_vgprcd_e64",)
    prologue_reads: Annotated[int, Between(1, 16)] = 4  # before the first MFMA
    window: Annotated[int, Between(1, 16)] = 4  # reads that are usefully ahead
    max_window: Annotated[int, Between(1, 24)] = 6  # what forced pairs may fill
    read_group: Annotated[int, Between(1, 8)] = 2
    mfma_group: Annotated[int, Between(1, 8)] = 2
    maturity: Annotated[int, Between(1, 8)] = 2  # MFMAs between a read and its use
    gap_reads: Annotated[int, Between(0, 8)] = 2  # that may fill one wait for the matrix unit
    drain: Annotated[int, Between(0, 32)] = 8  # the longest stall accepted from a preferred MFMA
    epilogue_mfmas: Annotated[int, Between(1, 16)] = 4  # in a row at the bottom, before it yields
    walk_depth: Annotated[int, Between(0, 12)] = 6
    ramp_mfmas: Annotated[int, Between(0, 8)] = 2
    ramp_pairs: Annotated[int, Between(0, 8)] = 2
    pair_reads: Annotated[int, Between(1, 4)] = 2  # that must be at hand to begin a group
    unneeded_read_wins: bool = True  # LLVM's signed comparison in rule F17

    def inactive(self, region: Region) -> str | None:
        if not self.any_opcode and region.target not in ("gfx950", ""):
            return "the pipeline is for gfx950 only"
        kinds = self._kinds(region)
        edges = view_of(region).edges
        if any(kind == "data" and kinds[before] == READ and kinds[after] == MFMA for before, after, kind, _ in edges):
            return None
        if self.any_opcode:
            return "no LDS read feeds a matrix instruction"
        return f"no {(*self.reads, 'read')[0]} feeds a {(*self.mfmas, 'matrix instruction')[0]}"

    def scheduler(self, region: Region, dag: Dag) -> Bidirectional:
        if self.inactive(region):
            return super().scheduler(region, dag)
        return FragmentScheduler(region, dag, self, self._kinds(region))

    def _kinds(self, region: Region) -> list[int]:
        """The kind of each node, the exit included. A bundle counts as what it holds."""
        kinds = []
        for instruction, timing in zip(region.instructions, region.timings, strict=True):
            opcodes = re.findall(r"\w+", instruction.text) if instruction.op == "BUNDLE" else [instruction.op]
            if self.any_opcode:
                read, mfma = any(map(_READS.match, opcodes)), timing.slot == "matrix"
            else:
                read, mfma = (any(opcode in listed for opcode in opcodes) for listed in (self.reads, self.mfmas))
            kinds.append(READ if read else MFMA if mfma else OTHER)
        return [*kinds, OTHER]
