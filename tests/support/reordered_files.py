"""Whole files with one loop in a random legal order, padded by our padder. The checker must find no fault in them."""

import random

from msgspec import structs
from support.padding_oracle import BRANCH, Oracle, random_orders

from optsched.formats.assembly import parse_assembly
from optsched.machine import load_machine
from optsched.program.assembly.flow import Flow
from optsched.program.assembly.hot import hot_parts
from optsched.program.assembly.padding import Padder
from optsched.program.assembly.padding.edges import EdgePadder, Reordered


class HotLoop:
    """The hottest loop of a file's first function, or its largest block."""

    def __init__(self, text, target):
        self.text, self.machine = text, load_machine(target)
        self.function = function = parse_assembly(text, "k.s").functions[0]
        self.flow = Flow(function, "k.s")
        self.blocks = self.flow.blocks
        self.body = hot_parts(function, self.machine, "k.s")[0].body
        self.padder = Padder(self.body, self.machine)
        self.way = list(dict.fromkeys(step.block for step in self.body.steps))

    def reordered(self, count, seed):
        return (self.written(order) for order in random_orders(self.body, self.machine, count, seed))

    def written(self, order, replaced=None):
        """Edges into and out of the path get their padding in place, or in a new block at the function's end."""
        padded, lines = self.padder.pad(order, replaced or {}), self.text.split("\n")
        on_edges = self._on_edges(padded)
        code = {number: [each.text for each in block.statements] for number, block in enumerate(self.blocks)}
        code |= {number: [each.statement.text for each in padded.steps if each.block == number] for number in self.way}
        added = []
        for number, block in enumerate(self.blocks):
            falls = number + 1 in block.successors and not block.statements[-1].mnemonic.startswith("s_branch")
            if block.jump is not None and (padding := on_edges.get((number, block.jump))):
                branch, label = code[number].pop().split()
                code[number].append(f"{branch} .Lpad{number}")
                added += [f".Lpad{number}:", *padding, f"s_branch {label}"]
            if falls:
                code[number] += on_edges.get((number, number + 1), [])
        code[len(self.blocks) - 1] += added
        for number, block in enumerate(self.blocks):
            if code[number] != [each.text for each in block.statements]:
                for each in block.statements:
                    lines[each.line - 1] = None
                lines[block.statements[-1].line - 1] = "\n".join(f"\t{each}" for each in code[number])
        return "\n".join(each for each in lines if each is not None)

    def _on_edges(self, padded):
        written, padded = (
            structs.replace(body, steps=[each._replace(block=self.way.index(each.block)) for each in body.steps])
            for body in (self.body, padded)
        )
        path = Reordered(self.way, written, padded, Padder(written, self.machine))
        edges = EdgePadder(self.flow, self.machine, self.function.modes, [path], is_whole=self.function.whole)
        return {edge: [each.text for each in edges.padding(edge)] for edge in edges.side_edges(path)}


def as_file(lines):
    """A kernel round the lines of a random loop. Its last branch leads back, and the others lead out."""
    loop = [line.replace(BRANCH, "s_cbranch_scc1 .Lout") for line in lines[:-1]]
    return "\n".join(["s_mov_b32 s9, 0", ".Lloop:", *loop, "s_cbranch_scc1 .Lloop", ".Lout:", "s_endpgm", ""])


def repadded(lines, target, seed):
    """A random loop with the padding that it needs, and a few waits more, as for the sake of memory."""
    machine, rng = load_machine(target), random.Random(seed)
    body = Oracle(None, machine).body(lines)
    padded = [step.statement.text for step in Padder(body, machine).pad(range(len(body.kept))).steps]
    waits = (
        ["s_wait_loadcnt {}", "s_wait_dscnt {}"]
        if target == "gfx1250"
        else ["s_waitcnt vmcnt({})", "s_waitcnt lgkmcnt({})"]
    )
    for _ in range(rng.randrange(4)):
        padded.insert(rng.randrange(len(padded)), rng.choice(waits).format(rng.choice([0, 0, 1, 2])))
    return padded
