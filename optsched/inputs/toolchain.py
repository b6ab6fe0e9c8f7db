"""The compilers and the columns that the options choose. Each is looked for once, and only if an input needs it."""

from functools import cached_property
from typing import TYPE_CHECKING

from optsched.inputs.options import LoadOptions

if TYPE_CHECKING:
    from optsched.llvm.columns import Column
    from optsched.llvm.compiler import Compiler


class Toolchain:
    def __init__(self, options: LoadOptions) -> None:
        self._options = options

    @cached_property
    def compilers(self) -> "list[Compiler]":
        from optsched.llvm.compiler import find_compilers, split_command

        if self._options.programs and not split_command(self._options.llc or "", "--llc ")[0]:
            return [each.whole_compiler for each in self.columns if each.name in self._options.programs]
        return find_compilers(self._options.llc, self._options.cache)

    @cached_property
    def columns(self) -> "list[Column]":
        """Of the real schedulers' orders."""
        from optsched.llvm.columns import DEFAULT, OTHER_STRATEGIES, parse_columns, program_column
        from optsched.llvm.compiler import split_command

        options = self._options
        _, flags = split_command(options.llc or "", "--llc ")
        every = [DEFAULT, *OTHER_STRATEGIES, *parse_columns(options.compilers, flags, options.cache)]
        every += [program_column(each, flags, options.cache) for each in options.programs]
        return [each for each in every if options.only_rows is None or each.name in options.only_rows]
