"""Holds the padding writer against LLVM's passes for waits and for hazards, on assembly that is turned into MIR."""

import random
import re
from collections import Counter
from typing import NamedTuple

from msgspec import structs
from support.llvm_isa import assembled

from optsched.core.region import Origin
from optsched.formats.assembly.decode import decode_assembly
from optsched.formats.assembly.syntax import Statement
from optsched.isa.names import gpu_and_features, gpu_flags
from optsched.isa.opcodes import mir_forms, table
from optsched.program.assembly.body import Body
from optsched.program.assembly.padding import Padder, padding_statements
from optsched.program.assembly.padding.nops import LONGEST_PASSES, Nops
from optsched.program.assembly.region import body_region
from optsched.program.assembly.steps import make_step

BRANCH, JUMP = "s_cbranch_scc1 0", "s_branch 0"
MAY_LOAD, MAY_STORE = 19, 20
RUN_PASSES = ["-run-pass=si-insert-waitcnts,post-RA-hazard-rec"]
# Triton's LLVM always starts at the scheduler. These keep the passes in between from touching the code.
RUN_THROUGH = [
    *("-start-before=machine-scheduler", "-stop-after=post-RA-hazard-rec", "-enable-misched=false"),
    *("-enable-post-misched=false", "-disable-branch-fold", "-disable-tail-duplicate", "-disable-block-placement"),
    *("-disable-postra-machine-licm", "-disable-copyprop", "-disable-postra-machine-sink", "-amdgpu-enable-vopd=false"),
]
SGPR_PASS = "amdgpu-wait-sgpr-hazards"
_PADDING = re.compile(r"\s*(S_WAIT\w+|S_NOP|V_NOP_e32)(?: (?:undef )?\$sgpr_null,)? ?(-?\d+|\.\w+)?")
_FUNCTION = """---
name: f{number}
tracksRegLiveness: true
machineFunctionInfo:
  isEntryFunction: true
  stackPtrOffsetReg: '$sgpr32'
  sgprForEXECCopy: '{exec_copy}'
body: |
{blocks}
...
"""


class Block(NamedTuple):
    lines: list[str]
    branch_to: int | None = None  # by the last line; unless that is `JUMP`, it falls through as well


class Padding(NamedTuple):
    """What stands before one instruction."""

    waits: dict[str, int]
    nops: int
    vector_nops: int
    lines: list[str]

    def spans(self, other):
        return self.nops >= other.nops and self.vector_nops >= other.vector_nops


