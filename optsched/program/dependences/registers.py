"""Data, anti and output dependences through registers."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from optsched.isa import Instruction, Operand
from optsched.isa.instruction import HIGH_HALF, LOW_HALF
from optsched.program.dependences.link import Link

# A counter's instructions each read it and write it `dead`, which links all pairs. Far ones are implied by near ones.
MAX_DEAD_WRITES_FOR_CHAINS = 40

_Use = tuple[int, Operand, int]  # an instruction, its operand, and the lanes of that which nothing has covered yet
_Physical = tuple[tuple[str, ...], int]  # a physical operand's units and lanes


class RegisterLinker:
    """Holds the reads and writes below the current instruction that nothing has covered yet."""

    def __init__(self, instructions: Sequence[Instruction], read_after: Iterable[Operand]) -> None:
        read_after = list(read_after)
        self._pieces = _pieces(instructions, read_after)
        self._reads: dict[Hashable, list[_Use]] = {}  # by virtual register, or by piece of a physical one
        self._writes: dict[Hashable, list[_Use]] = {}
        for operand in read_after:
            for key in self._keys(operand):
                self._reads.setdefault(key, []).append((len(instructions), operand, operand.lanes))

    def links_from(self, index: int, instruction: Instruction) -> list[Link]:
        """The links that leave an instruction. Call it for each, from the last to the first."""
        links: list[Link] = []
        for operand in instruction.writes:
            (self._write_virtual if operand.is_virtual else self._write_physical)(index, operand, links)
        for operand in instruction.reads:
            use, overwriting = (index, operand, operand.lanes), []
            for key in self._keys(operand):
                if writes := self._writes.get(key):
                    overwriting += writes
                    if len(writes) > MAX_DEAD_WRITES_FOR_CHAINS and writes[-1][0] == index and not operand.is_virtual:
                        self._writes[key] = [writes[-1]]  # it goes before all later writers, so it can stand for them
                self._reads.setdefault(key, []).append(use)
            for after, later, written in dict.fromkeys(overwriting):
                if after != index and written & operand.lanes:
                    links.append(Link(index, after, "anti", operand, later))
        return links

    def _keys(self, operand: Operand) -> Sequence[Hashable]:
        return operand.units if operand.is_virtual else self._pieces[operand.units, operand.lanes]

    def _write_virtual(self, index: int, operand: Operand, links: list[Link]) -> None:
        name, lanes, replaced = operand.register, operand.lanes, operand.replaced
        if reads := self._reads.get(name):
            links += [Link(index, after, "data", operand, later) for after, later, read in reads if read & lanes]
            self._reads[name] = [(after, later, read & ~replaced) for after, later, read in reads if read & ~replaced]
        writes, remainders, uncovered = self._writes.setdefault(name, []), [], lanes
        for place, (after, later, written) in enumerate(writes):
            uncovered &= ~written
            if written & lanes and after != index:
                links.append(Link(index, after, "output", operand, later))
                writes[place] = (index, operand, written & lanes)
                if written & ~lanes:
                    remainders.append((after, later, written & ~lanes))
        writes += remainders
        if uncovered:
            writes.append((index, operand, uncovered))

    def _write_physical(self, index: int, operand: Operand, links: list[Link]) -> None:
        """Two dead writes, such as the `scc` of two additions, need no order."""
        use, overwriting, reading = (index, operand, operand.lanes), [], []
        for piece in self._keys(operand):
            writes = self._writes.setdefault(piece, [])
            # Only the first entry can be a live write, which cleared the rest.
            overwriting += writes[:1] if operand.dead else writes
            reading += self._reads.pop(piece, [])
            if not operand.dead:
                writes.clear()
            writes.append(use)
        for after, later, _ in dict.fromkeys(overwriting):
            if after != index and not (operand.dead and later.dead):
                links.append(Link(index, after, "output", operand, later))
        links += [Link(index, after, "physical", operand, later) for after, later, _ in dict.fromkeys(reading)]


def _pieces(instructions: Sequence[Instruction], read_after: Sequence[Operand]) -> dict[_Physical, list[int]]:
    """Cuts physical registers into the largest pieces that no operand divides, and leaves out those never written."""
    distinct = dict.fromkeys(instructions)
    written = {(each.units, each.lanes): None for one in distinct for each in one.writes if not each.is_virtual}
    read = (each for one in distinct for each in one.reads)
    named = written | {(each.units, each.lanes): None for each in (*read, *read_after) if not each.is_virtual}
    users: dict[tuple[str, int], list[int]] = defaultdict(list)
    for number, (units, lanes) in enumerate(named):
        for half in (LOW_HALF, HIGH_HALF):
            for unit in units if lanes & half else ():
                users[unit, half].append(number)
    found: list[list[int]] = [[] for _ in named]
    for piece, numbers in enumerate(dict.fromkeys(map(tuple, users.values()))):
        for number in numbers if numbers[0] < len(written) else ():
            found[number].append(piece)
    return dict(zip(named, found, strict=True))
