"""Small wrong changes to a file, and what LLVM says of those that the checker lets through."""

import random
import re
from itertools import pairwise

from support.padding_oracle import BRANCH, JUMP, Block

from optsched.formats.assembly import parse_assembly
from optsched.program.assembly.flow import Flow

_VECTOR = re.compile(r"\b([va])(?:(\d+)\b|\[(\d+):(\d+)\])")
_ACCESS = re.compile(r"ds_(read|write)|(buffer|global)_(load|store|atomic)")
_PACKED = re.compile(r"v_pk_(add|mul)_f32 v\[(\d+):\d+\], v\[(\d+):\d+\], v\[(\d+):\d+\]")
_COUNT = re.compile(r"(.*(?:next_free_vgpr|accum_offset|\.vgpr_count:|\.sgpr_count:|\.num_vgpr,)\s+)(\d+)")


def _dropped(prefix):
    return lambda line, following, rng: [following] if line.startswith(prefix) else None


def _weakened_wait(line, following, rng):
    if line.startswith("s_waitcnt") and (counts := list(re.finditer(r"(?:vm|lgkm)cnt\((\d+)\)", line))):
        count = rng.choice(counts)
        return [f"{line[: count.start(1)]}{int(count[1]) + 1}{line[count.end(1) :]}", following]
    return None


def _shortened_nop(line, following, rng):
    return [f"s_nop {int(line[6:]) - 1}", following] if re.fullmatch(r"s_nop [1-9]\d*", line) else None


def _registers(text):
    spans = ((file, int(one or low), int(one or high)) for file, one, low, high in _VECTOR.findall(text))
    return {(file, number) for file, low, high in spans for number in range(low, high + 1)}


def _swapped_dependence(line, following, rng):
    """The first operand of a vector instruction is its result."""
    if line[:2] == "v_" and line != following and _registers(line.partition(",")[0]) & _registers(following):
        return [following, line]
    return None


def _wrong_rename(line, following, rng):
    """One operand moves to the next registers down, and nothing else does."""
    operands = [each for each in _VECTOR.finditer(line) if min(_registers(each[0]))[1] >= 2]
    if not operands:
        return None
    chosen = rng.choice(operands)
    moved = re.sub(r"\d+", lambda number: str(int(number[0]) - 2), chosen[0])
    return [line[: chosen.start()] + moved + line[chosen.end() :], following]


def _wrong_split(line, following, rng):
    if not (found := _PACKED.fullmatch(line)):
        return None
    result, one, other = map(int, found.groups()[1:])
    halves = [[result, one, other], [result + 1, one + 1, other + 1]]
    rng.choice(halves)[rng.randrange(3)] ^= 1
    return [*(f"v_{found[1]}_f32_e32 v{a}, v{b}, v{c}" for a, b, c in halves), following]


def _moved_barrier(line, following, rng):
    pair = {line, following}
    return [following, line] if "s_barrier" in pair and any(map(_ACCESS.match, pair)) else None


# Each takes two instructions in a row, and gives what replaces them, or None if it does not apply.
PADDING_MUTATIONS = {
    "dropped wait": _dropped("s_waitcnt"),
    "weakened wait": _weakened_wait,
    "dropped nop": _dropped("s_nop"),
    "shortened nop": _shortened_nop,
}
MUTATIONS = PADDING_MUTATIONS | {
    "swapped dependence": _swapped_dependence,
    "wrong rename": _wrong_rename,
    "wrong split": _wrong_split,
    "moved barrier": _moved_barrier,
}
KINDS = [*MUTATIONS, "wrong metadata"]


def mutants(text, kind, count, seed):
    """Up to `count` files with one such change each, anywhere in the first function, and the line of the change."""
    rng, lines = random.Random(f"{seed} {kind}"), text.split("\n")
    if kind == "wrong metadata":
        counts = enumerate(map(_COUNT.fullmatch, lines))
        changes = [{at: f"{found[1]}{max(int(found[2]) - rng.choice([1, 4]), 0)}"} for at, found in counts if found]
    else:
        statements, changes = parse_assembly(text, "k.s").functions[0].statements, []
        for one, other in pairwise(statements):
            if new := MUTATIONS[kind](one.text, other.text, rng):
                changes.append({one.line - 1: "\n".join(new[:-1]), other.line - 1: new[-1]})
    for change in rng.sample(changes, min(count, len(changes))):
        yield "\n".join(change.get(at, line) for at, line in enumerate(lines)), min(change) + 1


def _blocks(text):
    """With an empty first block, where LLVM may put a prologue."""
    blocks = [Block(["s_setprio 0"])]
    for block in Flow(parse_assembly(text, "k.s").functions[0], "k.s").blocks:
        lines = [each.text for each in block.statements]
        if block.jump is not None:
            lines[-1] = JUMP if lines[-1].startswith("s_branch") else BRANCH
        blocks.append(Block(lines, None if block.jump is None else block.jump + 1))
    return blocks


def wanted_by_llvm(oracle, texts):
    """For each file, what LLVM's passes add to its whole function: the padding before each of its instructions."""
    functions = list(map(_blocks, texts))
    for blocks, padded in zip(functions, oracle.run(functions), strict=True):
        have, want = (
            list(oracle.paddings(line for lines in each for line in lines))
            for each in ([block.lines for block in blocks], padded)
        )
        yield {
            (place, line, *ours.lines, "->", *theirs.lines)
            for place, ((line, ours), (_, theirs)) in enumerate(zip(have, want, strict=True))
            if not ours.spans(theirs) or any(count < ours.waits.get(name, 99) for name, count in theirs.waits.items())
        }
