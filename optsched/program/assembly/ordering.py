"""What keeps instructions in order besides their registers: memory, waits, barriers and the ends of blocks.

Addresses are not known, so all that the written order guarantees is kept.
"""

from collections.abc import Iterator

from optsched.program.assembly.body import Body
from optsched.program.assembly.registers import Link
from optsched.program.assembly.steps import Step

# After these, any instruction may mean something else.
_BOUNDARIES = ("s_setreg", "s_set_gpr_idx", "s_swap", "s_call", "s_round_mode", "s_denorm_mode", "s_endpgm", "s_trap")


def kept_steps(body: Body) -> list[int]:
    """The steps that an order is made of. Padding goes, but for the waits that a copy to or from LDS relies on."""
    steps = body.steps
    waits = {wait for wait, retired in body.retired.items() if any(steps[each.step].opcode.is_dma for each in retired)}
    last = len(steps) - (body.loop and steps[-1].opcode.is_branch)
    return [index for index in range(last) if not steps[index].is_padding or index in waits]


def ordering_links(body: Body, kept: list[int]) -> Iterator[Link]:
    for before, after in (*_boundaries(body.steps, kept), *_memory_order(body.steps, kept)):
        yield before, after, "order", "memory", 0
    yield from _completions(body, kept)


def _boundaries(steps: list[Step], kept: list[int]) -> Iterator[tuple[int, int]]:
    """Nothing passes a boundary. Where blocks meet with no branch between, the later one's first instruction is one."""
    boundary: list[int] = []
    since: list[int] = []
    for index in kept:
        opcode = steps[index].opcode
        joins = bool(since) and steps[index].block != steps[since[-1]].block
        yield from ((each, index) for each in boundary)
        if joins or opcode.is_branch or opcode.mnemonic.startswith(_BOUNDARIES) or "movrel" in opcode.mnemonic:
            yield from ((each, index) for each in since)
            boundary, since = [index], []
        else:
            since.append(index)


def _memory_order(steps: list[Step], kept: list[int]) -> Iterator[tuple[int, int]]:
    """In each space, loads may pass each other and nothing else."""
    writer: dict[str, int] = {}
    readers: dict[str, list[int]] = {}
    for index in kept:
        for space, writes in _accesses(steps[index]).items():
            if space in writer:
                yield writer[space], index
            if writes:
                yield from ((each, index) for each in readers.pop(space, []))
                writer[space] = index
            else:
                readers.setdefault(space, []).append(index)


def _accesses(step: Step) -> dict[str, bool]:
    """Each space that an instruction is ordered in, and whether as a writer."""
    opcode = step.opcode
    if opcode.kind == "wait":
        return {"lds": True, "copies": True}
    if opcode.is_dma:  # it does not run in step with LDS instructions: only waits and barriers order the two
        return {"copies": True, "global": "store" in opcode.mnemonic}
    if opcode.mnemonic.startswith("s_setprio"):
        return {"copies": True}
    if opcode.side_effects and "exec" not in opcode.mnemonic and not opcode.space:
        return dict.fromkeys(("lds", "global", "scratch", "copies"), True)
    if opcode.mnemonic.startswith("scratch_"):
        return {"scratch": opcode.may_store}
    spaces = {"": (), "scalar": ("global",), "flat": ("lds", "global", "scratch")}.get(opcode.space, (opcode.space,))
    return dict.fromkeys(spaces, opcode.may_store)


def _completions(body: Body, kept: list[int]) -> Iterator[Link]:
    """An operation that the code waits for must still have finished by whatever may have relied on that."""
    steps = body.steps
    barriers = _next_of(body, [each for each in kept if steps[each].opcode.kind == "barrier"])
    copies = _next_of(body, [each for each in kept if steps[each].opcode.is_dma])
    for wait, retired in body.retired.items():
        for index, distance in retired:
            opcode = steps[index].opcode
            if opcode.is_dma:
                followers = [(wait, 0)]
            elif opcode.space in ("lds", "flat"):
                followers = [*barriers[wait], *copies[wait]]
            else:
                followers = barriers[wait] if opcode.may_store else []
            yield from ((index, after, "data", "completion", distance + more) for after, more in followers)


def _next_of(body: Body, chosen: list[int]) -> list[list[tuple[int, int]]]:
    """For each step, the next of the chosen ones, if any, with the iterations that it lies ahead."""
    following = [(chosen[0], 1)] if chosen and body.loop else []
    members, found = set(chosen), []
    for index in reversed(range(len(body.steps))):
        found.append(following)
        following = [(index, 0)] if index in members else following
    return found[::-1]
