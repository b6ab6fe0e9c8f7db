"""A quick score of final assembly, for comparing two compilations."""

from msgspec import Struct

from optsched.final.as_written import time_as_written
from optsched.final.loops import machine_for
from optsched.formats.assembly import parse_assembly
from optsched.machine import Machine
from optsched.program.assembly.hot import Part, hot_parts
from optsched.program.assembly.usage import usage_of
from optsched.timing.wave import total


class LoopScore(Struct, frozen=True):
    """An innermost loop, or with `depth` 0 the largest block of a kernel that has no loop."""

    label: str
    block: str  # of its header, as `bb.6`; empty if the label does not say
    depth: int
    instructions: int
    matrix: int
    cycles: float
    copies: int  # instructions, as are the spills
    spills: int
    nops: int  # cycles


class KernelScore(Struct, frozen=True):
    name: str
    vgprs: int
    agprs: int
    sgprs: int
    occupancy: int
    spills: int  # bytes of scratch memory for each lane
    spill_instructions: int
    copies: int
    loops: tuple[LoopScore, ...]  # hottest first


def score_assembly(text: str, machine: str | Machine | None = None) -> list[KernelScore]:
    """Each function's registers and hot loops, timed as written."""
    listing = parse_assembly(text, "assembly")
    model = machine_for(listing, None, machine)
    scores = []
    for function in listing.functions:
        usage = usage_of(function, model)
        loops = tuple(_loop_score(part, model) for part in hot_parts(function, model, listing.path))
        scores.append(
            KernelScore(
                function.name,
                usage.vgprs,
                usage.agprs,
                usage.sgprs,
                usage.occupancy,
                usage.scratch,
                sum(each.is_spill for each in function.statements),
                sum(each.is_copy for each in function.statements),
                loops,
            )
        )
    return scores


def _loop_score(part: Part, machine: Machine) -> LoopScore:
    steps = part.body.steps
    return LoopScore(
        part.label,
        part.block,
        part.depth,
        len(steps),
        part.matrix,
        total(time_as_written(part.body, machine)),
        sum(step.statement.is_copy for step in steps),
        sum(step.statement.is_spill for step in steps),
        sum(step.timing.issue for step in steps if step.opcode.kind == "nop"),
    )
