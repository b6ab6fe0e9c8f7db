"""A function's blocks, its loops, and the paths that an iteration takes."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Container
from itertools import pairwise
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.formats.assembly.syntax import Function, Statement

MAX_LOOP_DEPTH = 64
MAX_PATHS = 8  # that a trace's iterations are shared among

_JUMPS = ("s_branch", "s_cbranch", "s_setpc", "s_set_pc", "s_add_pc", "s_endpgm", "s_code_end", "s_rfe")
_NUMBER = re.compile(r"-?(0x[0-9a-f]{1,8}|[1-9][0-9]{0,8}|0)", re.IGNORECASE)
_FAR_LABEL = re.compile(r"([\w.$]+)-\.Lpost_")


class Block(NamedTuple):
    label: str
    statements: list[Statement]
    successors: list[int]
    jump: int | None  # the successor that its last instruction branches to


class Loop(NamedTuple):
    blocks: list[int]  # the header first, and every forward edge pointing forward
    depth: int
    inner: list[int]  # the blocks that are in loops inside it


class Flow:
    def __init__(self, function: Function, path: str) -> None:
        self._function, self._path = function, path
        self._addresses = {each.address: index for index, each in enumerate(function.statements)}
        self.blocks = self._split()
        self.reachable, self._back_edges = self._search()
        for block in (self.blocks[each] for each in self.reachable):
            falls_off = block is self.blocks[-1] and not _ends_flow(block.statements[-1])
            if falls_off and function.whole:
                cause = f"the file is cut short: {function.name} does not end"
                raise InputError(cause, path, block.statements[-1].line)

    def loops(self) -> list[Loop]:
        place = {block: index for index, block in enumerate(self.reachable)}
        before: dict[int, list[int]] = {block: [] for block in self.reachable}
        for block in self.reachable:
            for successor in self.blocks[block].successors:
                before[successor].append(block)
        depth = dict.fromkeys(self.reachable, 0)
        bodies = []
        for header in sorted(self._back_edges, key=place.__getitem__):
            body, pending = {header}, list(self._back_edges[header])
            while pending:
                if (block := pending.pop()) not in body and place[block] > place[header]:
                    body.add(block)
                    pending += before[block]
            for block in body:
                depth[block] += 1
            if depth[header] > MAX_LOOP_DEPTH:
                line = self.blocks[header].statements[0].line
                raise InputError(f"loops are nested over the limit of {MAX_LOOP_DEPTH} deep", self._path, line)
            bodies.append((sorted(body, key=place.__getitem__), depth[header]))
        return [Loop(body, own, [each for each in body if depth[each] > own]) for body, own in bodies]

    def paths(self, loop: Loop, worth: Callable[[Block], int]) -> list[tuple[list[int], float]]:
        """Ways round a loop, each with its share of the iterations, commonest first.

        Without a trace it is the one way of most worth.
        """
        left = {each: _hits(self.blocks[each]) for each in loop.blocks}
        worths = {each: worth(self.blocks[each]) for each in loop.blocks}
        if not left[loop.blocks[0]]:
            return [(self._best_path(loop, worths, ()), 1.0)]
        counts: Counter[tuple[int, ...]] = Counter()
        for _ in range(MAX_PATHS):
            if left[loop.blocks[0]] > 0:
                path = self._best_path(loop, worths, {each for each in left if left[each] <= 0})
                count = min(left[each] for each in path if left[each] > 0)
                left |= {each: left[each] - count for each in path}
                counts[tuple(path)] += count
        return [(list(path), count / counts.total()) for path, count in counts.most_common()]

    def _best_path(self, loop: Loop, worths: dict[int, int], avoided: Container[int]) -> list[int]:
        header = loop.blocks[0]
        place = {block: index for index, block in enumerate(loop.blocks)}
        best: dict[int, tuple[tuple[int, int], int]] = {header: ((0, 0), header)}
        for block in filter(best.__contains__, loop.blocks):
            (penalty, worth), _ = best[block]
            for successor in self.blocks[block].successors:
                if place.get(successor, 0) > place[block]:
                    size = len(self.blocks[successor].statements) if successor in avoided else 0
                    offer = ((penalty - size, worth + worths[successor]), block)
                    best[successor] = max(best.get(successor, offer), offer)
        path = [max((each for each in self._back_edges[header] if each in best), key=lambda each: best[each][0])]
        while path[-1] != header:
            path.append(best[path[-1]][1])
        return path[::-1]

    def _split(self) -> list[Block]:
        statements = self._function.statements
        jumps = {
            index: self._target(index) for index, each in enumerate(statements) if each.mnemonic.startswith(_JUMPS)
        }
        starts = sorted({0, len(statements), *(index + 1 for index in jumps), *(each or 0 for each in jumps.values())})
        number = {start: index for index, start in enumerate(starts[:-1])}
        names = {place: name for name, places in reversed(self._function.labels.items()) for place in places}
        named = {target: statements[index].operands for index, target in jumps.items()}
        blocks = []
        for start, end in pairwise(starts):
            target = jumps.get(end - 1)
            jump = None if target is None else number.get(target)
            following = None if _ends_flow(statements[end - 1]) else number.get(end)
            label = named[start] if named.get(start) in self._function.labels else names.get(start, "")
            successors = list(dict.fromkeys(each for each in (following, jump) if each is not None))
            blocks.append(Block(label, statements[start:end], successors, jump))
        return blocks

    def _target(self, index: int) -> int | None:
        """The statement that a jump leads to, or None if it leaves what the file holds."""
        function, statement = self._function, self._function.statements[index]
        name = statement.operands.partition(" ")[0]
        if "branch" not in statement.mnemonic:
            near = " ".join(each.operands for each in function.statements[max(0, index - 3) : index + 1])
            far = _FAR_LABEL.search(near) if "pc_" in statement.mnemonic else None
            return function.labels.get(far[1], [None])[0] if far else None
        found = None
        if name in function.labels and not name.isdigit():
            found = function.labels[name][0]
        elif name[:-1].isdigit() and name[-1] in "bf" and (places := function.labels.get(name[:-1])):
            nearest = bisect_right(places, index) - (name[-1] == "b")
            found = places[nearest] if 0 <= nearest < len(places) else None
        elif _NUMBER.fullmatch(name):
            if statement.address is None:
                raise InputError(
                    "a branch by offset needs the addresses of `llvm-objdump -d`", self._path, statement.line
                )
            found = self._addresses.get(statement.address + 4 + 4 * ((int(name, 0) + 0x8000) % 0x10000 - 0x8000))
        if function.whole and found in (None, len(function.statements)):
            cause = f"the file is cut short, or lacks the place that `{statement.text}` leads to"
            raise InputError(cause, self._path, statement.line)
        return found

    def _search(self) -> tuple[list[int], dict[int, list[int]]]:
        """The reachable blocks in reverse post-order, and the sources of the back edges into each header."""
        finished: list[int] = []
        back_edges: dict[int, list[int]] = {}
        # A pasted block may be entered anywhere.
        seen: set[int] = set()
        for root in [0] if self._function.whole else range(len(self.blocks)):
            stack = {} if root in seen else {root: iter(self.blocks[root].successors)}
            seen.add(root)
            while stack:
                block = next(reversed(stack))
                successor = next(stack[block], None)
                if successor is None:
                    finished.append(stack.popitem()[0])
                elif successor in stack:
                    back_edges.setdefault(successor, []).append(block)
                elif successor not in seen:
                    seen.add(successor)
                    stack[successor] = iter(self.blocks[successor].successors)
        return finished[::-1], back_edges


def _ends_flow(statement: Statement) -> bool:
    return statement.mnemonic.startswith(_JUMPS) and not statement.mnemonic.startswith("s_cbranch")


def _hits(block: Block) -> int:
    return max(each.counts.hits if each.counts else 0 for each in block.statements)
