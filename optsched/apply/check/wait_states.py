"""How many wait states must lie between two instructions on CDNA 2, 3 and 4.

The rules are those of LLVM's hazard recogniser. They are stated here a second time on purpose: the code that writes
the nops takes its own from isa/data/, and the tests hold each of the two to LLVM.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from optsched.apply.check.operation import EXEC, Operation, is_vector_unit
from optsched.isa import isa_targets, load_isa

TARGETS = tuple(each for each in isa_targets() if load_isa(each).checked_as_cdna)
LONGEST = 20
_VCC = frozenset({"vcc_lo", "vcc_hi"})
_FMA64 = ("v_fma_f64", "v_fmac_f64")
_MIXED_HALVES = ("v_fma_mixlo_f16", "v_fma_mixhi_f16")  # LLVM 22 sees that they write a half only with `op_sel_hi`
_SHAPE = re.compile(r"_(4|16|32)x\1x\d+_?(\d+b_)?(.*)")
_ACCESSES_VECTORS = frozenset({"valu", "matrix", "memory"})


class _Matrix(NamedTuple):
    pipe: str  # `xdl`, `sgemm` or `dgemm`
    passes: int


@cache
def cdna(target: str) -> int | None:
    """The generation whose rules hold for it."""
    return load_isa(target).checked_as_cdna


@lru_cache(maxsize=1 << 14)
def _matrix(operation: Operation, target: str) -> _Matrix:
    shape = _SHAPE.search(operation.name)
    assert shape, operation.name
    size, inputs = int(shape[1]), shape[3]
    if inputs == "f64":
        return _Matrix("dgemm", 4 if size == 4 else 16 if cdna(target) == 4 else 8)
    pipe = "sgemm" if inputs == "f32" and cdna(target) != 2 else "xdl"
    has_blocks = len(operation.writes) * 64 > size * size
    is_slow = cdna(target) == 2 or pipe == "sgemm" or has_blocks or "f8" in operation.traits
    return _Matrix(pipe, 2 if size == 4 else size // 2 if is_slow else size // 4)


def _role(operation: Operation, role: str) -> frozenset[str]:
    return frozenset(unit for each in operation.instruction.reads if each.role == role for unit in each.units)


@lru_cache(maxsize=1 << 16)
def reach(operation: Operation, target: str) -> int:
    """No later instruction needs more wait states after this one."""
    traits = operation.traits
    if "unreadable" in traits:
        return LONGEST
    if "opaque" in traits:
        return 5
    if "matrix" in traits:
        pipe, passes = _matrix(operation, target)
        return LONGEST if pipe == "dgemm" else passes + 4
    if "valu" in traits:
        return 5 if not all(map(is_vector_unit, operation.writes)) else 3 if "dot" in traits else 2
    return 2 if "memory" in traits or "setreg" in traits else int("m0" in operation.writes)


def wait_states(first: Operation, second: Operation, target: str) -> int:
    """Of an instruction that is not understood, and of the code that a return leads to, the worst is assumed."""
    if second.name.startswith("s_setpc"):
        return reach(first, target) - 1  # the jump is one of them
    if "opaque" in first.traits or "opaque" in second.traits:
        return reach(first, target) if second.is_vector or "pinned" in second.kinds else 0
    if second.name in _FMA64 and "matrix" in first.traits and _matrix(first, target).pipe == "dgemm":
        return max([2, *_after_matrix(first, second, target)])
    if "setreg" in first.traits:
        return 2 * (not second.traits.isdisjoint(("setreg", "getreg")))
    if first.writes.isdisjoint(second.units) and first.reads.isdisjoint(second.writes):
        return 0
    if "matrix" in first.traits:
        return max(_after_matrix(first, second, target), default=0)
    return max(_after_other(first, second, target), default=0)


def _after_matrix(first: Operation, second: Operation, target: str) -> Iterator[int]:
    pipe, passes = _matrix(first, target)
    late = cdna(target) == 4
    result = passes + (2 if pipe == "sgemm" else 3 + (late and passes > 2))
    if pipe == "dgemm":
        result = 6 if passes == 4 else 19 if late else 11
    if "matrix" in second.traits:
        for operand in second.instruction.reads:
            if not first.writes.isdisjoint(operand.units):
                yield _accumulating(first, second, target) if operand.role == "src2" else result
        return
    if second.traits.isdisjoint(_ACCESSES_VECTORS):
        return
    if not first.writes.isdisjoint(second.reads):
        yield (9 if passes == 4 else 18) if pipe == "dgemm" and "memory" in second.traits else result
    if not first.writes.isdisjoint(second.writes):
        yield min(result, 11) if pipe == "dgemm" else result
    if pipe == "xdl" and not _role(first, "src2").isdisjoint(second.writes):
        yield passes - 1


def _accumulating(first: Operation, second: Operation, target: str) -> int:
    """The second matrix instruction adds to some or all of the first one's result."""
    (pipe, passes), next_pipe = _matrix(first, target), _matrix(second, target).pipe
    if pipe != "xdl" and next_pipe == "xdl":
        overlapped = 0
    elif pipe == "dgemm":
        overlapped = passes + (passes > 4)
    elif cdna(target) == 2 or pipe == "sgemm":
        overlapped = passes + (cdna(target) == 2 and next_pipe == "dgemm")
    else:
        overlapped = passes + 1 + (cdna(target) == 4 and (next_pipe == "xdl" or passes > 2))
    if first.writes != _role(second, "src2"):
        return overlapped
    chained = 4 if (pipe, passes, next_pipe) == ("dgemm", 4, "dgemm") else 2 * (passes == 2 and cdna(target) != 2)
    # The result is forwarded only along a chain of one opcode.
    is_same = cdna(target) == 2 or (first.name, passes) == (second.name, _matrix(second, target).passes)
    return chained if is_same else max(chained, overlapped)


