"""Parses a function's body into blocks, and finds the class of each virtual register."""

import re
from collections.abc import Sequence

from optsched.core.errors import InputError
from optsched.formats.mir.instruction import parse_instruction, without_comments
from optsched.formats.mir.registers import register_class, subregister_lanes
from optsched.formats.mir.syntax import Block, MirInstruction, RegisterClass
from optsched.isa.instruction import MAX_WIDTH

_LABEL = re.compile(r"bb\.([0-9]{1,9})(?![0-9]).*:")
_BLOCK_REFERENCE = re.compile(r"%bb\.([0-9]{1,9})")
_BEFORE_SCHEDULER = "write the MIR with `llc -stop-before=machine-scheduler`"


def parse_body(lines: Sequence[str], first_line: int, path: str) -> list[Block]:
    blocks: list[Block] = []
    listed: set[int] = set()  # the blocks that name their successors
    bundle: list[MirInstruction] = []
    for number, line in enumerate(lines, first_line):
        text = without_comments(line)
        if not text or text.startswith("#"):
            continue
        if (label := _LABEL.fullmatch(text)) and not bundle:
            blocks.append(Block(int(label[1]), number, [], [], []))
            continue
        if not blocks:
            blocks.append(Block(0, number, [], [], []))
        block = blocks[-1]
        if text.startswith("successors:"):
            block.successors += map(int, _BLOCK_REFERENCE.findall(text))
            listed.add(block.number)
        elif text.startswith("liveins:"):
            block.live_ins += re.findall(r"\$\w+", text)
        elif text == "}" and bundle:
            block.instructions.append(_bundled(bundle, number))
            bundle = []
        else:
            instruction = _instruction(text.removesuffix("{").rstrip(), number, path)
            (bundle if bundle or text.endswith("{") else block.instructions).append(instruction)
    if bundle:
        raise InputError("this bundle is not closed", path, bundle[0].line)
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.number not in listed:
            block.successors = _implied_successors(block, following)
    return blocks


def _instruction(text: str, line: int, path: str) -> MirInstruction:
    try:
        instruction = parse_instruction(text, line)
    except ValueError as error:
        raise InputError(f"{error}: {text[:100]}", path, line) from None
    if instruction.opcode == "PHI" or instruction.opcode.startswith("G_"):
        raise InputError(f"{instruction.opcode} belongs to an earlier stage; {_BEFORE_SCHEDULER}", path, line)
    return instruction


def _bundled(lines: list[MirInstruction], last_line: int) -> MirInstruction:
    head = lines[0]
    members = [each for each in lines if each.opcode != "BUNDLE" and not each.is_debug]
    operands = list(head.operands)
    # A header that a person wrote may leave registers out.
    named = {(each.register, each.subregister, each.is_def) for each in operands}
    for member in lines[1:]:
        for each in () if member.is_debug else member.operands:
            covered = {(each.register, part, each.is_def) for part in ("", each.subregister)} & named
            if each.register and not each.internal and not covered:
                operands.append(each)
    text = "BUNDLE { " + "; ".join(member.text for member in members) + " }"
    location = next((each.location for each in lines if each.location), "")
    memory = head.memory if head.opcode == "BUNDLE" else ()
    return MirInstruction("BUNDLE", tuple(operands), memory, (), text, location, head.line, last_line, tuple(members))


def _implied_successors(block: Block, following: Block | None) -> list[int]:
    real = [each for each in block.instructions if not each.is_debug]
    targets = [int(target) for each in real for target in _BLOCK_REFERENCE.findall(each.text)]
    if following and (not real or real[-1].falls_through):
        targets.append(following.number)
    return list(dict.fromkeys(targets))


def find_classes(blocks: Sequence[Block], classes: dict[str, RegisterClass], path: str, *, guess: bool) -> list[str]:
    """Complete `classes` from the operands. Returns the registers whose class had to be guessed."""
    uses = [
        (instruction, operand)
        for block in blocks
        for instruction in block.instructions
        if not instruction.is_debug
        for operand in instruction.operands
        if operand.is_virtual
    ]
    guessed: dict[str, None] = {}
    line = 0
    try:
        for instruction, operand in uses:
            line = instruction.line
            if operand.register_class:
                classes[operand.register] = register_class(operand.register_class)
        for instruction, operand in uses:
            line, name = instruction.line, operand.register
            lanes = subregister_lanes(operand.subregister) if operand.subregister else 0b11
            if guess and (name not in classes or (name in guessed and lanes > classes[name].lanes)):
                guessed[name] = None
                width = min((lanes.bit_length() + 1) // 2, MAX_WIDTH)
                classes[name] = register_class(f"{'s' if instruction.opcode.startswith('S_') else 'v'}reg_{32 * width}")
            if name not in classes:
                raise ValueError(f"{name} has no register class")
            if lanes > classes[name].lanes:
                raise ValueError(f"{name} is a {classes[name].name}, which has no {operand.subregister}")
    except ValueError as error:
        raise InputError(str(error), path, line) from None
    return list(guessed)
