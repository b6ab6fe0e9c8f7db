"""Finds the instructions, other than copies, that LLVM may delete after it has scheduled them."""

import re
from collections.abc import Iterator, Mapping, Sequence

from optsched.program.mir.node import Node

_ADDRESSING = re.compile(r"[VS]_(ADD(_CO)?_[IU]32|(OR|MOV)_B32)")


def needless(block: Sequence[Node], writers: Mapping[str, Sequence[Node]]) -> Iterator[Node]:
    """Some may lie in other blocks. `writers` has those of each register in the whole function."""
    for node in block:
        if (_is_no_code(node) and not node.cost.is_marker) or _is_stack_address(node):
            yield node
    if any(node.written.opcode.startswith("S_CBRANCH_VCC") for node in block):
        for node in block:
            yield from _folded_into_branch(node, writers)


def _is_no_code(node: Node) -> bool:
    """Such as IMPLICIT_DEF, or empty inline assembly. In a region it takes a slot all the same, if it names a value."""
    opcode, instruction = node.written.opcode, node.instruction
    return "meta" in instruction.traits or opcode == "INIT_UNDEF" or (opcode == "INLINEASM" and not instruction.members)


def _is_stack_address(node: Node) -> bool:
    """A stack object becomes an offset, which may be 0, or which the access may take over."""
    written = node.written
    on_stack = any(each.text.startswith(("%stack.", "%fixed-stack.")) for each in written.sources)
    return on_stack and bool(_ADDRESSING.match(written.opcode))


def _folded_into_branch(node: Node, writers: Mapping[str, Sequence[Node]]) -> Iterator[Node]:
    """LLVM simplifies the test before a branch on VCC in two ways.

    A mask that is turned into 0 or 1 and compared with 1 is used as it is. And a mask that is a constant, or the
    result of a vector comparison, need not be cut down to EXEC.
    """
    opcode, instruction = node.written.opcode, node.instruction
    if not opcode.startswith(("V_CMP_NE_U32", "S_AND_B", "S_ANDN2_B")):
        return
    explicit = [each.register for each in instruction.reads if not each.implicit]
    sources = (writer for register in explicit if register[0] == "%" for writer in writers.get(register, ()))
    if opcode.startswith("V_CMP_NE_U32"):
        if selects := list(filter(_selects_0_or_1, sources)):
            yield from (node, *selects)
    elif instruction.writes[0].register.startswith("$vcc") and any(each.startswith("$exec") for each in explicit):
        is_physical = all(each[0] == "$" for each in explicit)
        if is_physical or any(each.written.opcode.startswith(("V_CMP", "S_MOV", "COPY")) for each in sources):
            yield node


def _selects_0_or_1(node: Node) -> bool:
    constants = node.instruction.constants
    return node.written.opcode == "V_CNDMASK_B32_e64" and (constants.get("src0"), constants.get("src1")) == ("0", "1")