class Oracle:
    def __init__(self, compiler, machine, modes=frozenset({"xnack"}), *, copies_alias=False):
        """With `copies_alias`, LLVM is told that every LDS access may touch what a copy to LDS writes."""
        self.compiler, self.machine, self.modes, self.copies_alias = compiler, machine, modes, copies_alias

    def decoded(self, line):
        name, _, operands = line.partition(" ")
        return decode_assembly(name, operands, self.machine.isa)

    def body(self, lines):
        """A loop of these lines, whose blocks end at their branches."""
        steps, block = [], 0
        for number, line in enumerate(lines, 1):
            steps.append(make_step(Statement(*line.partition(" ")[::2], number), self.machine, block))
            block += line == BRANCH
        return Body(steps, self.machine.isa, self.modes, True)

    def padded_by_llvm(self, loops):
        """Each loop's lines with what LLVM adds to them, or None where it has changed more than the padding."""
        functions = [
            [Block(["s_setprio 0"]), *_loop_blocks(lines, 1, lambda _: 0), Block(["s_endpgm"])] for lines in loops
        ]
        return [blocks and [line for block in blocks[1:-1] for line in block] for blocks in self.run(functions)]

    def check(self, body, orders):
        """Counts, and a line for each place where LLVM wants more than we wrote."""
        padder, written = Padder(body, self.machine), _texts(body.steps)
        padded = [padder.pad(order) for order in orders]
        functions = [self._in_context(padder, each, written) for each in padded]
        counts, faults = Counter(), []
        # In a compiler the waits come first. Given our `v_nop`s, it would count them as operations.
        plain = [[each._replace(lines=[x for x in each.lines if x != "v_nop"]) for each in one] for one in functions]
        for given, measure in [(functions, "slots"), (plain, "waits")] if plain != functions else [(functions, "")]:
            for ours, theirs in zip(given, self.run(given), strict=True):
                counts["orders" if theirs else "orders that LLVM changed"] += measure != "waits"
                faults += self._shortfalls(ours, theirs, measure) if theirs else []
        return counts + self._amounts(padded), faults

    def _shortfalls(self, ours, theirs, measure):
        for block, lines in zip(ours[1:], theirs[1:], strict=True):  # the first only puts operations in flight
            end = 0
            for (line, have), (_, want) in zip(self.paddings(block.lines), self.paddings(lines), strict=False):
                end = block.lines.index(line, end) + 1
                waits_less = any(count < have.waits.get(name, count + 1) for name, count in want.waits.items())
                if (measure != "waits" and not have.spans(want)) or (measure != "slots" and waits_less):
                    yield f"LLVM wants {want.lines} before the last of {block.lines[max(0, end - 9) : end]}"

    def _amounts(self, padded):
        """Ours beside LLVM's for the same order. LLVM is given the waits that are there for memory's sake."""
        bare = []
        for each in padded:
            followers = {awaited.follower for awaited in each.memory.awaited}
            kept, needed = [], False
            for index, step in reversed(list(enumerate(each.steps))):
                needed = needed if step.is_padding else index in followers
                kept += [index] * (not step.is_padding or (needed and "wait" in step.instruction.traits))
            bare.append(_texts(each.steps[i] for i in reversed(kept)))
        counts = Counter()
        for ours, theirs in zip(padded, self.padded_by_llvm(bare), strict=True):
            for who, lines in (("our", _texts(ours.steps)), ("LLVM's", theirs)) if theirs else ():
                padding = [each for each in map(self.decoded, lines) if each.is_padding and "hint" not in each.traits]
                counts[f"{who} waits"] += sum("wait" in each.traits for each in padding)
                counts[f"{who} nops"] += sum(each.slots for each in padding if "wait" not in each.traits)
        return counts

    def _in_context(self, padder, padded, written):
        """Between copies of the written order: one that leads into the loop, and one for each branch out of it."""
        straight = [line for line in written if line != BRANCH]
        blocks = [Block(straight), Block(self._drained())]
        ends = [index + 1 for index, line in enumerate(written) if line == BRANCH]
        exits = []
        for number, end in reversed(list(enumerate(ends))):  # the last falls out of the loop
            # What the written order went on with is right for the state that it left.
            onward = ["s_setprio 0" if line == BRANCH else line for line in written[end:] + written[:end]]
            onward *= padded.isa.padding_is_complete  # on gfx1250 a branch is itself a wait
            exits.append(Block([*self._settled(padder.exit_counts(padded, number)), *onward, "s_endpgm"]))
        return [*blocks, *_loop_blocks(_texts(padded.steps), 2, lambda number: len(ends) - 1 - number), *exits]

    def _settled(self, counts):
        """A wait for these counts, and enough nops for any hazard."""
        rules = self.machine.isa.wait_states.values()
        longest = (max([1, *(x.longest(LONGEST_PASSES) for x in rules if x.valu_only == y)]) for y in (False, True))
        counts = counts | {rule.field: 0 for rule in self.machine.isa.hazard_waits.values()}
        return [each.text for each in padding_statements(counts, Nops(*longest), self.machine.isa)]

    def _drained(self):
        """LLVM forgets a wait that one beside it implies, so nops keep the counters apart."""
        counters = (name for name, each in self.machine.isa.counters.items() if each.mode in ("", *self.modes))
        return [line for each in counters for line in self._settled({each: 0})]

    def paddings(self, lines):
        waits, slots, vector_nops, before = {}, 0, 0, []
        for line in lines:
            instruction = self.decoded(line)
            if instruction.is_padding:
                waits |= {name: min(count, waits.get(name, count)) for name, count in instruction.waits.items()}
                waits |= {name: int(count) for name, count in instruction.constants.items() if "depctr" in name}
                slots, vector_nops = (
                    slots + instruction.slots * ("wait" not in instruction.traits),
                    vector_nops + (line == "v_nop"),
                )
                before.append(line)
            else:
                yield line, Padding(waits, slots, vector_nops, before)
                waits, slots, vector_nops, before = {}, 0, 0, []
        if before:
            yield before[-1], Padding(waits, slots, vector_nops, before)

    def run(self, functions):
        """The lines of each function's blocks after LLVM's passes."""
        target = self.machine.target
        known = assembled((line for blocks in functions for block in blocks for line in block.lines), target)
        mir = {line: self._mir(each) for line, each in known.items()}
        gpu, features = gpu_and_features(target)
        features = features or ("" if "xnack" in self.modes else "-xnack")
        attributes = f'"target-cpu"="{gpu}" "target-features"="{features}" "amdgpu-flat-work-group-size"="1,64"'
        attributes += ' "amdgpu-expert-scheduling-mode"="true"' * ("expert" in self.modes)
        kernels = "".join(f"  define amdgpu_kernel void @f{n}() #0 {{ ret void }}\n" for n in range(len(functions)))
        text = f"--- |\n{kernels}  attributes #0 = {{ noinline optnone {attributes} }}\n...\n"
        exec_copy = "$sgpr105" if self.machine.registers.lanes == 32 else "$sgpr100_sgpr101"
        for number, blocks in enumerate(functions):
            text += _FUNCTION.format(number=number, exec_copy=exec_copy, blocks=self._blocks(blocks, mir))
        flags = [
            *gpu_flags(target),
            "-mtriple=amdgcn-amd-amdhsa",
            *(RUN_THROUGH if self.compiler.in_triton else RUN_PASSES),
        ]
        if self.machine.isa.target == "gfx1201":  # a later pass waits for its SGPRs
            passes = f"post-RA-hazard-rec,{SGPR_PASS}" if not self.compiler.in_triton else SGPR_PASS
            flags = [each.replace("post-RA-hazard-rec", passes) for each in flags]
        bodies = self.compiler.run(text, ".mir", flags).split("\nbody:")[1:]
        return [
            self._read_back(blocks, body.partition("\n...")[0]) for blocks, body in zip(functions, bodies, strict=True)
        ]

    def _mir(self, instruction):
        name = instruction.opcode.name
        text = (_for_llvm_24(instruction) if self.compiler.in_triton else instruction).mir()
        if name.startswith("V_") and self.machine.registers.lanes == 64:
            text = text.replace("$sgpr_null", "$sgpr_null64")
        if re.fullmatch(r"S_(MOV|ADD|MUL)K_I32", name):  # the assembler leaves the constant unsigned
            text = re.sub(r"(?<= )\d+\b", lambda found: str((int(found[0]) + 2**15) % 2**16 - 2**15), text)
        # An access with no memory operand would be taken for an atomic one, and given fences.
        kinds = [
            kind for kind, bit in (("load", MAY_LOAD), ("store", MAY_STORE)) if instruction.opcode.flags >> bit & 1
        ]
        lds = 3 if self.copies_alias else 1
        if re.search("_LDS(_|$)", name):
            return f"{text} :: (load (s32), addrspace 1), (store (s32), addrspace {lds})"
        space = {"DS": lds, "FLAT": 0}.get(name.partition("_")[0], 1)
        return f"{text} :: ({' '.join(kinds)} (s32), addrspace {space})" if kinds and name[:2] != "S_" else text

    def _blocks(self, blocks, mir):
        used = " ".join(mir[line] for block in blocks for line in block.lines)
        live = ", ".join(f"${each}" for each in sorted({"vcc", "scc", *re.findall(r"[vas]gpr\d+", used)}))
        text = []
        for number, block in enumerate(blocks):
            following = [number + 1] * (block.lines[-1] not in ("s_endpgm", JUMP))
            following += [block.branch_to] * bool(block.branch_to and block.branch_to not in following)
            text += [f"  bb.{number}:", f"    successors: {', '.join(f'%bb.{each}' for each in following)}"]
            text.append(f"    liveins: {live}")
            for line in block.lines:
                if line == BRANCH:
                    text.append(f"    S_CBRANCH_SCC1 %bb.{block.branch_to}, implicit $scc")
                elif line == JUMP:
                    text.append(f"    S_BRANCH %bb.{block.branch_to}")
                elif "hint" not in self.decoded(line).traits:
                    text.append(f"    {mir[line]}")
        return "\n".join(text)

    def _read_back(self, blocks, body):
        """The first block is given as it was, since LLVM may put a prologue there."""
        found, texts = [blocks[0].lines], re.split(r"\n  bb\.\d+.*", body)[1:]
        for block, text in zip(blocks[1:], texts[1:], strict=False):
            real, lines = [line for line in block.lines if not self.decoded(line).is_padding][::-1], []
            for line in text.splitlines():
                if padding := _PADDING.match(line):
                    lines.append(_in_assembly(*padding.groups(""), self.machine.isa))
                elif not re.match(
                    r"\s*(successors|liveins|}|$|.*BUNDLE|S_CLAUSE|S_DELAY_ALU|S_SENDMSG 3|S_DCACHE_WB)", line
                ):
                    lines.append(real.pop() if real else None)
            if real or None in lines:
                return None
            found.append(lines)
        return found if len(texts) == len(blocks) else None


