"""A symbolic run of a whole function, by LLVM's own lists of operands. It uses neither our tables nor our decoder."""

import random
import re

from support.llvm_isa import assembled

from optsched.formats.assembly import parse_assembly
from optsched.program.assembly.flow import Flow

_ACCESS = re.compile(r"ds_(read|write|load|store)|(buffer|global|flat|scratch|tensor)_(load|store|atomic)")
_NUMBERED = re.compile(r"([vas]gpr\d+|ttmp\d+)(?:_(lo16|hi16))?")
_NO_VALUES = ("null", "null64", "cnt")  # LLVM lists some counters as registers
_BRANCHES_IN_A_WALK = 40


def values_by_llvm(text, target, walks=8):
    """Digests of what memory and branches are given, along paths that depend only on the conditional branches."""
    blocks = Flow(parse_assembly(text, "k.s").functions[0], "k.s").blocks
    lines = (each.text for block in blocks for each in block.statements)
    # The lines name their registers in full, so the prefix that selects the high ones adds nothing.
    known = assembled((line for line in lines if "branch" not in line and "s_set_vgpr_msb" not in line), target)
    wave32, digests = target == "gfx1250", []
    for rng in map(random.Random, range(walks)):
        values, number, branches = {}, 0, 0
        while branches < _BRANCHES_IN_A_WALK:
            for statement in blocks[number].statements:
                if statement.text in known:
                    digest = _step(known[statement.text], values, wave32)
                    digests += [digest] * bool(_ACCESS.match(statement.text))
                elif condition := re.match(r"s_cbranch_(scc|vcc|exec)", statement.text):
                    digests.append(hash(tuple(map(values.get, _units(f"${condition[1]}", wave32)))))
            if not blocks[number].successors:
                break
            if blocks[number].statements[-1].mnemonic.startswith("s_cbranch"):
                number, branches = rng.choice([blocks[number].jump, number + 1]), branches + 1
            else:
                [number] = blocks[number].successors
    return sorted(digests)


def _step(instruction, values, wave32):
    opcode, operands = instruction
    sources = [*operands[opcode.results :], *(f"${each.lower()}" for each in opcode.implicit_reads)]
    results = [*operands[: opcode.results], *(f"${each.lower()}" for each in opcode.implicit_writes)]
    digest = hash((opcode.name, *(values.get(unit, unit) for each in sources for unit in _units(each, wave32))))
    written = (unit for each in results if not each.endswith(_NO_VALUES) for unit in _units(each, wave32))
    values |= {unit: (digest, place) for place, unit in enumerate(written)}
    return digest


def _units(operand, wave32):
    """The parts of an operand that can be written apart. A constant is one part, which nothing writes."""
    if operand in ("$vcc", "$exec"):
        return [f"{operand}_lo"] if wave32 else [f"{operand}_lo", f"{operand}_hi"]
    numbered = _NUMBERED.findall(operand)
    return [f"{name}_{each}" for name, half in numbered for each in ([half] if half else ["lo16", "hi16"])] or [operand]
