"""Assembly as read, before any machine has costed it."""

import re
from dataclasses import dataclass, field

from msgspec import Struct

from optsched.core.code import Counts, Mark
from optsched.formats.symbols import unused_bodies

_COPY = re.compile(r"v_((dual_|pk_)?mov_b\d+|accvgpr_[a-z]+(_b32)?)(_e32|_e64)? [^,]*, ?[va][\d\[]")


class Statement(Struct, gc=False):
    mnemonic: str
    operands: str
    line: int
    source: str = ""
    address: int | None = None
    is_spill: bool = False
    counts: Counts | None = None
    written: int = 0  # where `line` is that of an expansion, the line of the user's file, which others may share

    @property
    def shown(self) -> int:
        """The line that the user is told."""
        return self.written or self.line

    @property
    def text(self) -> str:
        return f"{self.mnemonic} {self.operands}".rstrip()

    @property
    def is_copy(self) -> bool:
        return _COPY.match(self.text) is not None


@dataclass
class Function:
    name: str
    line: int
    whole: bool  # the file has all of it, which a pasted block does not claim
    is_closed: bool = False  # the file shows where it ends, so its code may just stop, as after a trap
    statements: list[Statement] = field(default_factory=list)
    labels: dict[str, list[int]] = field(default_factory=dict)  # the statements that each stands before
    jumps: dict[int, int] = field(default_factory=dict)  # the statement that a branch leads to, if it does not say
    facts: dict[str, int] = field(default_factory=dict)  # from its descriptor and metadata, such as `next_free_vgpr`
    has_fixed_counts: bool = False  # its registers are counted by an expression, or otherwise not by a plain number
    marks: list[Mark] = field(default_factory=list)
    modes: frozenset[str] = frozenset()  # `xnack`: accesses may be replayed; `expert`: gfx12's expert scheduling mode


@dataclass
class Listing:
    path: str
    functions: list[Function]
    target: str = ""
    is_trace: bool = False
    notes: list[str] = field(default_factory=list)

    def worth_timing(self, every: bool = False) -> list[Function]:
        """Its functions, less those that only repeat a kernel, unless `every` one is wanted."""
        repeats = set() if every else unused_bodies({each.name: each for each in self.functions}, _calls)
        return [each for each in self.functions if each.name not in repeats]


def _calls(function: Function) -> bool:
    return any(each.mnemonic.startswith(("s_swappc", "s_swap_pc", "s_call")) for each in function.statements)
