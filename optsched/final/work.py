"""The work that a kernel does, so that code with different tiles can be compared by work, and not by iterations."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from optsched.core.code import Launch
from optsched.core.final import Final
from optsched.final.adapter import bytes_moved, role_of
from optsched.final.code import code_of
from optsched.final.compiled_loop import CompiledLoop
from optsched.formats.assembly.syntax import Function
from optsched.machine import Machine
from optsched.program.assembly.hot import Part, hot_parts, whole_pass
from optsched.program.assembly.paths import PathChoice, is_matrix
from optsched.program.assembly.steps import Step
from optsched.program.assembly.usage import allocation_of, launch_of
from optsched.timing.cu.program import Role

_SHAPE = re.compile(r"(\d+)x(\d+)x(\d+)")
_MULTIPLY_ADD = re.compile(r"v_(?:dual_)?(pk_)?(?:fma|mac_f|mad_f)|v_dot(\d)")


class Work(NamedTuple):
    """Of one wave, in one iteration or one pass."""

    matrix: int  # operations; a multiply-add is two
    vector: int  # likewise, in the vector ALU's multiply-adds and dot products
    bytes: int  # to and from global memory, spills aside


class TimedWork(NamedTuple):
    final: Final
    work: Work
    loop: str  # its label; empty for one pass through the whole kernel


def timed_work(
    function: Function, machine: Machine, path: str, given: Launch, entry: Launch, choice: PathChoice
) -> TimedWork:
    """Of the kernel's hottest loop that does its work. If no loop does, of one pass from its start to its end."""
    lanes, has_matrix = machine.registers.lanes, any(is_matrix(each.mnemonic) for each in function.statements)

    def does_the_work(part: Part) -> bool:
        work = work_of(part.body.steps, lanes)
        return bool(part.depth and (work.matrix if has_matrix else work.bytes or work.vector))

    loops = [each for each in hot_parts(function, machine, path, choice=choice) if each.depth]
    part = next(filter(does_the_work, loops), None) or whole_pass(function, machine, path)
    if loops and not any(work_of(part.body.steps, lanes)):
        part = loops[0]
    code = code_of(part, machine, allocation_of(function, machine), launch_of(function, machine, given, entry))
    final = CompiledLoop(code, machine, [part.body]).final()
    return TimedWork(final, work_of(part.body.steps, lanes), part.label if part.depth else "")


def work_of(steps: Iterable[Step], lanes: int) -> Work:
    matrix = vector = size = 0
    for step in steps:
        if step.opcode.is_matrix:
            matrix += 2 * _multiply_adds(step, lanes)
        elif role_of(step) in (Role.CACHED, Role.STREAMING):
            size += bytes_moved(step, lanes)
        else:
            found = _MULTIPLY_ADD.findall(step.statement.text)  # dual issue has two in one line
            vector += sum(2 * lanes * (2 if packed else int(terms or 1)) for packed, terms in found)
    return Work(matrix, vector, size)


def _multiply_adds(step: Step, lanes: int) -> int:
    """Some MFMAs do several small products at once, which shows in the size of their result."""
    mnemonic = step.statement.mnemonic
    if (shape := _SHAPE.search(mnemonic)) is None:
        return 0
    rows, columns, depth = map(int, shape.groups())
    results = sum(each.width for each in step.instruction.writes[:1]) * lanes // (2 if "f64" in mnemonic else 1)
    return max(results, rows * columns) * depth
