"""One function of a file: its hot loops, the best orders found for them, and the edits that write those."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from optsched.apply.assembly.blocks import BlockWriter, indent_of, respelled, split_labels
from optsched.apply.assembly.document import Document, Edits
from optsched.apply.assembly.optimise import Outcome
from optsched.apply.assembly.search.tables import RegisterCounts
from optsched.final.compiled_loop import CompiledLoop
from optsched.final.surroundings import Surroundings
from optsched.formats.assembly.syntax import Function, Statement
from optsched.machine import Machine
from optsched.program.assembly.flow import Block
from optsched.program.assembly.liveness import FILE, mask_of
from optsched.program.assembly.padding.edges import OUTSIDE, Edge, EdgePadder, Reordered


@dataclass(eq=False)
class Loop:
    """Or a block that is in none."""

    label: str
    compiled: CompiledLoop
    outcome: Outcome

    @property
    def line(self) -> int:
        return self.compiled.code.blocks[0].lines[0].line

    def distance(self, line: int) -> int:
        """From a line of the input to the nearest of its own."""
        blocks = self.compiled.code.blocks
        return min(max(each.lines[0].line - line, line - each.lines[-1].line, 0) for each in blocks)

    def refuse(self, reason: str, *, every_order: bool) -> None:
        """Give up its best order."""
        self.outcome = self.outcome._replace(wins=[] if every_order else self.outcome.wins[1:], reason=reason)


class Kernel:
    def __init__(self, function: Function, around: Surroundings, machine: Machine, loops: list[Loop]) -> None:
        self.function, self.loops = function, loops
        self.around, self._machine, self._blocks = around, machine, around.flow.blocks

    @property
    def changed(self) -> list[Loop]:
        return [each for each in self.loops if each.outcome.wins]

    def registers(self) -> RegisterCounts:
        """Those that it names, with the best order of each loop."""
        steps = (step for each in self.changed for step in each.outcome.wins[0].candidate.body.steps)
        # A packed instruction may name a pair of which only one register is ever written.
        mask = mask_of(each for step in steps for each in (*step.instruction.writes, *step.instruction.reads))
        written = self.loops[0].compiled.code.allocation
        vgprs, agprs = (mask & (1 << FILE) - 1).bit_length(), (mask >> FILE).bit_length()
        return RegisterCounts(max(written.vgprs, vgprs), max(written.agprs, agprs))

    def write(self, document: Document, edits: Edits) -> None:
        """The best order of each loop, with the padding of the edges into and out of it."""
        paths = [self._write_loop(each, document, edits) for each in self.changed]
        is_whole = self.function.whole or bool(self.function.facts)
        padder = EdgePadder(self.around.flow, self._machine, self.function.modes, paths, is_whole=is_whole)
        for edge in dict.fromkeys(each for path in paths for each in padder.side_edges(path)):
            if padding := padder.padding(edge):
                self._write_edge(edge, padding, document, edits, is_only_way_in=padder.is_only_way_in(edge))

    def _write_loop(self, loop: Loop, document: Document, edits: Edits) -> Reordered:
        code, candidate, padder = loop.compiled.code, loop.outcome.wins[0].candidate, loop.outcome.padder
        for number, block in enumerate(code.blocks):
            writer = BlockWriter(document, block, [line for each, line in candidate.lines if each == number])
            edits.instead |= {line: [] for line in range(writer.first, writer.last)}
            edits.instead[writer.last] = [*writer.lines([x for x in candidate.body.steps if x.block == number])]
        assert padder is not None
        way = [self.around.number_of(each) for each in code.blocks]
        return Reordered(way, loop.compiled.routes[0].body, candidate.body, padder)

    def _write_edge(
        self, edge: Edge, padding: Sequence[Statement], document: Document, edits: Edits, *, is_only_way_in: bool
    ) -> None:
        source, target = edge
        indent = indent_of(document[self._blocks[max(edge)].statements[0].line])
        lines = [indent + each.text for each in padding]
        if source == OUTSIDE:
            edits.before[self._label_line(self._blocks[target], document)] += lines
            return
        block = self._blocks[source]
        last = block.statements[-1]
        if target in (source + 1, OUTSIDE) and not block.ends_flow:
            edits.after[last.line][:0] = lines
        if target != block.jump and not (target == OUTSIDE and block.leaves):
            return
        if block.ends_flow or target == OUTSIDE:
            _replace_last(last.line, [*lines, None], document, edits)
        elif is_only_way_in and not split_labels(document[first := self._blocks[target].statements[0].line])[0]:
            edits.before[first] += lines
        elif (gap := self._gap_near(last.line)) is None:
            _replace_last(last.line, [*lines, None], document, edits)
        else:
            label = f".Loptsched_{last.line}_{len(document.lines)}"  # another run's labels have other numbers
            branch = respelled(split_labels(document[last.line])[1], f"{last.mnemonic} {label}")
            _replace_last(last.line, [branch], document, edits)
            edits.after[gap] += [f"{label}:", *lines, f"{indent}s_branch {last.operands}"]

    @cached_property
    def _gaps(self) -> list[int]:
        """The lines after which code can be put that only a branch leads to."""
        return [each.statements[-1].line for each in self._blocks if each.ends_flow]

    def _gap_near(self, line: int) -> int | None:
        """A later one if there is one, since the code before the first may have to keep its size."""
        return self._gaps[min(bisect_left(self._gaps, line), len(self._gaps) - 1)] if self._gaps else None

    def _label_line(self, block: Block, document: Document) -> int:
        first = block.statements[0].line
        labelled = (each for each in range(first, 0, -1) if f"{block.label}:" in split_labels(document[each])[0])
        return next(labelled, first) if block.label else first


def _replace_last(number: int, lines: Sequence[str | None], document: Document, edits: Edits) -> None:
    """Put these in place of the branch that ends a block. None stands for that branch."""
    labels, branch = split_labels(document[number])
    *others, branch = edits.instead.get(number, [labels, branch] if labels else [branch])
    edits.instead[number] = [*others, *(branch if each is None else each for each in lines)]