def _after_other(first: Operation, second: Operation, target: str) -> Iterator[int]:
    traits, later = first.traits, second.traits
    read = first.writes & second.reads
    if "dpp" in later and any(unit[0] == "v" and is_vector_unit(unit) for unit in read):
        yield 2
    if "salu" in traits and "m0" in read and ("memory" in later or "side_effects" in later):
        yield 1
    if "vmem" in traits and "stores" in traits and not later.isdisjoint(("valu", "matrix")):
        data = _role(first, "vdata")
        if len(data) > 2 and not data.isdisjoint(second.writes):
            yield (cdna(target) != 2) + (not ("buffer" in traits and _role(first, "soffset")))
    if "valu" in traits and not later.isdisjoint(_ACCESSES_VECTORS):
        yield from _after_scalar_result(frozenset(each for each in read if not is_vector_unit(each)), second, target)
        yield from _after_vector_result(first, second, target)
    if "valu" in traits and "reads_zero_flag" in later and read & (_VCC | EXEC):
        yield 5


def _after_scalar_result(read: frozenset[str], second: Operation, target: str) -> Iterator[int]:
    """A vector instruction has written these scalar registers, and the second reads them."""
    later = second.traits
    if not read:
        return
    if "vmem" in later or ("dpp" in later and read & EXEC):
        yield 5
    if ("div_fmas" in later and read & _VCC) or ("lane_select" in later and read & _role(second, "src1")):
        yield 4
    picks_lanes = cdna(target) != 2 and not later.isdisjoint(("lane_read", "lane_select", "lane_swap"))
    if read & EXEC and ("matrix" in later or picks_lanes):
        yield 4
    named = {unit for each in second.instruction.reads if not each.implicit for unit in each.units}
    if "matrix" in later or (cdna(target) != 2 and "valu" in later and read & (named | _VCC)):
        yield 2


def _after_vector_result(first: Operation, second: Operation, target: str) -> Iterator[int]:
    traits, later = first.traits, second.traits
    results = frozenset(filter(is_vector_unit, first.writes))
    reads, overwrites = not results.isdisjoint(second.reads), not results.isdisjoint(second.writes)
    if reads and "matrix" in later:
        yield 2
    if "dot" in traits and first.name != second.name and (reads or (overwrites and "matrix" not in later)):
        yield 3
    if "dot" in traits and any(each.role != "src2" and results & {*each.units} for each in second.instruction.reads):
        yield 3
    if cdna(target) == 2 or ("memory" in later and "dma" not in later):
        return
    if (reads and "trans" in traits and "trans" not in later) or (reads and "lane_read" in later):
        yield 1
    if ("half_write" in traits or first.name in _MIXED_HALVES) and (reads or overwrites):
        yield 1
    if reads and "lane_swap" in later:
        yield 2


def across_dgemm(first: Operation, between: Operation, second: Operation, target: str) -> bool:
    """On CDNA 2, a 64-bit matrix instruction hides a vector result from the memory instruction straight after it."""
    if (
        cdna(target) != 2
        or "matrix" not in between.traits
        or "valu" not in first.traits
        or "memory" not in second.traits
    ):
        return False
    return _matrix(between, target).pipe == "dgemm" and any(map(is_vector_unit, first.writes & second.reads))
