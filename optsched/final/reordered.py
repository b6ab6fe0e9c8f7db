"""Times another order of assembly as it would be written, with the waits and nops that it needs."""

from collections.abc import Iterator
from itertools import takewhile

from msgspec import structs

from optsched.core.assembly_timing import AssemblyTiming
from optsched.core.errors import IllegalScheduleError, InputError
from optsched.core.region import Order, Region
from optsched.final.as_written import time_as_written
from optsched.formats.assembly.syntax import Statement
from optsched.machine import Machine
from optsched.machine.loading import saved_machine
from optsched.program.assembly.body import Body
from optsched.program.assembly.padding import Padder
from optsched.program.assembly.steps import Step, make_step
from optsched.timing.wave import total


def time_reordered(region: Region, timing: AssemblyTiming, order: Order) -> float:
    """The written order keeps its written padding.

    An earlier release saved some regions whose orders are not safe, or whose machine is lost. They gain nothing.
    """
    if list(order) == sorted(order):
        return timing.cycles
    try:
        machine = saved_machine(region.machine, timing.machine)
        body = Body(list(_written(region, timing, machine)), machine.isa, frozenset(timing.modes), bool(region.loop))
        # That release also kept some waits as instructions.
        real = [index for index, each in enumerate(region.instructions) if not _step(each.text, machine).is_padding]
        number = {index: place for place, index in enumerate(real)}
        padded = Padder(body, machine).pad([number[each] for each in order if each in number])
    except (InputError, IllegalScheduleError):
        return timing.cycles
    return total(time_as_written(padded, machine))


def _written(region: Region, timing: AssemblyTiming, machine: Machine) -> Iterator[Step]:
    """The region's instructions, with the padding and the closing branch that the listing has around them."""
    listed = [_step(each.text, machine) for each in timing.listing]
    places = {each.line: place for place, each in enumerate(timing.listing)}
    last = -1
    for instruction, own in zip(region.instructions, region.timings, strict=True):
        if instruction.line not in places:
            raise InputError("the listing lacks an instruction of the region")
        start = end = places[instruction.line]
        while start and listed[start - 1].is_padding:
            start -= 1
        if not listed[end].is_padding:
            yield from (*listed[start:end], listed[end]._replace(timing=own))
            last = end
    after = listed[last + 1 :]
    padding = list(takewhile(lambda step: step.is_padding, after))
    yield from padding
    if region.loop and region.loop.branch:
        for branch in after[len(padding) :][:1]:
            yield branch._replace(timing=structs.replace(branch.timing, issue=region.loop.branch))


def _step(text: str, machine: Machine) -> Step:
    mnemonic, _, operands = text.partition(" ")
    return make_step(Statement(mnemonic, operands, 0), machine, 0)
