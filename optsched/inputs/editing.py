"""Goes back to the IR or MIR that a region was read from, to see what a change to its hints would do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

from msgspec import structs

from optsched.core.code import Build
from optsched.core.errors import InputError, OptschedError
from optsched.core.llvm_view import REQUESTS, Group
from optsched.core.region import Region
from optsched.corpus.selection import names_corpus
from optsched.formats.files import read_text
from optsched.formats.mir import parse_mir
from optsched.formats.mir.syntax import MirFile, MirInstruction, MirRegion
from optsched.inputs.builds import BuildReader
from optsched.inputs.compiled import machine_for
from optsched.inputs.limits import under_limit
from optsched.inputs.options import LoadOptions
from optsched.inputs.toolchain import Toolchain
from optsched.llvm import hinting
from optsched.llvm.columns import STOCK
from optsched.llvm.compiler import Compiler, first_that_works
from optsched.llvm.finishing import Finished, finish_ir, finish_mir
from optsched.llvm.ir import TO_MIR, CompiledIr, compile_ir, is_from_triton, suited
from optsched.llvm.mir_runs import readable
from optsched.llvm.unsinking import with_loads_unsunk
from optsched.program.mir import mir_regions
from optsched.program.mir.hints import hint_kind
from optsched.program.mir.node import function_nodes

_MARK = 0  # as a group's mask, it matches no instruction
_LEAST_MARKED = 3  # lines of IR; a mark in a block that is all but empty would keep LLVM from removing the block
_HOLDS_ALL = 4096  # as a `sched_barrier`'s mask, it lets nothing pass, as 0 does, but does not end the region


class KernelText:
    """A region with its kernel's text."""

    def __init__(self, region: Region, options: LoadOptions, mir: MirFile, made: CompiledIr | None) -> None:
        self.region, self._options, self._mir, self._made = region, replace(options, target=region.target), mir, made
        self._located = _locate(mir, region)

    @classmethod
    def of(cls, region: Region, options: LoadOptions) -> "KernelText":
        """Raises InputError unless the region came from MIR or IR that still holds it."""
        if region.llvm is None or region.code is not None:
            raise InputError("it was not read from MIR or LLVM IR")
        path = Path(region.origin.file)
        if TO_MIR in region.origin.flags or names_corpus(path):
            made = compile_ir(path, Toolchain(options).compilers, region.target)
            return cls(region, options, parse_mir(made.mir, path), made)
        if not path.is_file():
            raise InputError("the MIR that it was read from is not at hand")
        return cls(region, options, parse_mir(read_text(path), path), None)

    @classmethod
    def if_at_hand(cls, region: Region, options: LoadOptions) -> "KernelText | None":
        with suppress(OptschedError):
            return cls.of(region, options)
        return None

    @property
    def is_from_triton(self) -> bool:
        return is_from_triton("\n".join(self._mir.lines))

    @cached_property
    def kinds(self) -> list[int]:
        """For each instruction, the bits of a group's mask that it matches."""
        alone = structs.replace(self._located.block, instructions=self._located.instructions)
        function = structs.replace(self._located.function, blocks=[alone])
        nodes = function_nodes(function, machine_for(self.region, self._options), self._mir.path)
        return [int(hint_kind(node.instruction)) for node in nodes[alone.number]]

    @property
    def has_hints(self) -> bool:
        return any(each.op in REQUESTS for each in self.region.instructions)

    def once_hinted(self) -> tuple["KernelText", int]:
        """The kernel as clang makes it once the region has a hint, and how many loads then stay in another place.

        Raises InputError if groups cannot be written at the region's end.
        """
        if self._made is None:
            return self, 0
        text, moved = with_loads_unsunk(self._made.ir.text, self._stretch_of_ir.stop)
        if not moved:
            return self, 0
        ir = self._made.ir._replace(source=text)
        made = self._made._replace(ir=ir, mir=ir.compile(self._made.compiler, [TO_MIR]))
        mir, wanted = parse_mir(made.mir, Path(self._mir.path)), _opcodes(self._located.instructions)
        nearest = min(self._regions_of(mir), key=lambda each: _unlikeness(each.instructions, wanted))
        return KernelText(self._limited(nearest.region), self._options, mir, made), moved

    def compile(self, groups: Sequence[Group] | None) -> Finished:
        """With these groups at the region's end, in place of its own and its `iglp_opt`; with None, as it stands."""
        if self._made:
            ir = self._made.ir
            if groups is not None:
                ir = ir._replace(source=hinting.with_groups(ir.text, {self._stretch_of_ir: groups}))
            return finish_ir(ir, STOCK, self._made.compiler)
        lines = list(self._mir.lines)
        if groups is not None:
            own = self._located.instructions
            for each in own:
                lines[each.line - 1] = "" if each.opcode in REQUESTS else lines[each.line - 1]
            end = own[-1].last_line
            lines[end:end] = [f"    SCHED_GROUP_BARRIER {mask}, {size}, {id}" for mask, size, id in groups]
        return finish_mir(readable(lines), self.region.target, STOCK, self._mir_compiler)

    def build(self, finished: Finished) -> Build:
        """With the loop that holds the region."""
        reader = BuildReader(self._mir, [self._located], self._options)
        return reader.read(finished.assembly, str(finished.compiler)).builds[0]

    def across_sched_barriers(self) -> Region | None:
        """The region joined with those that a `sched_barrier(0)` parts it from, with those barriers as instructions.

        None if there are none. It keeps the vector limit.
        """
        lines = list(self._mir.lines)
        for each in self._located.block.instructions:
            if each.opcode == "SCHED_BARRIER" and each.is_boundary:
                lines[each.line - 1] = lines[each.line - 1].replace("SCHED_BARRIER 0", f"SCHED_BARRIER {_HOLDS_ALL}", 1)
        if lines == self._mir.lines:
            return None
        every = self._regions_of(parse_mir("\n".join(lines), Path(self._mir.path)))
        first = self._located.instructions[0].line
        joined = next(each.region for each in every if any(own.line == first for own in each.instructions))
        if joined.size == self.region.size:
            return None
        written = {each.line: each.text for each in self._located.block.instructions}
        joined = joined.replace(
            instructions=tuple(structs.replace(x, text=written[x.line]) for x in joined.instructions)
        )
        return self._limited(joined)

    def _regions_of(self, edited: MirFile) -> list[MirRegion]:
        """All those of the region's function, with no limits."""
        functions = [each for each in edited.functions if each.name == self._located.function.name]
        machine = machine_for(self.region, self._options)
        mir = structs.replace(edited, functions=functions)
        return mir_regions(mir, lambda _: machine, target=self.region.target, all_regions=True)

    def _limited(self, other: Region) -> Region:
        limit = self.region.limits.get("vector")
        return other if limit is None else under_limit(other, limit, machine_for(other, self._options).registers)

    @cached_property
    def _mir_compiler(self) -> Compiler:
        if self._located.function.pasted:
            raise InputError("a pasted block cannot be compiled")
        text = readable(self._mir.lines)
        compilers = suited(Toolchain(self._options).compilers, text)
        return first_that_works(compilers, lambda each: finish_mir(text, self.region.target, STOCK, each))[0]

    @cached_property
    def _stretch_of_ir(self) -> range:
        """Blocks change their names on the way to MIR. So each stretch is given a mark, which is looked for there."""
        assert self._made
        ir = self._made.ir
        if not ir.text:
            raise InputError("bitcode cannot be edited; give the IR as text")
        stretches = [each for each in hinting.stretches(ir.text) if len(each) >= _LEAST_MARKED]
        marks = {stretch: [Group(_MARK, 1, number)] for number, stretch in enumerate(stretches)}
        marked = ir._replace(source=hinting.with_groups(ir.text, marks)).compile(self._made.compiler, [TO_MIR])
        wanted = _opcodes(self._located.instructions)
        found = [
            (_unlikeness(run, wanted), int(each.operands[2].text))
            for run in _runs(parse_mir(marked, Path(self._mir.path)), self._located.function.name)
            for each in run
            if each.opcode == "SCHED_GROUP_BARRIER" and each.first_immediate == _MARK
        ]
        # Where several stretches became one region, the last of them ends it.
        difference, number = min(found, key=lambda each: (each[0], -each[1]), default=(wanted.total(), 0))
        if 2 * difference > wanted.total():
            raise InputError("no place in the IR is the end of this region")
        return stretches[number]


def _locate(mir: MirFile, region: Region) -> MirRegion:
    lines = [each.line for each in region.instructions]
    for function in mir.functions:
        for block in function.blocks:
            own = [each for each in block.instructions if lines[0] <= each.line <= lines[-1] and not each.is_debug]
            if [each.text for each in own] == [each.text for each in region.instructions]:
                return MirRegion(region, function, block, own)
    raise InputError("it is no longer in the file that it was read from")


def _runs(mir: MirFile, function: str) -> Iterator[list[MirInstruction]]:
    for block in (block for each in mir.functions if each.name == function for block in each.blocks):
        yield from (list(run) for boundary, run in groupby(block.instructions, lambda x: x.is_boundary) if not boundary)


def _opcodes(instructions: Sequence[MirInstruction]) -> Counter[str]:
    return Counter(each.opcode for each in instructions if not each.is_debug and each.opcode not in REQUESTS)


def _unlikeness(instructions: Sequence[MirInstruction], wanted: Counter[str]) -> int:
    found = _opcodes(instructions)
    return ((wanted - found) + (found - wanted)).total()
