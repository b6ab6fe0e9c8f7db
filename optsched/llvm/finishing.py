"""Compiles a kernel to its final assembly, in as many ways at once as there are cores."""

from concurrent.futures import Future, ThreadPoolExecutor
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
    """Starts from the IR if there is one: MIR loses alias information and the preloading of kernel arguments."""

    def __init__(self, pool: ThreadPoolExecutor, mir: str, target: str, ir: Ir | None) -> None:
        self._pool, self._mir, self._target, self._ir = pool, mir, target, ir
        self._started: dict[tuple[object, ...], Future[Finished]] = {}

    def start(self, column: Column, compiler: Compiler) -> Future[Finished]:
        """Columns that come to the same compilation share it. Its result may raise CompilerError."""
        ir = self._ir if self._ir and (self._ir.text or not column.waves) else None  # bitcode cannot be edited
        maker = column.without_rival_flags(compiler)
        key = maker.command, maker.flags, maker.shipping, column.flags, column.prepare(ir.text if ir else self._mir)
        if key not in self._started:
            self._started[key] = (
                self._pool.submit(finish_ir, ir, column, compiler)
                if ir
                else self._pool.submit(finish_mir, self._mir, self._target, column, compiler)
            )
        return self._started[key]
