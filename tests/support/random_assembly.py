"""Random loops made of every kind of instruction that a target has, on so few registers that they keep colliding."""

import random
import re
from collections import defaultdict
from functools import cache

from support.llvm_isa import assembled, samples
from support.padding_oracle import BRANCH

from optsched.formats.assembly.decode import decode_assembly
from optsched.isa import load_isa

_MODIFIERS = ["op_sel:[0,0,1]", "op_sel:[0,0,0,1]", "op_sel:[0,0,1,0]", "op_sel:[1,0]", "cbsz:1", "sc0", "glc"]
_LEFT_OUT = frozenset({"opaque", "terminator", "padding", "pinned", "side_effects", "export", "tensor", "prefetch"})
# LLVM 24 has renamed these conversions, and its passes crash on a permute of AGPRs.
_NOT_FOR_LLVM = re.compile(r"v_cvt_(f32_..8|pk_..8_f16)|permute_b32 a| tfe")
_KEPT = re.compile(r"s_barrier$|buffer_(atomic|wbl2|inv)|global_(wb|inv)$")


@cache
def _kinds(target):
    """The samples by their traits and the files of their results, so that a rare kind comes up as often as any."""
    kinds = defaultdict(list)
    for line in samples(target):
        name, _, operands = line.partition(" ")
        instruction = decode_assembly(name, operands, load_isa(target))
        if (instruction.traits.isdisjoint(_LEFT_OUT) or _KEPT.match(name)) and not _NOT_FOR_LLVM.search(line):
            traits = instruction.traits - {"raises", "keeps_result", "returns", "stores", "coherent"}
            kinds[traits, tuple(each.file == "sgpr" for each in instruction.writes)].append(line)
    # Matrix instructions have the most wait states.
    return [lines for (traits, _), lines in kinds.items() for _ in range(8 if "matrix" in traits else 1)]


def _varied(line, rng):
    def register(found):
        file, width = found[1], int(found[3]) - int(found[2]) + 1 if found[2] else 1
        alignment = 1 if width == 1 else 2 if width == 2 or file != "s" else 4
        first = rng.randrange(0, 4 if file == "s" else 6, alignment) + (16 if width > 4 and rng.random() < 0.3 else 0)
        return f"{file}{first}" if width == 1 else f"{file}[{first}:{first + width - 1}]"

    line = re.sub(r"\b([vas])(?:\d+\b|\[(\d+):(\d+)\])", register, line)
    line = re.sub("dst_sel:BYTE_0", lambda _: f"dst_sel:{rng.choice(['WORD_1', 'DWORD'])}", line)
    line = re.sub(r" op_sel_hi:\S+", lambda found: rng.choice(["", found[0]]), line)
    line = re.sub(r"(buffer_.*\], )s\d+", lambda found: rng.choice([found[0], f"{found[1]}0"]), line)
    line = re.sub(r"(v_div_scale.*?, .*?, )(.*?), .*?,", r"\1\2, \2,", line)  # as the compiler's verifier asks
    if re.match("v_(mfma|wmma)_(?!ld)", line) and rng.random() < 0.5:  # it adds to its own result
        name, result, a, b, *rest = line.replace(",", "").split()
        line = f"{name} {', '.join([result, a, b, result, *rest[1:]])}"
    return f"{line} {rng.choice(_MODIFIERS)}" if rng.random() < 0.3 else line


def random_loops(target, seeds, size):
    """For each seed, the lines of a loop with no padding. Some have branches out of it."""
    drawn = []
    for rng in map(random.Random, seeds):
        kinds = rng.sample(_kinds(target), 8)
        choices = [rng.choice(rng.choice(kinds)) for _ in range(size)]
        drawn.append([_varied(rng.choice(choices), rng) if rng.random() < 0.98 else BRANCH for _ in range(2 * size)])
    taken = assembled((line for lines in drawn for line in lines), target)
    return [[*[line for line in lines if line in taken][:size], BRANCH] for lines in drawn]
