"""What the hardware asks of the registers of one instruction. It is checked for those that a rewrite has respelled."""

import re
from collections.abc import Iterator, Set

from optsched.apply.check.fault import Finding
from optsched.apply.check.flow import Stretch
from optsched.apply.check.operation import Line, Operation
from optsched.apply.check.wait_states import cdna
from optsched.isa import Operand

# These write part of their result before they have read all of their sources.
_EARLY_CLOBBER = re.compile(r"v_m?qsad_.*|v_cvt_scalef32_(.*pk32|2xpk16|sr_pk_fp4)_.*|s_(buffer_)?load_dwordx\d+")
_DATA = frozenset({"vdst", "vdata", "vdst_in", "data0", "data1", "old"})
_SHIFTS = ("v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64")


def encoding_findings(stretch: Stretch, target: str, used: Set[str]) -> Iterator[Finding]:
    """`used` are the units of the whole rewritten function."""
    for old, new in stretch.matches:
        original, line = stretch.before[old].operation, stretch.after[new]
        if original.text != line.operation.text:
            known = set(_problems(original, target, used))
            yield from (
                Finding(line.number, f"{line} {problem}")
                for problem in dict.fromkeys(_problems(line.operation, target, used))
                if problem not in known
            )


def _problems(operation: Operation, target: str, used: Set[str]) -> Iterator[str]:
    instruction, traits = operation.instruction, operation.traits
    reads = [each for each in instruction.reads if not each.implicit]
    writes = [each for each in instruction.writes if not each.implicit]
    if not all(map(_is_aligned, reads + writes)):
        yield "has a register tuple that is not aligned"
    if "matrix" in traits:
        yield from _matrix_problems(writes[0], reads)
    elif "memory" in traits:
        if len({each.file for each in reads + writes if each.role in _DATA}) > 1:
            yield "has its data in both VGPRs and AGPRs"
        if any(each.file == "agpr" and each.role not in _DATA for each in reads):
            yield "has its address in an AGPR"
    elif "accvgpr" in operation.name:
        yield f"has operands in the wrong files ({', '.join(each.file for each in writes + reads)})"
    elif any(each.file == "agpr" for each in reads + writes):
        yield "cannot use an AGPR"
    if _EARLY_CLOBBER.fullmatch(operation.name) and any(
        writes[0].overlaps(each) for each in reads if each.role != "old"
    ):
        yield "overwrites one of its sources before it has read it"
    if "valu" in traits and len({each.units for each in reads if each.file == "sgpr"}) > 1:
        yield "reads more than one scalar register"
    if cdna(target) == 2 and operation.name in _SHIFTS:
        for number in (int(each.units[0][1:]) for each in reads if (each.role, each.file) == ("src0", "vgpr")):
            if number % 8 == 7 and f"v{number + 1}" not in used:
                yield f"takes its amount from the last register of an allocation block, which {target} misreads"


def _is_aligned(operand: Operand) -> bool:
    first = operand.units[0]
    if len(operand.units) == 1 or not first[1:].isdigit():
        return True
    return int(first[1:]) % (4 if operand.file == "sgpr" and len(operand.units) > 2 else 2) == 0


def _matrix_problems(result: Operand, reads: list[Operand]) -> Iterator[str]:
    for each in reads:
        if each.role == "src2" and each.file not in (result.file, "sgpr"):
            yield "has its result and its accumulator in different register files"
        if each.role == "_" and each.file == "agpr":
            yield "has a scale or an index in an AGPR"
        if len(result.units) > 4 and result.overlaps(each) and (each.role != "src2" or each.units != result.units):
            yield "has a wide result that overlaps a source, other than by being its accumulator"


def position_findings(stretch: Stretch) -> Iterator[Finding]:
    """An offset from `s_getpc` counts the bytes up to the instruction that adds it, so nothing may come between."""
    for old, new in stretch.matches:
        is_getpc = stretch.before[old].operation.name.startswith("s_getpc")
        if is_getpc and _relocated_after(stretch.before, old) != _relocated_after(stretch.after, new):
            yield Finding(stretch.after[new].number, f"the instructions after {stretch.after[new]} have moved")


def _relocated_after(lines: list[Line], position: int) -> list[str]:
    texts = [line.operation.text for line in lines[position : position + 5]]
    return texts[: max((place + 1 for place, text in enumerate(texts) if "@" in text), default=0)]
