"""The frame of the file: nothing in it may change but the counts of registers, and those must be true."""

import re
from collections.abc import Iterator, Mapping, Set
from itertools import zip_longest
from typing import NamedTuple

from optsched.apply.check.fault import Fault, Finding

VECTOR_REGISTERS = 512  # in a SIMD, for each lane
_LIMITS = {"v": 256, "a": 256, "s": 102}
_MOST_RESERVED_SGPRS = 6  # for VCC, flat scratch and the XNACK mask
_SIMDS, _WAVE, _GRANULE = 4, 64, 8

_DESCRIPTOR = re.compile(r"\.amdhsa_(next_free_vgpr|next_free_sgpr|accum_offset) (\S.*)")
_METADATA = re.compile(r"(?:- )?\.(vgpr_count|agpr_count|sgpr_count|max_flat_workgroup_size|symbol): (\S.*)")
_SYMBOL = re.compile(r'\.set "?(?:\.L)?(.+)\.(num_vgpr|num_agpr|numbered_sgpr)"? ?, ?(\S.*)')
_NUMBER = re.compile(r"[0-9]{1,9}|0x[0-9a-fA-F]{1,8}")


class Count(NamedTuple):
    value: int | None  # None for an expression
    line: int


class Frame(NamedTuple):
    lines: list[tuple[int, str]]  # with a gap for each count that is a number
    counts: dict[str, dict[str, Count]]  # by kernel and key


def read_frame(lines: list[tuple[int, str]]) -> Frame:
    frame, kernel = Frame([], {}), ""
    entry: dict[str, Count] = {}  # of the metadata's list of kernels
    for number, text in lines:
        if text.startswith(".amdhsa_kernel "):
            kernel = text.partition(" ")[2].strip('"')
        key, value, counts = "", "", entry
        if text.startswith(".amdhsa_") and (found := _DESCRIPTOR.fullmatch(text)):
            key, value, counts = found[1], found[2], frame.counts.setdefault(kernel, {})
        elif text.startswith(".set") and (found := _SYMBOL.fullmatch(text)):
            key, value, counts = found[2], found[3], frame.counts.setdefault(found[1], {})
        elif found := _METADATA.fullmatch(text):
            key, value = found[1], found[2]
            if key in entry:  # the next kernel has begun
                counts = entry = {}
        if key:
            counts[key] = Count(int(value, 16 if "x" in value else 10) if _NUMBER.fullmatch(value) else None, number)
            if counts[key].value is not None and key != "max_flat_workgroup_size":
                text = text.removesuffix(value)
        if key == "symbol":
            frame.counts[value.strip("'\"").removesuffix(".kd") + ".kd"] = entry
        frame.lines.append((number, text))
    for name in [each for each in frame.counts if each.endswith(".kd")]:
        frame.counts.setdefault(name.removesuffix(".kd"), {}).update(frame.counts.pop(name))
    return frame


def frame_faults(before: Frame, after: Frame) -> Iterator[Fault]:
    """Only the first difference."""
    end = (after.lines[-1][0] if after.lines else 1), "nothing"
    for (_, old), (number, new) in zip_longest(before.lines, after.lines, fillvalue=end):
        if old != new:
            yield Fault("", number, f"`{new[:80]}` stands where the original has `{old[:80]}`")
            return


def registers_used(units: Set[str]) -> dict[str, int]:
    """For `v`, `a` and `s`: one more than the highest number."""
    numbered = [(unit[0], int(unit[1:])) for unit in units if unit[1:].isdigit()]
    return {file: max((number + 1 for each, number in numbered if each == file), default=0) for file in _LIMITS}


def registers_declared(counts: Mapping[str, Count]) -> dict[str, int] | None:
    """How many of each file the descriptor allocates, if it says so in numbers."""
    total, offset, scalar = (
        counts[key].value if key in counts else None for key in ("next_free_vgpr", "accum_offset", "next_free_sgpr")
    )
    if total is None or offset is None or scalar is None:
        return None
    return {"v": min(offset, total), "a": max(total - offset, 0), "s": scalar}


