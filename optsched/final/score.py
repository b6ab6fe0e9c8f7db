"""From a kernel's assembly and its launch to its figures, with no search. Compilations are compared by these."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from optsched.core.code import Launch
from optsched.core.final import Final
from optsched.final.code import code_of
from optsched.final.compiled_loop import CompiledLoop
from optsched.final.loops import machine_for
from optsched.formats.assembly import parse_assembly
from optsched.formats.assembly.syntax import Function
from optsched.formats.files import require_content
from optsched.machine import Machine
from optsched.program.assembly.hot import Part, hot_parts
from optsched.program.assembly.usage import allocation_of, launch_of


class LoopScore(Struct, frozen=True):
    """An innermost loop, or with `depth` 0 the largest block of a kernel that has no loop."""

    label: str
    block: str  # of its header, as `bb.6`; empty if the label does not say
    depth: int
    instructions: int
    matrix: int
    cycles: float  # of one wave alone
    copies: int  # instructions, as are the spills
    spills: int
    nops: int  # cycles
    final: Final


class KernelScore(Struct, frozen=True):
    name: str
    vgprs: int
    agprs: int
    sgprs: int
    occupancy: int  # the waves that fit on a SIMD; 0 if it cannot launch
    spills: int  # bytes of scratch memory for each lane
    spill_instructions: int
    copies: int
    loops: tuple[LoopScore, ...]  # hottest first

    @property
    def final(self) -> Final:
        """That of its hottest loop."""
        return self.loops[0].final


def score_assembly(
    text: str, machine: str | Machine | None = None, launch: Launch | None = None, *, entry: Launch | None = None
) -> list[KernelScore]:
    """Each function's registers, and its hot loops on a whole CU.

    `launch` outranks what the metadata says. So does `entry`, whose LDS is added to the kernel's static LDS.
    """
    require_content(text)
    scores = []
    for function, parts, loops in hot_loops(text, machine, launch, entry):
        allocation = loops[0].code.allocation
        scores.append(
            KernelScore(
                function.name,
                allocation.vgprs,
                allocation.agprs,
                allocation.sgprs,
                loops[0].occupancy.waves,
                allocation.scratch,
                sum(each.is_spill for each in function.statements),
                sum(each.is_copy for each in function.statements),
                tuple(map(_loop_score, parts, loops)),
            )
        )
    return scores


def hot_loops(
    text: str, machine: str | Machine | None, launch: Launch | None, entry: Launch | None
) -> Iterator[tuple[Function, Sequence[Part], list[CompiledLoop]]]:
    """Those of each function, hottest first, ready to be timed."""
    listing = parse_assembly(text, "assembly")
    model = machine_for(listing, None, machine)
    for function in listing.functions:
        allocation = allocation_of(function, model)
        launched = launch_of(function, model, launch or Launch(), entry or Launch())
        parts = hot_parts(function, model, listing.path)
        loops = [CompiledLoop(code_of(each, model, allocation, launched), model, [each.body]) for each in parts]
        yield function, parts, loops


def _loop_score(part: Part, compiled: CompiledLoop) -> LoopScore:
    steps, final = part.body.steps, compiled.final()
    return LoopScore(
        part.label,
        part.block,
        part.depth,
        len(steps),
        part.matrix,
        compiled.on_one_wave(compiled.routes[0]).cycles,
        final.copies,
        sum(step.statement.is_spill for step in steps),
        sum(step.timing.issue for step in steps if step.opcode.kind == "nop"),
        final,
    )
