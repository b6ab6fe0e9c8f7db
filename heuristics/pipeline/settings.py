"""The parameters that `pipeline` adds to those of `default`."""

from dataclasses import dataclass
from typing import Annotated

from heuristics.default.settings import DefaultSettings
from optsched.parameters import Between, Fixed


@dataclass(frozen=True)
class PipelineSettings(DefaultSettings):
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
