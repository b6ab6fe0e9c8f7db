"""Writes `sched_group_barrier` calls into LLVM IR, where a kernel's author would."""

import re
from collections.abc import Iterator, Mapping, Sequence

from optsched.core.llvm_view import Group

_INTRINSIC = "@llvm.amdgcn.sched.group.barrier"
_REQUEST = re.compile(r"\bcall .*@llvm\.amdgcn\.(sched\.group\.barrier|iglp\.opt)\(")
_ENDS_REGION = re.compile(r"\bcall .*@llvm\.amdgcn\.(s\.setprio|s\.setreg|sched\.barrier\(i32 0\))")
TERMINATOR = re.compile(r"\s*(br|ret|switch|unreachable)\b")
LABEL = re.compile(r'("[^"]*"|[-\w$.]+):')


def stretches(ir: str) -> Iterator[range]:
    """The lines of each run of instructions that may become one scheduling region, without the boundary after it."""
    start = None
    for number, line in enumerate(ir.split("\n")):
        if line.startswith("define ") or (start is not None and LABEL.match(line)):
            start = number + 1
        elif line.startswith("}"):
            start = None
        elif start is not None and (TERMINATOR.match(line) or _ENDS_REGION.search(line)):
            yield range(start, number)
            start = number + 1


def with_groups(ir: str, groups: Mapping[range, Sequence[Group]]) -> str:
    """The IR with these groups at the end of these stretches, in place of their own groups and `iglp_opt`."""
    lines = ir.split("\n")
    for stretch in sorted(groups, key=lambda each: -each.start):
        kept = [line for line in lines[stretch.start : stretch.stop] if not _REQUEST.search(line)]
        calls = [f"  call void {_INTRINSIC}(i32 {mask}, i32 {size}, i32 {id})" for mask, size, id in groups[stretch]]
        lines[stretch.start : stretch.stop] = [*kept, *calls]
    if not re.search(rf"^declare .*{re.escape(_INTRINSIC)}\(", ir, re.MULTILINE):
        lines.append(f"declare void {_INTRINSIC}(i32, i32, i32)\n")
    return "\n".join(lines)
