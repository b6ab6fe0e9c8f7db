"""One decoded instruction. MIR, assembly and traces all decode to this."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from optsched.core.region import RegisterFile

LOW_HALF, HIGH_HALF, BOTH_HALVES = 0b01, 0b10, 0b11
MAX_WIDTH = 32  # 32-bit registers in a tuple
_LOW_HALVES = int("01" * MAX_WIDTH, 2)


class Operand(Struct, frozen=True, eq=False, gc=False):
    """A register that an instruction reads or writes. Two overlap where they share a unit and a lane.

    A lane is 16 bits. A physical register has a unit for each 32 bits, such as `v7`, `a7`, `s7`, `vcc_lo` or `scc`,
    and `lanes` says which halves of each. A virtual register is one unit, and `lanes` says which of all its halves.
    """

    register: str  # as written: `v[4:7]`, `$vcc` or `%12`
    file: RegisterFile  # every register that is not a vector one counts as `sgpr`
    units: tuple[str, ...]
    lanes: int = BOTH_HALVES
    role: str = ""  # LLVM's name for its place, such as `vdst`, `src0` or `vaddr`; a matrix instruction's C is `src2`
    implicit: bool = False
    dead: bool = False  # a result that nothing reads
    early_clobber: bool = False
    replaced: int = 0  # for a write of a virtual register: the lanes whose old contents are lost

    @property
    def is_virtual(self) -> bool:
        return self.register[0] == "%"

    @property
    def width(self) -> int:
        """In 32-bit registers."""
        return width_of(self.lanes) * len(self.units)

    def overlaps(self, other: "Operand") -> bool:
        return bool(self.lanes & other.lanes) and not set(self.units).isdisjoint(other.units)


class Effects(NamedTuple):
    """What an instruction does besides computing its results."""

    space: str = ""  # the family of a memory instruction: ds, buffer, global, scratch, flat, image, tensor or smem
    loads: bool = False
    stores: bool = False
    dma: bool = False  # it copies between memory and LDS
    barrier: bool = False  # no memory access may pass it
    invariant: bool = False  # it loads what nothing can change
    raises: bool = False  # it may raise a floating-point exception

    @property
    def is_ordered_access(self) -> bool:
        return self.stores or (self.loads and not self.invariant)


class Instruction(Struct, frozen=True, eq=False, gc=False):
    """What an instruction does on one target. It knows neither its place in a file nor its cost."""

    name: str  # as written: `V_ADD_F32_e32` or `v_add_f32_e32`
    mnemonic: str  # without the suffixes of an encoding: `v_add_f32`
    traits: frozenset[str]  # data/traits.toml lists them
    writes: tuple[Operand, ...] = ()
    reads: tuple[Operand, ...] = ()  # a result that keeps part of its old value is among these too
    constants: Mapping[str, str] = {}  # the other operands as written, by role or by the name of their modifier
    effects: Effects = Effects()
    counters: tuple[str, ...] = ()  # that it raises
    waits: Mapping[str, int] = {}  # for each counter that it waits for, the operations that may stay in flight
    slots: int = 1  # the wait states that it provides
    members: tuple["Instruction", ...] = ()  # of a bundle, or in the text of inline assembly

    @property
    def parts(self) -> tuple["Instruction", ...]:
        """The instructions that are really issued."""
        return self.members or (self,)

    @property
    def is_padding(self) -> bool:
        """Whether a compiler adds it after scheduling, to suit the order."""
        return "padding" in self.traits and "opaque" not in self.traits


def width_of(lanes: int) -> int:
    """The 32-bit registers that these lanes occupy."""
    return ((lanes | lanes >> 1) & _LOW_HALVES).bit_count()


def whole_registers(lanes: int) -> int:
    """These lanes with their other halves."""
    return ((lanes | lanes >> 1) & _LOW_HALVES) * BOTH_HALVES


def named_units(name: str) -> tuple[str, ...]:
    """The units of a register that has a name and no number."""
    return (f"{name}_lo", f"{name}_hi") if name in ("vcc", "exec", "flat_scratch", "xnack_mask") else (name,)
