"""A function's blocks and loops."""

import re
from bisect import bisect_right
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.formats.assembly.syntax import Function, Statement
from optsched.isa.opcodes import assembly_forms
from optsched.program.loops import MAX_LOOP_DEPTH, find_loops

_NUMBER = re.compile(r"-?(0x[0-9a-f]{1,8}|[1-9][0-9]{0,8}|0)", re.IGNORECASE)
_FAR_LABEL = re.compile(r"([\w.$]+)-\.Lpost_")


class Block(NamedTuple):
    label: str
    statements: list[Statement]
    successors: list[int]
    jump: int | None  # the successor that its last instruction branches to

    @property
    def name(self) -> str:
        """Its label, or else its address or its line."""
        first = self.statements[0]
        line = f"line{first.written}_{first.line}" if first.written else f"line{first.line}"
        return self.label or (line if first.address is None else f"{first.address:#x}")

    @property
    def ends_flow(self) -> bool:
        """Whether control never goes on to the next block."""
        return _ends_flow(self.statements[-1])

    @property
    def leaves(self) -> bool:
        """Whether it ends with a jump to code that the file does not show."""
        mnemonic = self.statements[-1].mnemonic
        return self.jump is None and "terminator" in _traits(mnemonic) and not mnemonic.startswith("s_endpgm")

    @property
    def hits(self) -> int:
        """How often a trace saw it run."""
        return max(each.counts.hits if each.counts else 0 for each in self.statements)


class Flow:
    def __init__(self, function: Function, path: str) -> None:
        self._function, self._path = function, path
        self._addresses = {each.address: index for index, each in enumerate(function.statements)}
        self.blocks = self._split()
        successors = {number: block.successors for number, block in enumerate(self.blocks)}
        # A pasted block may be entered anywhere.
        self.reachable, self.loops, too_deep = find_loops(successors, [0] if function.whole else successors)
        if too_deep:
            line = self.blocks[too_deep[0]].statements[0].shown
            raise InputError(f"loops are nested over the limit of {MAX_LOOP_DEPTH} deep", path, line)
        for block in (self.blocks[each] for each in self.reachable):
            falls_off = block is self.blocks[-1] and not _ends_flow(block.statements[-1])
            if falls_off and function.whole and not function.is_closed:
                cause = f"the file is cut short: {function.name} does not end"
                raise InputError(cause, path, block.statements[-1].shown)

    def _split(self) -> list[Block]:
        statements = self._function.statements
        jumps = {
            index: self._target(index)
            for index, each in enumerate(statements)
            if "terminator" in _traits(each.mnemonic)
        }
        starts = sorted({0, len(statements), *(index + 1 for index in jumps), *(each or 0 for each in jumps.values())})
        number = {start: index for index, start in enumerate(starts[:-1])}
        names = {place: name for name, places in reversed(self._function.labels.items()) for place in places}
        named = {target: statements[index].operands for index, target in jumps.items()}
        blocks = []
        for start, end in pairwise(starts):
            target = jumps.get(end - 1)
            jump = None if target is None else number.get(target)
            following = None if _ends_flow(statements[end - 1]) else number.get(end)
            label = named[start] if named.get(start) in self._function.labels else names.get(start, "")
            successors = list(dict.fromkeys(each for each in (following, jump) if each is not None))
            blocks.append(Block(label, statements[start:end], successors, jump))
        return blocks

    def _target(self, index: int) -> int | None:
        """The statement that a jump leads to, or None if it leaves what the file holds."""
        function, statement = self._function, self._function.statements[index]
        name = statement.operands.partition(" ")[0]
        if index in function.jumps:
            return function.jumps[index]
        if "branch" not in statement.mnemonic:
            near = " ".join(each.operands for each in function.statements[max(0, index - 3) : index + 1])
            far = _FAR_LABEL.search(near) if "pc_" in statement.mnemonic else None
            return function.labels.get(far[1], [None])[0] if far else None
        found = None
        if name in function.labels and not name.isdigit():
            found = function.labels[name][0]
        elif name[:-1].isdigit() and name[-1] in "bf" and (places := function.labels.get(name[:-1])):
            nearest = bisect_right(places, index) - (name[-1] == "b")
            found = places[nearest] if 0 <= nearest < len(places) else None
        elif _NUMBER.fullmatch(name):
            if statement.address is None:
                raise InputError(
                    "a branch by offset needs the addresses of `llvm-objdump -d`, or a label",
                    self._path,
                    statement.shown,
                )
            found = self._addresses.get(statement.address + 4 + 4 * ((int(name, 0) + 0x8000) % 0x10000 - 0x8000))
        if function.whole and (found is None or (found == len(function.statements) and not function.is_closed)):
            cause = f"the file is cut short, or lacks the place that `{statement.text}` leads to"
            raise InputError(cause, self._path, statement.shown)
        return found


@cache
def _traits(mnemonic: str) -> frozenset[str]:
    return next((form.traits for form in assembly_forms(mnemonic, "")), frozenset())


def _ends_flow(statement: Statement) -> bool:
    return "ends_flow" in _traits(statement.mnemonic)