def count_findings(
    old: Mapping[str, Count], new: Mapping[str, Count], had: Mapping[str, int], has: Mapping[str, int], line: int
) -> Iterator[Finding]:
    """`had` and `has` are the registers that each version uses, and `line` is the function's."""
    grown = [file for file in _LIMITS if has[file] > had[file]]
    for file in grown:
        if has[file] > _LIMITS[file]:
            yield Finding(line, f"there is no register {file}{has[file] - 1}")
        elif registers_declared(new) is None:
            yield Finding(
                line, f"it now uses {file}{has[file] - 1}, and has no descriptor with counts to show that it may"
            )
    values = {key: count.value for key, count in new.items() if count.value is not None}
    was = {key: count.value for key, count in old.items() if count.value is not None}
    needed = _least_counts(was, had)
    for key, least in _least_counts(values, has).items():
        if key in values and key in was:
            excused = max(needed[key] - was[key], 0) if least == needed[key] else 0
            if values[key] < was[key]:
                yield Finding(new[key].line, f"{key} has gone down from {was[key]} to {values[key]}")
            elif values[key] + excused < least:
                yield Finding(new[key].line, f"{key} is {values[key]}, and must be at least {least}")
    yield from (Finding(new[key].line, problem) for key, problem in _allocation_problems(was, values, has))
    if "sgpr_count" in was.keys() & values.keys():
        reserved = min(was["sgpr_count"] - had["s"], _MOST_RESERVED_SGPRS)
        if values["sgpr_count"] < has["s"] + reserved:
            yield Finding(new["sgpr_count"].line, "sgpr_count has not grown with the scalar registers")


def _least_counts(counts: Mapping[str, int], used: Mapping[str, int]) -> dict[str, int]:
    """The AGPRs follow the VGPRs in one file, from `accum_offset` on."""
    vectors, accumulators, scalars = used["v"], used["a"], used["s"]
    total = counts.get("accum_offset", vectors) + accumulators if accumulators else vectors
    return {
        **dict.fromkeys(("num_vgpr", "accum_offset"), vectors),
        **dict.fromkeys(("num_agpr", "agpr_count"), accumulators),
        **dict.fromkeys(("numbered_sgpr", "next_free_sgpr", "sgpr_count"), scalars),
        **dict.fromkeys(("next_free_vgpr", "vgpr_count"), total),
    }


def _allocation_problems(
    was: Mapping[str, int], counts: Mapping[str, int], used: Mapping[str, int]
) -> Iterator[tuple[str, str]]:
    changed = {key for key in counts if counts[key] != was.get(key)}
    total, offset = counts.get("next_free_vgpr", 0), counts.get("accum_offset", 0)
    if "accum_offset" in changed and (offset % 4 or offset > min(_LIMITS["v"], -(-total // 4) * 4)):
        yield "accum_offset", "accum_offset must be a multiple of 4, at most 256, and within next_free_vgpr"
    if "next_free_sgpr" in changed and counts["next_free_sgpr"] > _LIMITS["s"]:
        yield "next_free_sgpr", f"next_free_sgpr is over {_LIMITS['s']}"
    if "next_free_vgpr" in changed:
        threads = counts.get("max_flat_workgroup_size", 1024)
        waves = -(-threads // (_WAVE * _SIMDS))
        fitted = max(VECTOR_REGISTERS // waves // _GRANULE * _GRANULE, -(-was["next_free_vgpr"] // _GRANULE) * _GRANULE)
        if total > fitted:
            yield (
                "next_free_vgpr",
                f"a workgroup of {threads} threads fits only with up to {fitted} registers, not {total}",
            )
    if "vgpr_count" in changed and counts["vgpr_count"] > total:
        yield "vgpr_count", "vgpr_count is more than next_free_vgpr allocates"
