"""Holds `default` against the order that a real LLVM's scheduler leaves, from its MIR before and after."""

from collections import defaultdict, deque
from pathlib import Path
from typing import NamedTuple

from optsched.formats.mir import parse_mir
from optsched.inputs.compiled import unlimited_regions
from optsched.inputs.options import LoadOptions
from optsched.isa.names import gpu_flags
from optsched.llvm.columns import DEFAULT
from optsched.llvm.ir import TO_MIR
from optsched.llvm.mir_runs import START, only_schedule
from optsched.program.mir.flow import loop_nesting


class Scheduled(NamedTuple):
    region: object
    theirs: tuple[int, ...] | None  # None if LLVM changed its instructions
    rematerialised: bool  # LLVM has moved a value that it reads, writes or holds
    hot: bool


def scheduled_regions(compiler, text, suffix, target):
    """Every region of some IR or MIR, with Triton's LLVM's last order."""
    text, flags = DEFAULT.prepare(text), [*gpu_flags(target), *only_schedule(compiler)]
    if suffix == ".ll":
        flags.remove(START)
    stop_before = [TO_MIR if flag.startswith("-stop-after") else flag for flag in flags]
    before = parse_mir(text if suffix == ".mir" else compiler.run(text, suffix, stop_before), Path("before.mir"))
    after = parse_mir(compiler.run(text, suffix, flags), Path("after.mir"))
    every = unlimited_regions(before, LoadOptions(target, all_regions=True))
    for function, scheduled in zip(before.functions, after.functions, strict=True):
        places, moved = _places(function, scheduled)
        own = [each for each in every if each.function is function]
        nesting = loop_nesting(function.blocks)
        looping = [each for each in own if nesting[each.block.number].innermost]
        hot = looping or [max(own, key=lambda each: each.region.size)]
        for found in own:
            lines = [each.line for each in found.instructions]
            whole = all(line in places for line in lines)
            theirs = tuple(sorted(range(len(lines)), key=lambda index: places[lines[index]])) if whole else None
            holds_moved = any(value.name in moved for value in found.region.values)
            yield Scheduled(found.region, theirs, holds_moved, any(found is each for each in hot))


def is_same(region, ours, theirs):
    """Instructions with one text, such as hints, cannot be told apart."""
    texts = [each.text for each in region.instructions]
    return theirs is not None and [texts[index] for index in ours] == [texts[index] for index in theirs]


def _places(function, scheduled):
    """Each line's place in its scheduled block, and the registers whose writers have left their blocks."""
    places, gone = {}, []
    for block, after in zip(function.blocks, scheduled.blocks, strict=True):
        found = defaultdict(deque)
        for place, each in enumerate(after.instructions):
            found[_signature(each)].append(place)
        for each in block.instructions:
            if alike := found[_signature(each)]:
                places[each.line] = alike.popleft()
            else:
                gone.append(each)
    # A rematerialised value gets a new register, so that its old one is named no more.
    named = {x.register for block in scheduled.blocks for each in block.instructions for x in each.operands}
    return places, {x.register for each in gone for x in each.operands if x.is_def and x.register not in named}


def _signature(instruction):
    return instruction.opcode, *((x.register, x.subregister) if x.register else x.text for x in instruction.operands)