def _for_llvm_24(instruction):
    """Some opcodes have been renamed since LLVM 22, or have gained or lost an immediate."""
    if (name := instruction.opcode.name).startswith("TENSOR_"):
        renamed = name.replace("_D2", "_d2") if name.endswith("_D2") else f"{name}_d4"
        return instruction._replace(opcode=structs.replace(instruction.opcode, name=renamed))
    forms = sorted(mir_forms(instruction.opcode.name), key=lambda form: len(form.slots) != len(instruction.operands))
    if len(forms) < 2 or name not in table("mir"):
        return instruction
    by_role = {slot.role: each for slot, each in zip(forms[0].slots, instruction.operands, strict=True)} | {"_": "0"}
    return instruction._replace(operands=[by_role.get(slot.role, "0") for slot in forms[1].slots])


def _in_assembly(opcode, operand, isa):
    name = opcode.lower().removesuffix("_e32").removesuffix("_soft")
    if name == "s_waitcnt_depctr" and name not in isa.waits:
        name = "s_wait_alu"
    if name == "s_waitcnt_vscnt":
        return f"{name} null, {operand}"
    if not operand.startswith("."):
        return f"{name} {operand}".strip()
    fields = {each[6:].title().replace("_", ""): each for each in isa.waits.get(name, ()) if "depctr" in each}
    counts = {
        fields.get(field, field.lower()): int(count) for field, count in re.findall(r"([A-Za-z]+)_(\d+)", operand)
    }
    if name.endswith("_dscnt") and name != "s_wait_dscnt":
        return f"{name} {counts.get(name.split('_')[2], 63) << 8 | counts.get('dscnt', 63)}"
    return f"{name} {' '.join(f'{field}({count})' for field, count in counts.items()) or -1}"


