"""Compiles a kernel to its final assembly, in as many ways at once as there are cores."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from optsched.llvm.columns import Column
from optsched.llvm.compiler import Compiler
from optsched.llvm.ir import Ir, is_from_triton
from optsched.llvm.mir_runs import stock_assembly


class Finished(NamedTuple):
    assembly: str
    compiler: Compiler
    as_triton_would: bool  # Triton's IR, by the build that Triton ships code with


def finish_ir(ir: Ir, column: Column, compiler: Compiler) -> Finished:
    """The whole pipeline, as the user's own build runs it."""
    maker = column.without_rival_flags(compiler.shipping or compiler)
    prepared = ir._replace(source=column.prepare(ir.text)) if ir.text else ir
    return Finished(prepared.compile(maker, column.flags), maker, bool(compiler.shipping) and is_from_triton(ir.text))


def finish_mir(text: str, target: str, column: Column, compiler: Compiler) -> Finished:
    """From the scheduler on."""
    maker = column.without_rival_flags(compiler)
    return Finished(stock_assembly(maker, column.prepare(text), target, column.flags), maker, False)


class Finisher:
    """Columns that come to the same compilation share it. Its result may raise CompilerError."""

    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self.pool = pool
        self._started: dict[tuple[object, ...], Future[Finished]] = {}

    def from_ir(self, ir: Ir, column: Column, compiler: Compiler) -> Future[Finished]:
        return self._once(partial(finish_ir, ir), (ir.flags, column.prepare(ir.text)), column, compiler)

    def from_mir(self, text: str, target: str, column: Column, compiler: Compiler) -> Future[Finished]:
        return self._once(partial(finish_mir, text, target), (target, column.prepare(text)), column, compiler)

    def _once(
        self, finish: Callable[[Column, Compiler], Finished], source: object, column: Column, compiler: Compiler
    ) -> Future[Finished]:
        maker = column.without_rival_flags(compiler)
        key = maker.command, maker.shipping and maker.shipping.command, (*maker.flags, *column.flags), source
        if key not in self._started:
            self._started[key] = self.pool.submit(finish, column, compiler)
        return self._started[key]
