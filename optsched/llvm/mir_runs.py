"""Gives MIR back to a compiler: to learn how it orders each region, or to finish compiling it."""

import re
from collections.abc import Mapping, Sequence

from optsched.formats.mir.syntax import MirFile, MirInstruction
from optsched.llvm.compiler import Compiler
from optsched.llvm.ir import target_flags

START = "-start-before=machine-scheduler"
# `-start-after` would also skip the passes that LLVM hangs on the scheduler, whole-quad mode among them.
SKIP_SCHEDULER = (START, "-enable-misched=false")
KEEP_ORDER = (*SKIP_SCHEDULER, "-enable-post-misched=false")
# With interprocedural allocation a local function may save no register. Its callers learn that from a pass before the
# scheduler, so in MIR they never have, and they keep values in registers that it overwrites.
SAVE_IN_CALLEES = "-enable-ipra=false"

# Where each tagged line stands in a compiler's output, among the others of its block.
Places = Mapping[int, int]

_CALL = re.compile(r"SI_(?<!\wSI_)(CALL|TCRETURN)")  # a leading \b would make the search 50 times as slow
_QUOTED = re.compile(r'"[^"]*"|/\*.*?\*/')
# The tag replaces these fields, none of which a scheduler consults. LLVM 22 cannot read its own `mmra`.
_TAG_FIELDS = re.compile(
    r"(?=[\s,;{]|$)(,? mmra !\d+)?(,? cfi-type \d+)?(?=,? debug-(location|instr-number) | :: |\s*\{\s*(;|$)|\s*;|\s*$)"
)
_READS_VCC = re.compile(r"\b(V_DIV_FMAS_\w+|V_\w+_(e32|dpp|sdwa)|S_CBRANCH_VCCN?Z) ")
_NARROWED_VCC = re.compile(r"(\bimplicit(?:-def)? (?:killed |dead |undef )*\$vcc)_lo\b")
_SPILL_COUNTS = re.compile(
    r"\n    \.name: +'?([^'\n]+).*?\.sgpr_spill_count: +(\d+).*?\.vgpr_spill_count: +(\d+)", re.S
)


def run_mir(compiler: Compiler, text: str, target: str, flags: Sequence[str]) -> str:
    return compiler.run(text, ".mir", [*mir_flags(text, target), *flags])


def mir_flags(text: str, target: str) -> list[str]:
    """What every compilation of this MIR needs."""
    return [*target_flags(text, target), *([SAVE_IN_CALLEES] if has_calls(text) else [])]


def has_calls(text: str) -> bool:
    return bool(_CALL.search(text))


def only_schedule(compiler: Compiler) -> tuple[str, ...]:
    """Flags that run the machine scheduler alone."""
    if not compiler.in_triton:
        # `-start-before` would leave out these analyses, and the scheduler would then keep more accesses in order.
        return ("-run-pass=tbaa,scoped-noalias-aa,amdgpu-aa,amdgpu-aa-wrapper,machine-scheduler",)
    # These two passes run before any stop after the scheduler, and they merge instructions.
    unwanted = "-amdgpu-enable-pre-ra-optimizations=false", "-amdgpu-opt-exec-mask-pre-ra=false"
    return START, "-stop-after=machine-scheduler", *unwanted


def stock_assembly(compiler: Compiler, text: str, target: str, flags: Sequence[str] = ()) -> str:
    """What the compiler makes of MIR with its own schedulers, under these flags."""
    if compiler.in_triton:
        return run_mir(compiler, text, target, [START, *flags])
    scheduled = run_mir(compiler, text, target, [*only_schedule(compiler), *flags])
    return run_mir(compiler, readable(scheduled.split("\n")), target, [*SKIP_SCHEDULER, *flags])


def spilled_registers(assembly: str) -> dict[str, int]:
    """By kernel, the registers that the compiler says it spilled, those kept in other registers too."""
    return {name: int(scalar) + int(vector) for name, scalar, vector in _SPILL_COUNTS.findall(assembly)}


def readable(lines: Sequence[str]) -> str:
    """MIR that LLVM can read back. For wave32 it prints an implicit `$vcc_lo` where its parser insists on `$vcc`."""
    mended = (_NARROWED_VCC.sub(r"\1", x) if "$vcc_lo" in x and _READS_VCC.search(x) else x for x in lines)
    return "\n".join(mended).rstrip("\n") + "\n"


def tagged(mir: MirFile) -> str:
    """The file with each instruction numbered by its line, in a field that LLVM carries along and has no use for."""
    lines = list(mir.lines)
    for function in mir.functions:
        for block in function.blocks:
            for instruction in block.instructions:
                if not instruction.is_debug:
                    lines[instruction.line - 1] = _with_tag(lines[instruction.line - 1], instruction)
    return readable(lines)


def places(mir: MirFile, output: str) -> Places:
    """Lines that left their block are left out. LLVM renumbers the blocks as it reads them, but keeps their order."""
    blocks = [block for function in mir.functions for block in function.blocks]
    found: dict[int, int] = {}
    for block, text in zip(blocks, re.split(r"\n  bb\.\d+", output)[1:], strict=False):
        own = {each.line for each in block.instructions}
        found |= {line: place for line, place in places_anywhere(text).items() if line in own}
    return found


def places_anywhere(output: str) -> Places:
    tags = dict.fromkeys(re.findall(r" cfi-type (\d+)", output))
    return {int(tag): place for place, tag in enumerate(tags)}


def _with_tag(line: str, instruction: MirInstruction) -> str:
    end = _TAG_FIELDS.search(_QUOTED.sub(lambda quoted: "_" * len(quoted[0]), line))
    assert end  # it matches the end of any line
    head = line[: end.start()]
    comma = "" if head.split()[-1] == instruction.opcode else ","
    return f"{head}{comma} cfi-type {instruction.line}{line[end.end() :]}"