def _loop_blocks(lines, first, exit_of):
    """The last branch leads back to the first block. The others lead to the exits that follow the loop."""
    ends = [index + 1 for index, line in enumerate(lines) if line == BRANCH]
    targets = [*(first + len(ends) + exit_of(number) for number in range(len(ends) - 1)), first]
    return [Block(lines[start:end], target) for start, end, target in zip([0, *ends], ends, targets, strict=False)]


def _texts(steps):
    return [step.statement.text for step in steps]


def loop_lines(body):
    """A real loop's path for the oracle, where every branch is alike and only the last leads back."""
    lines = [BRANCH if "terminator" in step.instruction.traits else step.statement.text for step in body.steps]
    return lines if lines[-1] == BRANCH else [*lines, BRANCH]


def random_orders(body, machine, count, seed):
    """Legal orders, from slight changes of the written one to a uniform choice at every step."""
    region, rng = body_region(body, "loop", Origin(), machine), random.Random(seed)
    lines = {body.steps[index].statement.line: number for number, index in enumerate(body.kept)}
    place = {index: lines[each.line] for index, each in enumerate(region.instructions) if each.line in lines}
    after = [[] for _ in range(region.size)]
    for edge in region.edges:
        after[edge.before].append(edge.after)
    for _ in range(count):
        spread = rng.choice([3, 10, 40, region.size, 100 * region.size])
        rank = [index + rng.uniform(0, spread) for index in range(region.size)]
        waiting = [len(each) for each in region.edges_into]
        ready, order = [index for index, count in enumerate(waiting) if not count], []
        while ready:
            ready.remove(chosen := min(ready, key=rank.__getitem__))
            order.append(chosen)
            for each in after[chosen]:
                waiting[each] -= 1
                ready += [each] * (not waiting[each])
        yield [place[each] for each in order if each in place]
