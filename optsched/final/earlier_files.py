"""Release 0.1 saved an assembly region with its timing as written, and without its code. This recovers the code."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from optsched.core.assembly_timing import AssemblyTiming, InstructionTiming
from optsched.core.code import Allocation, Code, CodeBlock, Counts, Launch, Line, Way
from optsched.core.errors import InputError
from optsched.core.region import Region
from optsched.final.code import bodies_of
from optsched.formats.json_text import decode, plain_json
from optsched.machine import TARGETS, Machine, is_supported, load_machine
from optsched.machine.loading import saved_machine, saved_text

_PADDING = ("s_wait", "s_nop", "v_nop", "s_delay_alu", "s_clause", "s_set_vgpr_msb")

T = TypeVar("T")


class _Saved(msgspec.Struct, Generic[T]):
    assembly: T | None = None


def with_code(region: Region, text: str, path: Path) -> Region:
    """The region read from this text, with the code that its `assembly` key lists if it has no other."""
    text = plain_json(text)
    if region.code is not None or (timing := decode(text, path, _Saved[AssemblyTiming]).assembly) is None:
        return region
    stored = decode(text, path, _Saved[dict[str, Any]]).assembly or {}
    unsaved = f"The machine {region.machine} was not saved with it"
    for machine in _machines(region):
        code = msgspec.structs.replace(_code(region, timing, machine), recovered_from=stored)
        if machine.name == region.machine:
            return region.replace(code=code)
        with suppress(InputError):  # it may have opcodes that only the user's machine had
            bodies_of(code, machine, str(path), loop=bool(region.loop))
            return _noted(region.replace(code=code), f"{unsaved}, so its code is timed on {machine.name}")
    return _noted(region, f"{unsaved}, and no other has its opcodes, so its code is not timed as written")


def _noted(region: Region, note: str) -> Region:
    return region.replace(origin=msgspec.structs.replace(region.origin, notes=(*region.origin.notes, note)))


def _code(region: Region, timing: AssemblyTiming, machine: Machine) -> Code:
    usage, registers = timing.usage, machine.registers
    vector, scalar = registers.vector_count(usage.vgprs, usage.agprs), usage.sgprs + registers.reserved_sgprs
    blocks = _blocks(region, timing, machine)
    return Code(
        allocation=Allocation(usage.vgprs, usage.agprs, usage.sgprs, vector, scalar, usage.scratch),
        launch=Launch(waves=min(max(timing.waves, 1), registers.max_waves)),
        modes=("xnack",),
        machine="" if machine.name == region.machine and not saved_text(machine) else machine.to_toml(),
        ways=(Way(tuple(range(len(blocks)))),),
        blocks=blocks,
    )


def _machines(region: Region) -> Iterable[Machine]:
    """Its own, or else those that may stand in for it."""
    try:
        return [saved_machine(region.machine, "")]
    except InputError:
        return map(load_machine, [region.target] if is_supported(region.target) else TARGETS)


def _blocks(region: Region, timing: AssemblyTiming, machine: Machine) -> tuple[CodeBlock, ...]:
    """A block ends at each branch that is taken, which the region gives a timing of its own."""
    taken = {each.line for each in region.instructions if each.timing and "branch" in each.op}
    pieces: list[list[Line]] = [[]]
    for row in _path(region, timing):
        counts = None
        if (trace := timing.trace) and row.measured is not None:
            clocks = round(row.measured * machine.clocks_per_cycle * trace.iterations)
            counts = Counts(trace.iterations, clocks, 0 if trace.counts_idle else None)
        pieces[-1].append(Line(row.line, row.text, row.text.startswith("scratch_"), counts))
        pieces += [[]] * (row.line in taken)
    pieces = [each for each in pieces if each]
    if not pieces:
        raise InputError("`assembly.listing` lacks the region's instructions")
    jumps = [*range(1, len(pieces)), 0 if region.loop and region.loop.branch > 1 else None]
    return tuple(
        CodeBlock(f"line{lines[0].line}", tuple(lines), jump) for lines, jump in zip(pieces, jumps, strict=True)
    )


def _path(region: Region, timing: AssemblyTiming) -> list[InstructionTiming]:
    """A trace's listing holds every way round the loop, by line. The region's instructions pick out the commonest."""
    if timing.trace is None:
        return list(timing.listing)
    places = {row.line: place for place, row in enumerate(timing.listing)}
    path: dict[int, InstructionTiming] = {}
    end = 0
    for end in (places[each.line] + 1 for each in region.instructions if each.line in places):
        padding = list(takewhile(_is_padding, reversed(timing.listing[max(end - 64, 0) : end - 1])))
        path |= {row.line: row for row in timing.listing[end - 1 - len(padding) : end]}
    closing = len(list(takewhile(_is_padding, timing.listing[end:]))) + bool(region.loop and region.loop.branch)
    return list((path | {row.line: row for row in timing.listing[end : end + closing]}).values())


def _is_padding(row: InstructionTiming) -> bool:
    return row.text.startswith(_PADDING)
