"""Ways to run a real scheduler, each of which becomes a column of the report."""

import re
import shlex
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.llvm.compiler import Compiler, CompilerError, named_llc
from optsched.llvm.ir import target_flags
from optsched.strategy import STANDARD

COEXEC = "-amdgpu-sched-strategy=coexec"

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

    def prepare(self, text: str) -> str:
        """A function's own choice of strategy outranks the flags, so it goes where the column makes the choice."""
        if self == DEFAULT or any(re.match(r"--?(misched|amdgpu-sched-strategy)\b", flag) for flag in self.flags):
            return re.sub(r'"amdgpu-sched-strategy"="[^"]*"', '"optsched"', text)
        return text


DEFAULT = Column("llvm-default")
# An LLVM that lacks a `-misched` choice refuses it.
OTHER_STRATEGIES = (
    Column("llvm-min-reg", ("-misched=gcn-iterative-minreg",)),
    Column("llvm-max-ilp", ("-misched=gcn-max-ilp",)),
    Column("llvm-coexec", (COEXEC,)),
)
BUILT_IN = tuple(each.name for each in (DEFAULT, *OTHER_STRATEGIES))


def parse_columns(texts: Sequence[str]) -> list[Column]:
    """Columns from `NAME=LLC`, `NAME=FLAG...` or `NAME=LLC FLAG...`."""
    columns: list[Column] = []
    for text in texts:
        name, _, command = text.partition("=")
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"--compiler {text}: {str(error).lower()}") from None
        if not name or name.startswith("-") or not words:
            raise InputError(f"--compiler {text}: expected NAME=LLC, NAME=FLAGS or 'NAME=LLC FLAGS'")
        if name in (*STANDARD, *BUILT_IN, *(each.name for each in columns)):
            raise InputError(f"--compiler {text}: the name {name} is taken")
        compiler = None if words[0].startswith("-") else named_llc(words.pop(0))
        columns.append(Column(name, tuple(words), compiler))
    return columns


@cache
def has_coexec(compiler: Compiler) -> bool:
    """LLVM takes a strategy's name that it does not know for the default, so only its behaviour tells."""
    flags = [*target_flags(_PROBE, "gfx1250"), "-stop-after=machine-scheduler"]
    try:
        return compiler.run(_PROBE, ".ll", [*flags, COEXEC]) != compiler.run(_PROBE, ".ll", flags)
    except CompilerError:
        return False
