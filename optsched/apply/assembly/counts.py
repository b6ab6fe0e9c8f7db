"""Raises the register counts of kernels, wherever a file states them."""

import re
from collections.abc import Iterator, Mapping, Sequence

from optsched.apply.assembly.search.tables import RegisterCounts
from optsched.core.pressure import AGPR_ALIGNMENT
from optsched.formats.assembly.facts import ENTRY_START
from optsched.machine.registers import Registers

_GRANULE = 8  # in which the descriptor counts registers
_COUNT = re.compile(r"\s*(?:- |; )?\.?(?P<key>[\w:]+?):?\s+(?P<value>\d+)\s*(?:(?:;|//|#).*)?")
_SYMBOL = re.compile(r'\s*\.set\s+"?(?:\.L)?(?P<kernel>.+)\.(?P<key>num_[va]gpr)"?\s*,\s*(?P<value>\d+)\s*')
_KERNEL = re.compile(r'\s*\.amdhsa_kernel\s+"?([^\s"]+)')
_ENTRY = re.compile(r"""\s*(?:- )?\.symbol:\s*['"]?(.+)\.kd""")


def raised_counts(
    lines: Sequence[str], used: Mapping[str, RegisterCounts], registers: Registers
) -> Iterator[tuple[int, str]]:
    """Each line that changes, with its number, for kernels that now name these registers. No count goes down."""
    if not used:
        return
    least = {kernel: _least_counts(counts, registers) for kernel, counts in used.items()}
    for number, kernel, count in _stated_counts(lines):
        key, written = count["key"], int(count["value"])
        if key in least.get(kernel, ()):
            value = (min if key == "Occupancy" else max)(written, least[kernel][key])
            yield number, f"{count.string[: count.start('value')]}{value}{count.string[count.end('value') :]}"


def accum_offset(vgprs: int) -> int:
    """Where the AGPRs start."""
    return -(-vgprs // AGPR_ALIGNMENT) * AGPR_ALIGNMENT


def _least_counts(used: RegisterCounts, registers: Registers) -> dict[str, int]:
    """By their names in the descriptor, the symbols, the metadata and the compiler's comments."""
    total, offset = registers.vector_count(*used), accum_offset(used.vgprs)
    return {
        **dict.fromkeys(("num_vgpr", "NumVgprs"), used.vgprs),
        **dict.fromkeys(("num_agpr", "agpr_count", "NumAgprs"), used.agprs),
        **dict.fromkeys(("amdhsa_next_free_vgpr", "vgpr_count", "TotalNumVgprs", "NumVGPRsForWavesPerEU"), total),
        **dict.fromkeys(("amdhsa_accum_offset", "AccumOffset"), offset),
        "COMPUTE_PGM_RSRC3_GFX90A:ACCUM_OFFSET": offset // AGPR_ALIGNMENT - 1,
        "VGPRBlocks": (total - 1) // _GRANULE,
        "Occupancy": registers.waves(total),
    }


def _stated_counts(lines: Sequence[str]) -> Iterator[tuple[int, str, re.Match[str]]]:
    """With the line and the kernel of each. Comments follow the descriptor that they are about."""
    kernel, in_metadata = "", False
    entries: list[tuple[list[str], list[tuple[int, re.Match[str]]]]] = []  # of the metadata: its name, and its counts
    depth = None
    for number, line in enumerate(lines, 1):
        code = line.strip()
        count = _COUNT.fullmatch(line)
        if code.startswith((".amdgpu_metadata", ".end_amdgpu_metadata")):
            in_metadata, depth, kernel = code.startswith(".amdgpu"), None, ""
        elif in_metadata:
            if (start := ENTRY_START.match(line)) and (depth := depth or start.end()) == start.end():
                entries.append(([], []))
            if entries and (symbol := _ENTRY.match(line)):
                entries[-1][0].append(symbol[1])
            elif entries and count:
                entries[-1][1].append((number, count))
        elif found := _KERNEL.match(line):
            kernel = found[1]
        elif code.startswith(".type"):
            kernel = ""
        elif found := _SYMBOL.fullmatch(line):
            yield number, found["kernel"], found
        elif count:
            yield number, kernel, count
    yield from ((number, name, count) for names, counts in entries for name in names for number, count in counts)
