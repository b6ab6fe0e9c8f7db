"""Candidates for `reduce` as MIR tests. Each is read back like any input, so the test itself has the gap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.core.region import Order, Region
from optsched.formats.mir import MirFile, MirRegion
from optsched.formats.mir.lit_case import BODY, mir_test, stands_alone
from optsched.formats.mir.lit_checks import check_lines
from optsched.inputs.compiled import load_mir
from optsched.inputs.options import LoadOptions
from optsched.llvm.columns import COEXEC, DEFAULT, OTHER_STRATEGIES, Column, has_coexec
from optsched.llvm.compiler import Compiler, CompilerError, first_that_works
from optsched.llvm.lit import find_file_check, passes, run_line, run_test
from optsched.llvm.mir_runs import readable, tagged
from optsched.llvm.orders import order_of, scheduled

TODAY, BEST = "CHECK", "BEST"  # FileCheck's prefixes


class LitTest(NamedTuple):
    text: str
    verdict: str  # what the compilers at hand make of it


@dataclass(frozen=True)
class MirCases:
    source: MirRegion
    path: Path  # of the test
    options: LoadOptions
    column: Column | None = None  # with its compiler, whose order each candidate then records

    @property
    def usable(self) -> Order:
        return tuple(index for index, each in enumerate(self.source.instructions) if stands_alone(each))

    def region(self, kept: Order) -> Region:
        mir, body = self._read(kept)
        if self.column is None or self.column.compiler is None:
            return body.region
        return body.region.replace(orders={self.column.name: _order(mir, body, self.column, self.column.compiler)})

    def text(self, kept: Order, flags: Sequence[str] = ()) -> str:
        """The test, as yet with nothing to check."""
        region = self.source.region
        instructions = [self.source.instructions[index] for index in kept]
        code = mir_test(self.source.function, instructions, region.target, region.loop is not None)
        return readable([run_line(region.target, flags), *code.splitlines()])

    def test(self, kept: Order, strategy: str, own: Order, best: Order, compilers: Sequence[Compiler]) -> LitTest:
        """It checks for a real compiler's order. Only if none takes the test does `own`, the strategy's, stand in."""
        column = self.column or next((each for each in OTHER_STRATEGIES if each.name == f"llvm-{strategy}"), DEFAULT)
        if column.compiler:
            compilers = [column.compiler]
        elif COEXEC in column.flags:
            compilers = list(filter(has_coexec, compilers))
        write = partial(self._with_checks, kept, best)

        def checked(compiler: Compiler) -> LitTest:
            compiler = column.without_rival_flags(compiler)
            today = _order(*self._read(kept), column, compiler)
            text = write(today, (*compiler.flags, *column.flags), str(compiler))
            output = run_test(compiler, text, self.source.region.target, column.flags)
            return LitTest(text, _verdict(compiler, text, output))

        try:
            return first_that_works(compilers, checked)[1]
        except CompilerError as error:
            why = error if compilers else f"no LLVM at hand has {strategy}"
            return LitTest(write(own, column.flags, f"optsched's {strategy}"), f"which is not checked: {why}")

    def _with_checks(self, kept: Order, best: Order, today: Order, flags: Sequence[str], whose: str) -> str:
        texts = [each.text for each in self._read(kept)[1].instructions]
        lines = [
            f"# The order from {' '.join(whose.split())}",
            *check_lines(TODAY, (texts[index] for index in today)),
            f"# The best order. To ask for it, give FileCheck --check-prefix={BEST}",
            *check_lines(BEST, (texts[index] for index in best)),
        ]
        return self.text(kept, flags) + "".join(f"{line}\n" for line in lines)

    def _read(self, kept: Order) -> tuple[MirFile, MirRegion]:
        mir, found = load_mir(self.path, self.text(kept), replace(self.options, all_regions=True))
        bodies = [each for each in found if each.block.number == BODY]
        if len(bodies) != 1 or bodies[0].region.size != len(kept):
            raise InputError("these instructions are not one region")
        return mir, bodies[0]


def _order(mir: MirFile, body: MirRegion, column: Column, compiler: Compiler) -> Order:
    uncached = replace(compiler, cache=None)  # there are thousands of candidates, and none comes again
    order = order_of(body, scheduled(mir, tagged(mir), body.region.target, column, uncached))
    if order is None:
        raise CompilerError("it moves instructions out of the region")
    return order


def _verdict(compiler: Compiler, test: str, output: str) -> str:
    if (file_check := find_file_check(compiler)) is None:
        return f"which {compiler} schedules and verifies. No FileCheck is at hand to try its checks."
    today, best = ("pass" if passes(file_check, test, output, prefix) else "fail" for prefix in (TODAY, BEST))
    return f"which {compiler} schedules and verifies. There its {TODAY} lines {today}, and its {BEST} lines {best}."
