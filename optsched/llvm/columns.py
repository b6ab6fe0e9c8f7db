"""Ways to run a real scheduler, each of which becomes a column of the report."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.llvm.compiler import TRITON_BUILDS, Compiler, CompilerError, chosen_llc, split_command
from optsched.llvm.ir import target_flags
from optsched.strategy import STANDARD

COEXEC = "-amdgpu-sched-strategy=coexec"
_STRATEGY_FLAG = re.compile(r"--?(misched|amdgpu-sched-strategy)(=|$)")
# A kernel's definition, up to the place for one more attribute.
_KERNEL_ATTRIBUTES = re.compile(r"^ *define [^@\n]*\bamdgpu_kernel\b.*?(?= #\d+| ![a-z]| \{ *$)", re.MULTILINE)

# A load, with arithmetic that can wait for it or go first. The default strategy and coexec order it differently.
_PROBE = """
define amdgpu_kernel void @probe(ptr addrspace(3) %p, ptr addrspace(3) %q, float %s) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <8 x float>, ptr addrspace(3) %p, i32 %id
  %to = getelementptr <8 x float>, ptr addrspace(3) %q, i32 %id
  %x = load <8 x float>, ptr addrspace(3) %from
  %y = load <8 x float>, ptr addrspace(3) %to
  %e = call afn <8 x float> @llvm.exp2.v8f32(<8 x float> %x)
  %z = fadd <8 x float> %e, %y
  store <8 x float> %z, ptr addrspace(3) %to
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
declare <8 x float> @llvm.exp2.v8f32(<8 x float>)
"""


class Column(NamedTuple):
    name: str
    flags: tuple[str, ...] = ()
    compiler: Compiler | None = None  # the one that reads the file, unless the user names another
    waves: int | None = None  # that the compiler is told to aim at

    @property
    def chooses_strategy(self) -> bool:
        return self.name == DEFAULT.name or any(map(_STRATEGY_FLAG.match, self.flags))

    @property
    def whole_compiler(self) -> Compiler:
        """The one that it names, with its flags, for the passes before the scheduler too."""
        assert self.compiler
        return self.without_rival_flags(self.compiler).set_up(self.flags, self.compiler.cache)

    def prepare(self, text: str) -> str:
        """IR or MIR as this column compiles it. A function's own choice of strategy would outrank the column's."""
        if self.chooses_strategy:
            text = re.sub(r'"amdgpu-sched-strategy"="[^"]*"', '"optsched"', text)
        if self.waves:
            text = re.sub(r'"amdgpu-waves-per-eu"="[^"]*"', '"optsched"', text)
            text = _KERNEL_ATTRIBUTES.sub(rf'\g<0> "amdgpu-waves-per-eu"="{self.waves},{self.waves}"', text)
        return text

    def without_rival_flags(self, compiler: Compiler) -> Compiler:
        """So would the user's."""
        kept = tuple(flag for flag in compiler.flags if not (self.chooses_strategy and _STRATEGY_FLAG.match(flag)))
        return compiler if kept == compiler.flags else replace(compiler, flags=kept)


STOCK = Column("stock")  # as the kernel and the user's flags ask
DEFAULT = Column("llvm-default")
# An LLVM that lacks a `-misched` choice refuses it.
OTHER_STRATEGIES = (
    Column("llvm-min-reg", ("-misched=gcn-iterative-minreg",)),
    Column("llvm-max-ilp", ("-misched=gcn-max-ilp",)),
    Column("llvm-coexec", (COEXEC,)),
)
BUILT_IN = tuple(each.name for each in (DEFAULT, *OTHER_STRATEGIES))


def parse_columns(texts: Sequence[str], flags: Sequence[str] = (), cache: Path | None = None) -> list[Column]:
    """Columns from `NAME=LLC`, `NAME=FLAG...` or `NAME=LLC FLAG...`. Each LLC also gets `flags`, and the cache."""
    columns: list[Column] = []
    for text in texts:
        name, _, command = text.partition("=")
        program, own = split_command(command, f"--compiler {name}=")
        if not name or name.startswith("-") or not (program or own):
            raise InputError(f"--compiler {text}: expected NAME=LLC, NAME=FLAGS or 'NAME=LLC FLAGS'")
        if name in (*STANDARD, *BUILT_IN, *(each.name for each in columns)):
            raise InputError(f"--compiler {text}: the name {name} is taken")
        columns.append(Column(name, own, chosen_llc(program).set_up(flags, cache) if program else None))
    return columns


def program_column(command: str, flags: Sequence[str] = (), cache: Path | None = None) -> Column:
    """From `LLC [FLAG...]`, which is also its name."""
    program, own = split_command(command, "")
    assert program
    path = Path(program)
    is_here = program not in TRITON_BUILDS and path.is_file() and os.access(path, os.X_OK)
    return Column(command, own, chosen_llc(str(path.absolute()) if is_here else program).set_up(flags, cache))


def refusal(compiler: Compiler, flags: Sequence[str]) -> str:
    """What the compiler says if it does not take these flags, and otherwise nothing."""
    column = Column("", tuple(flags))
    try:
        column.without_rival_flags(compiler.shipping or compiler).for_any_gpu().run(
            _PROBE, ".ll", [*target_flags(_PROBE, "gfx942"), *flags]
        )
    except CompilerError as error:
        return str(error)
    return ""


@cache
def has_coexec(compiler: Compiler) -> bool:
    """LLVM takes a strategy's name that it does not know for the default, so only its behaviour tells."""
    if compiler.in_triton:
        return True
    compiler = DEFAULT.without_rival_flags(compiler).for_any_gpu()
    flags = [*target_flags(_PROBE, "gfx1250"), "-stop-after=machine-scheduler"]
    try:
        return compiler.run(_PROBE, ".ll", [*flags, COEXEC]) != compiler.run(_PROBE, ".ll", flags)
    except CompilerError:
        return False
