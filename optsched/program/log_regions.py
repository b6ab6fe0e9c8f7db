"""Regions from a scheduler log: the instructions that it lists, with LLVM's own DAG and its order."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import structs

from optsched.core.errors import InputError
from optsched.core.llvm_view import Budget, Dependence
from optsched.core.region import Edge, Region
from optsched.formats.mir import MirFile, MirRegion, parse_mir
from optsched.formats.scheduler_log import LoggedFunction, LoggedRegion

_MEMORY = ("barrier", "memory")
_SIGNATURE = re.compile(r"%(?!ir|bb|stack|fixed|const)[0-9A-Za-z_]+|(?<!\S)[A-Z][A-Z0-9_]{2,}")
_MARGIN = 3  # that LLVM takes off the allocatable registers for the limits that it logs


def listed_mir(functions: Sequence[LoggedFunction], path: Path) -> MirFile:
    """The functions as they were before scheduling. Each instruction keeps its line in the log."""
    lines: list[str] = []
    for function in functions:
        header = ["---", f"name: {_quoted(function.name)}", "body: |"]
        lines += [""] * (function.line - 1 - len(lines) - len(header)) + header
        lines += [f"  {line}" for line in function.body] + ["..."]
    mir = parse_mir("\n".join(lines) + "\n", path)
    for parsed, logged in zip(mir.functions, functions, strict=True):
        parsed.info["occupancy"] = str(logged.occupancy)
        parsed.ir.attributes["amdgpu-flat-work-group-size"] = "1"  # unknown; the logged limits say what it left
    return mir


def _quoted(name: str) -> str:
    return "'{}'".format(name.replace("'", "''"))


class LogIndex:
    """Finds a region in a log by its opcodes and virtual registers, since min-reg logs no blocks."""

    def __init__(self, functions: Sequence[LoggedFunction]) -> None:
        self._strategies = {function.name: function.strategy for function in functions}
        self._logged = {function.name: bool(function.regions) for function in functions}
        self._regions: dict[tuple[object, ...], deque[LoggedRegion]] = defaultdict(deque)
        for function in functions:
            for logged in function.regions:
                self._regions[function.name, logged.block, _signature(logged.texts)].append(logged)
        self._found: dict[tuple[str, int], LoggedRegion | None] = {}

    def find(self, found: MirRegion) -> LoggedRegion | None:
        """Ask for a block's regions from the bottom up, as LLVM logs them: that tells look-alikes apart."""
        name, line = found.function.name, found.instructions[0].line
        if (name, line) not in self._found:
            signature = _signature(each.text for each in found.instructions)
            alike = self._regions[name, found.block.number, signature] or self._regions[name, None, signature]
            self._found[name, line] = alike.popleft() if alike else None
        return self._found[name, line]

    def amend(self, found: MirRegion) -> Region:
        """The region with all that the log adds to it."""
        region, logged, strategy = found.region, self.find(found), self._strategies[found.function.name]
        if not self._logged[found.function.name] and region.size > 2:
            raise InputError(f"the log is cut short before function {found.function.name} is scheduled")
        if logged is not None:
            region = region.replace(orders={f"llvm-{strategy}": tuple(logged.final_order)})
        if logged is None or logged.block is None:
            note = "The log holds no DAG for this region, so memory accesses are ordered without alias information."
            return region.replace(origin=structs.replace(region.origin, notes=(*region.origin.notes, note)))
        region = with_logged_dag(region, logged, mutated=strategy != "coexec")
        assert region.llvm and region.llvm.budget
        return region.replace(llvm=structs.replace(region.llvm, budget=_logged_budget(region.llvm.budget, logged)))


def with_logged_dag(region: Region, logged: LoggedRegion, *, mutated: bool) -> Region:
    """The region with LLVM's edges. Where the strategy has mutated their latencies, ours are kept."""
    assert region.llvm
    own = {edge[:3]: edge for edge in region.llvm.edges} if mutated else {}
    # Artificial edges of no latency come from mutations. Of those, only a `sched_barrier`'s bind, and we have them.
    theirs = [own.get(edge[:3], edge) for edge in logged.edges if edge.kind != "artificial" or edge.latency]
    ours = [edge for edge in region.llvm.edges if edge.kind == "artificial" and not edge.latency]
    believed = [edge for edge in theirs + ours if edge.before < edge.after]
    within = [edge for edge in believed if edge.after < region.size]
    above = _ancestors(within, region.size)
    guessed = _ancestors((edge for edge in region.llvm.edges if edge.after < region.size), region.size)
    # An edge that our own view of LLVM lacks is there on purpose, for a counted wait.
    edges = {edge[:2]: edge for edge in region.edges if (above[edge.after] | ~guessed[edge.after]) >> edge.before & 1}
    for before, after, kind, latency in within:
        edges.setdefault((before, after), Edge(before, after, "order", min(latency, 1) if kind in _MEMORY else 0))
    return region.replace(edges=tuple(sorted(edges.values())), llvm=structs.replace(region.llvm, edges=tuple(believed)))


def _logged_budget(budget: Budget, logged: LoggedRegion) -> Budget:
    if len(logged.limits) != 4:
        return budget
    vgprs, sgprs = logged.limits[1] + _MARGIN, logged.limits[3] + _MARGIN
    return structs.replace(budget, vgprs=vgprs, agprs=min(vgprs, budget.agprs), sgprs=sgprs)


def _signature(texts: Iterable[str]) -> tuple[str, ...]:
    """Registers are numbered as they appear, since LLVM renumbers those of a MIR file that it reads."""
    numbers: dict[str, str] = {}
    words = (word for text in texts for word in _SIGNATURE.findall(re.split(r" :: |\{|, debug-| ; ", text)[0]))
    return tuple(numbers.setdefault(word, str(len(numbers))) if word[0] == "%" else word for word in words)


def _ancestors(edges: Iterable[Dependence], size: int) -> list[int]:
    """As bits."""
    found = [0] * size
    for edge in sorted(edges):
        found[edge.after] |= found[edge.before] | 1 << edge.before
    return found
