"""What the checker needs to know of one instruction: what it computes, from what, and what memory it touches."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from optsched.apply.check.arithmetic import Piece, pieces_of
from optsched.core.errors import InputError
from optsched.formats.assembly.decode import decode_assembly
from optsched.isa import Instruction, Isa, Operand, UnknownOpcodeError
from optsched.isa.instruction import HIGH_HALF, LOW_HALF

EXEC = frozenset({"exec_lo", "exec_hi"})
_REGISTER = re.compile(r"\b(?:v|a|acc|s)(?:[0-9]+\b|\[[0-9]+(?::[0-9]+)?\])(?:\.[lh])?")
_ACROSS_LANES = re.compile(r"v_(read(first)?lane|writelane|permlane).*|ds_(b?permute|swizzle).*|.*_tr\d*_b\d+")
_LDS_WORD = re.compile(r"ds_(read|write|load|store)_[biu](8|16|32|64)(_d16.*)?")


class Operation(Struct, frozen=True, eq=False, gc=False):
    """A unit is a 32-bit register, such as `v7` or `vcc_lo`; or half of a vector one, where the target names halves."""

    text: str
    instruction: Instruction
    traits: frozenset[str]  # the instruction's, or `mark`, `unreadable` or `unknown`
    kinds: frozenset[str]  # see `_kinds`
    pieces: tuple[Piece, ...]
    reads: frozenset[str]
    writes: frozenset[str]
    units: frozenset[str]  # both of those
    is_padding: bool  # it changes no value: a wait, a nop or a plain jump
    is_vector: bool  # what it does depends on EXEC, or it writes EXEC
    crosses_lanes: bool  # it may read, or even write, lanes that EXEC has turned off

    @property
    def name(self) -> str:
        return self.instruction.mnemonic


class Line(NamedTuple):
    operation: Operation
    number: int

    def __str__(self) -> str:
        return f"`{self.operation.text}`"


def is_vector_unit(unit: str) -> bool:
    return unit[0] in "va" and unit[1] != "c"


@lru_cache(maxsize=1 << 16)
def operation_of(name: str, operands: str, isa: Isa, *, indexed: bool = False) -> Operation:
    """With `indexed`, M0 is added to its register numbers, so its operands do not say what it touches."""
    instruction, text = _decoded(name, operands, isa), f"{name} {operands}".rstrip()
    traits = instruction.traits
    is_padding = instruction.is_padding or instruction.mnemonic == "s_branch"
    if indexed and not is_padding:
        traits |= {"opaque"}
    halves = "glc" not in isa.cache_policy and "sc0" not in isa.cache_policy  # gfx9 cannot name one
    reads, writes = tuple(_units(instruction.reads, halves)), tuple(_units(instruction.writes, halves))
    if "terminator" in traits and "opaque" not in traits:  # flow.py compares the conditions and the targets
        shape = ""
    else:
        shape = text if "opaque" in traits else _REGISTER.sub("_", text)
    pieces = None if halves or "opaque" in traits else pieces_of(instruction, operands)
    units = frozenset(reads + writes)
    return Operation(
        text,
        instruction,
        traits,
        frozenset(_kinds(instruction, traits)),
        () if is_padding else pieces or (Piece((shape, len(writes)), reads, writes),),
        frozenset(reads),
        frozenset(writes),
        units,
        is_padding,
        is_vector=not EXEC.isdisjoint(writes)
        or any(each.file != "sgpr" for each in instruction.reads + instruction.writes),
        crosses_lanes="matrix" in traits
        or "dpp" in traits
        or _ACROSS_LANES.fullmatch(instruction.mnemonic) is not None,
    )


def _decoded(name: str, operands: str, isa: Isa) -> Instruction:
    if name[0] == ";":
        return Instruction(name, name, frozenset({"mark"}), constants={"mask": operands[5:-1]}, slots=0)
    try:
        return decode_assembly(name, operands, isa)
    except InputError as error:
        trait = "unknown" if isinstance(error, UnknownOpcodeError) else "unreadable"
        return Instruction(name, name, frozenset({"opaque", trait}))


def _units(operands: Iterable[Operand], halves: bool) -> Iterator[str]:
    for operand in operands:
        if halves and operand.file != "sgpr":
            named = [half for half, lane in ((".l", LOW_HALF), (".h", HIGH_HALF)) if operand.lanes & lane]
            yield from (unit + half for unit in operand.units for half in named)
        else:
            yield from operand.units


def _kinds(instruction: Instruction, traits: frozenset[str]) -> Iterator[str]:
    """The words that the rules of order.py and waits.py ask for."""
    yield "any"
    name = instruction.mnemonic
    if name == "s_setprio":
        yield "priority"
    elif not traits.isdisjoint(("opaque", "pinned", "terminator")):
        yield "pinned"
    if "opaque" in traits or name.startswith(("s_endpgm", "s_setpc")):
        yield "exit"
        if not name.startswith("s_endpgm"):
            yield "unseen code"
    elif "prefetch" in traits:
        return
    elif "loads" in traits or "stores" in traits:
        yield from _access_kinds(name, traits, result_width=sum(each.width for each in instruction.writes))
    elif "side_effects" in traits and traits.isdisjoint(("padding", "pinned")) and "exec_b" not in name:
        yield "fence"  # a barrier, cache control, a message, a sleep or a clock
    elif name.startswith(";;#ASM"):
        yield "inline assembly"


def _access_kinds(name: str, traits: frozenset[str], *, result_width: int) -> Iterator[str]:
    yield "access"
    if name == "s_wakeup":
        yield "fence"
        return
    if "dma" in traits or "tensor" in traits:
        yield from ("copy", "shared access")
        if "scratch" in traits:
            yield "scratch load"
        if "store" in name:
            yield from ("global store", "lds load")
        return
    in_scratch = "scratch" in traits or name.startswith("s_scratch")
    spaces = ["lds", "global", "scratch"] if "flat" in traits else ["lds" if "ds" in traits else "global"]
    for space in ["scratch"] if in_scratch else spaces:
        if "loads" in traits:
            yield f"{space} load"
        if "stores" in traits:
            yield f"{space} store"
    if in_scratch:
        return
    yield "shared access"
    if "flat" in traits:
        yield "flat"
    # An atomic load or store of global memory has a scope. In LDS it looks like any other of up to 64 bits.
    loads, stores = "loads" in traits, "stores" in traits
    is_scoped_load = loads and not stores and "coherent" in traits
    could_be_atomic = (loads and stores) or is_scoped_load or _LDS_WORD.fullmatch(name) is not None
    if is_scoped_load:
        yield "scoped load"
    if could_be_atomic and loads and result_width > 0:
        yield "flag load"
    # On gfx90a, one within a workgroup has no scope.
    is_marked = not traits.isdisjoint(("coherent", "atomic", "acquires_by_order"))
    if "vmem" in traits and is_marked and 0 < result_width <= 2:
        yield "global flag load"
    if could_be_atomic and stores and "ds" in traits:
        yield "flag store"
