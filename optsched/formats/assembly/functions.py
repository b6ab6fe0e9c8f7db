"""Finds where each function begins and ends, as a file's labels and statements are read."""

import re

from optsched.formats.assembly.syntax import Function, Statement

KERNEL_ALIGNMENT = 256  # bytes

_LOCAL = re.compile(r"L\d+$|\.L|label_")
_ENDS_FLOW = ("s_endpgm", "s_setpc", "s_set_pc", "s_code_end", "s_branch")
# A compiler writes nothing after a trap or a call that does not return, and the assembler pads with nops.
_MAY_BE_LAST = ("s_trap", "s_swappc", "s_swap_pc", "s_nop")


class Functions:
    def __init__(self) -> None:
        self.found: list[Function] = []  # those with a statement
        self.current: Function | None = None
        self.declared: set[str] = set()  # by `.type`, or by a table of symbols
        self.exported: set[str] = set()
        self.branched_to: set[str] = set()
        self._is_entry = False  # whether the current one is known to begin where it does
        self._data: list[Statement] = []  # since the last label, while the current one has no instruction

    def label(self, name: str, line: int, *, is_entry: bool) -> None:
        """`is_entry` says that a compiler's comment marks it as a function's."""
        if name in self.declared:
            self._begin(Function(name, line, whole=True))
        elif (is_entry or name in self.exported) and not (self._is_inner(name) or self.runs_on):
            self._begin(Function(name, line, whole=False))  # with no `.type`, it does not claim to be whole
        self._place(name, line)

    def symbol(self, name: str, line: int, address: int | None) -> bool:
        """Whether it begins a function. A disassembler prints a function and a label inside one alike."""
        is_aligned = address is None or address % KERNEL_ALIGNMENT == 0
        is_function = name in self.declared or name.startswith("_Z") or "(" in name
        begins = is_function or not self.runs_on or (is_aligned and self.may_have_ended)
        if begins := begins and not self._is_inner(name):
            self.end()
            self._begin(Function(name, line, whole=True))
        self._place(name, line)
        return begins

    def add(self, statement: Statement) -> None:
        function = self._open(statement.line)
        if not function.statements:
            self.found.append(function)
            function.statements += self._data
        function.statements.append(statement)

    def add_data(self, statement: Statement) -> None:
        """Data is code if it follows an instruction, or if one follows it under the same label."""
        if self.current and self.current.statements:
            self.current.statements.append(statement)
        elif self.current:
            self._data = self._data or [statement]

    def end(self) -> None:
        """A function's label may stand before its descriptor, and its code after."""
        if self.current and (self.current.statements or not self._is_entry):
            self.current.is_closed, self.current, self._is_entry = True, None, False
        self._data = []

    @property
    def is_empty(self) -> bool:
        return not (self.current and self.current.statements)

    @property
    def runs_on(self) -> bool:
        """Whether the code so far goes on into what comes next."""
        return self.current is not None and _runs_on(self.current)

    @property
    def may_have_ended(self) -> bool:
        """Whether the code so far stops as that of a function which never returns does."""
        last = [each.mnemonic for each in self.current.statements[-2:]] if self.current else []
        return (
            bool(last)
            and last[-1].startswith(_MAY_BE_LAST)
            and (last[-1] != "s_nop" or last[0].startswith(_MAY_BE_LAST))
        )

    @property
    def is_interrupted(self) -> bool:
        """Whether an instruction here would be the rest of a function that a change of section has ended."""
        return self.is_empty and not self._is_entry and bool(self.found) and _runs_on(self.found[-1])

    def _is_inner(self, name: str) -> bool:
        return self.current is not None and (name in self.branched_to or _LOCAL.match(name) is not None)

    def _begin(self, function: Function) -> None:
        self.current, self._is_entry, self._data = function, True, []

    def _open(self, line: int) -> Function:
        self.current = self.current or Function("", line, whole=False)
        return self.current

    def _place(self, name: str, line: int) -> None:
        function, self._data = self._open(line), []
        if not (function.name or function.statements or name.startswith(".") or name.isdigit()):
            function.name = name
        function.labels.setdefault(name, []).append(len(function.statements))


def _runs_on(function: Function) -> bool:
    last = next((each.mnemonic for each in reversed(function.statements) if each.mnemonic != "s_nop"), "s_endpgm")
    return not last.startswith(_ENDS_FLOW)
