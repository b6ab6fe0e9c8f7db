"""Chooses the ways round a loop that are timed."""

import re
from collections import Counter
from collections.abc import Container, Mapping
from typing import NamedTuple

from optsched.program.assembly.flow import Block
from optsched.program.loops import Loop

MAX_WAYS = 8  # that a trace's iterations are shared among

_MATRIX = re.compile(r"v_s?(mfma|wmma)")
_MOVES_DATA = re.compile(r"ds_(?!b?permute|swizzle)|t?buffer_|global_|flat_|tensor_|s_barrier")
_WRITES_RESULTS = re.compile(r"(t?buffer|global|flat|tensor)_(store|atomic)")


class PathChoice(NamedTuple):
    """Blocks, by name, that the timed path is to pass or to avoid."""

    through: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()


class _Merit(NamedTuple):
    """Of a path. The earlier fields matter more."""

    wanted: int = 0  # by the user or by the trace
    live_lanes: int = 0  # less one for each branch that needs every lane to be off
    matrix: int = 0
    no_results: int = 0  # less one for each global store, in a loop of matrix work
    data: int = 0  # accesses and barriers
    brevity: int = 0

    def plus(self, other: "_Merit") -> "_Merit":
        return _Merit._make(mine + theirs for mine, theirs in zip(self, other, strict=True))


def is_matrix(mnemonic: str) -> bool:
    return _MATRIX.match(mnemonic) is not None


def moves_data(mnemonic: str) -> bool:
    """An access or a barrier."""
    return _MOVES_DATA.match(mnemonic) is not None


def matrix_count(block: Block) -> int:
    return sum(1 for each in block.statements if is_matrix(each.mnemonic))


def ways_round(blocks: list[Block], loop: Loop, choice: PathChoice) -> list[tuple[list[int], float]]:
    """Ways round a loop, each with its share of the iterations, commonest first.

    A trace says which ran. Without one, the usual way is taken to do all the matrix work and move all the data, and
    to skip a block of arithmetic alone where it can: such a block masks the last tile, or rescales now and then. A loop
    of matrix work also skips global stores where it can: they write a finished tile, as a persistent GEMM's do.
    """
    merits = {each: _merit(blocks[each]) for each in loop.blocks}
    if any(each.matrix for each in merits.values()):
        merits = {each: merit._replace(no_results=-_store_count(blocks[each])) for each, merit in merits.items()}
    chosen = {each: (blocks[each].name in choice.through) - (blocks[each].name in choice.skip) for each in loop.blocks}
    left = {each: blocks[each].hits for each in loop.blocks}
    if any(chosen.values()) or not left[loop.blocks[0]]:
        # The user's choice comes first, and then what a trace saw in most iterations.
        rare = {each for each in left if 2 * left[each] < left[loop.blocks[0]]}
        wanted = {each: len(left) * chosen[each] - (each in rare) for each in loop.blocks}
        return [(_best_way(blocks, loop, _with_wanted(merits, wanted)), 1.0)]
    counts: Counter[tuple[int, ...]] = Counter()
    for _ in range(MAX_WAYS):
        if left[loop.blocks[0]] > 0:
            # Of the blocks with runs left it takes the most, so that the counts come out.
            wanted = {each: 1 if left[each] > 0 else -len(left) * len(blocks[each].statements) for each in left}
            way = _best_way(blocks, loop, _with_wanted(merits, wanted))
            count = min(left[each] for each in way if left[each] > 0)
            left |= {each: left[each] - count for each in way}
            counts[tuple(way)] += count
    return [(list(way), count / counts.total()) for way, count in counts.most_common()]


def way_through(blocks: list[Block], reachable: list[int]) -> list[int]:
    """The usual way from a kernel's start to its end, once through any loop. `reachable` is in reverse post-order."""
    ends = [each for each in reachable if not blocks[each].successors]
    merits = _with_wanted({each: _merit(blocks[each]) for each in reachable}, {x: x in ends for x in reachable})
    return _best_way(blocks, Loop(reachable, reachable, 0, []), merits)


def _merit(block: Block) -> _Merit:
    data = sum(1 for each in block.statements if moves_data(each.mnemonic) and not each.is_spill)
    return _Merit(matrix=matrix_count(block), data=data, brevity=-len(block.statements))


def _store_count(block: Block) -> int:
    return sum(1 for each in block.statements if _WRITES_RESULTS.match(each.mnemonic) and not each.is_spill)


def _with_wanted(merits: Mapping[int, _Merit], wanted: Mapping[int, int]) -> dict[int, _Merit]:
    return {block: merit._replace(wanted=wanted[block]) for block, merit in merits.items()}


def _best_way(blocks: list[Block], loop: Loop, merits: Mapping[int, _Merit]) -> list[int]:
    header = loop.blocks[0]
    place = {block: index for index, block in enumerate(loop.blocks)}
    best: dict[int, tuple[_Merit, int]] = {header: (_Merit(), header)}
    for block in filter(best.__contains__, loop.blocks):
        for successor in blocks[block].successors:
            if place.get(successor, 0) > place[block]:
                step = merits[successor]._replace(live_lanes=-_needs_no_lanes(blocks[block], successor, place))
                offer = (best[block][0].plus(step), block)
                best[successor] = max(best.get(successor, offer), offer)
    way = [max((each for each in loop.latches if each in best), key=lambda each: best[each][0])]
    while way[-1] != header:
        way.append(best[way[-1]][1])
    return way[::-1]


def _needs_no_lanes(block: Block, successor: int, inside: Container[int]) -> bool:
    """A branch on EXEC passes over what no lane needs, and some lane usually does."""
    taken, mnemonic = successor == block.jump, block.statements[-1].mnemonic
    has_choice = sum(each in inside for each in block.successors) > 1
    return has_choice and mnemonic == ("s_cbranch_execz" if taken else "s_cbranch_execnz")
