"""Parses what `-debug-only=machine-scheduler` prints: each function, and each region's DAG and order."""

import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from msgspec import Struct

from optsched.core.errors import InputError
from optsched.core.llvm_view import Dependence, DependenceKind
from optsched.formats.files import opened

MAX_LOG_CHARACTERS = 2**31
MAX_LINE_CHARACTERS = 2**22

_PREAMBLE = 2**16  # characters
_UNREADABLE = (OSError, EOFError, zlib.error, UnicodeDecodeError)
_START = "Before MISched:"
_FUNCTION = re.compile(r"# Machine code for function (.*): ")
_BLOCK = re.compile(r".*:%bb\.(\d+)")
_SIZE = re.compile(r"(?:    To: End)? RegionInstrs: (\d+)")
_NODE = re.compile(r"(?:Selected )?SU\((\d+)\): +(.*)")
_EDGE = re.compile(r"    (?:SU\((\d+)\)|ExitSU): (\w+) +Latency=(\d+) ?(Reg=\$|\w*)")
_FILES = re.compile(r"VGPRs: (\d+) AGPRs: (\d+), SGPRs: (\d+)")
_KINDS: dict[str, DependenceKind] = {"Data": "data", "Anti": "anti", "Out": "output"}
_ORDER_KINDS: dict[str, DependenceKind] = {"Barrier": "barrier", "Memory": "memory", "Artificial": "artificial"}
_STAGES = {"Max Occupancy": "default", "Max ILP": "max-ilp", "Max memory clause": "max-memory-clause"}


class LoggedRegion(Struct):
    """One run of the scheduler on one region."""

    line: int
    block: int | None = None  # min-reg logs neither the block nor the DAG
    number: int | None = None  # among the function's regions
    texts: list[str] = []  # in source order
    latencies: list[int] = []
    edges: list[Dependence] = []  # after the strategy's mutations, without its weak edges
    order: list[int] = []  # as picked in the first stage
    final_order: list[int] = []  # after every stage that only reorders
    limits: tuple[int, ...] = ()  # critical and excess VGPRs, critical and excess SGPRs
    peak: tuple[int, ...] = ()  # VGPRs, AGPRs and SGPRs in source order


class LoggedFunction(Struct):
    name: str
    line: int  # that of `body[0]`
    body: list[str] = []  # its blocks before scheduling
    strategy: str = ""  # `default`, `coexec`, `min-reg`, `max-ilp` or `max-memory-clause`
    occupancy: int = 0  # before scheduling, where it is logged
    regions: list[LoggedRegion] = []


def starts_log(text: str) -> bool:
    """Whether the text starts as a scheduler log does, after any warnings."""
    return re.search(rf"^{_START} *$", text[:_PREAMBLE], re.MULTILINE) is not None


def is_log(path: Path) -> bool:
    try:
        with _opened(path) as file:
            return starts_log(file.read(_PREAMBLE))
    except _UNREADABLE:
        return path.name.lower().endswith(".log.gz")  # reading it gives the reason


def read_log(path: Path) -> list[LoggedFunction]:
    """The functions of a log, which may be gzipped."""
    lines = enumerate(_lines(path), 1)
    functions: list[LoggedFunction] = []
    reader: _FunctionReader | None = None
    number = 0
    try:
        for number, line in lines:
            if line == _START:
                if reader:
                    reader.finish()
                reader = _FunctionReader(_function(lines))
                functions.append(reader.function)
            elif reader:
                reader.take(number, line)
        if reader is None:
            raise ValueError(f"not a scheduler log: it has no line `{_START}`")
        reader.finish()
    except ValueError as error:
        raise InputError(str(error), path, number or None) from None
    return functions


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    with opened(path) as file, TextIOWrapper(file, "utf-8-sig") as text:
        yield text


def _lines(path: Path) -> Iterator[str]:
    total = 0
    try:
        with _opened(path) as file:
            while line := file.readline(MAX_LINE_CHARACTERS):
                total += len(line)
                if total > MAX_LOG_CHARACTERS or len(line) == MAX_LINE_CHARACTERS:
                    limits = f"{MAX_LOG_CHARACTERS >> 30} GB, or {MAX_LINE_CHARACTERS >> 20} MB in a line"
                    raise InputError(f"the log is over the limit of {limits}", path)
                yield line.rstrip()
    except _UNREADABLE as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", path) from None


def _function(lines: Iterable[tuple[int, str]]) -> LoggedFunction:
    function = LoggedFunction("", 0)
    for number, line in lines:
        if line.startswith("# End machine code"):
            if not function.name:
                raise ValueError("the listing that ends here has no line `# Machine code for function NAME:`")
            return function
        if function.body or line.startswith("bb."):
            function.line = function.line or number
            function.body.append(line)
        elif named := _FUNCTION.match(line):
            function.name = named[1]
    raise ValueError("the log is cut short inside a function's listing")


class _FunctionReader:
    """Follows the lines of one function, until the scheduler that runs after register allocation begins."""

    def __init__(self, function: LoggedFunction) -> None:
        self.function = function
        self.region = LoggedRegion(0)
        self.stage = 0
        self.section = ""  # what the lines now belong to
        self.successors: list[list[tuple[int | None, DependenceKind, int]]] = []
        self.picked: dict[int, str] = {}
        self.first_runs: dict[int | None, LoggedRegion] = {}
        self.undo: tuple[LoggedRegion, list[int]] | None = None
        self.announced: list[int] = []  # the sizes of the regions that the scheduler said it would visit
        self.complete = self.closed = False

    def take(self, number: int, line: str) -> None:
        if self.closed:
            return
        if line.startswith(" "):
            self._detail(line)
        elif line.startswith(("SU(", "Selected SU(")):
            self._node(line)
        elif line:
            self._heading(number, line)

    def finish(self) -> None:
        self._end_picks()
        if self.function.strategy == "min-reg":  # it has no closing line, and leaves the smallest regions alone
            picked = sorted(len(region.texts) for region in self.function.regions)
            self.complete = picked == sorted(size for size in self.announced if size > 2)
        if not self.complete and max(self.announced, default=0) > 2:
            raise ValueError(f"the log is cut short inside function {self.function.name}")

    def _detail(self, line: str) -> None:
        if self.section == "successors" and (edge := _EDGE.match(line)):
            kind = "physical" if edge[4] == "Reg=$" and edge[2] == "Data" else _KINDS.get(edge[2])
            if kind := kind or _ORDER_KINDS.get(edge[4]):
                self.successors[-1].append((int(edge[1]) if edge[1] else None, kind, int(edge[3])))
        elif size := _SIZE.match(line):
            self.announced.append(int(size[1]))
        elif self.section == "node" and line.startswith("  Latency "):
            self.region.latencies.append(int(line.rpartition(":")[2]))
        elif self.section == "node" and line == "  Successors:":
            self.section = "successors"

    def _node(self, line: str) -> None:
        node = _NODE.match(line)
        if node is None:
            return
        if line.startswith("Selected"):
            self.picked[int(node[1])] = node[2]
        elif self.section == "final":
            self.region.order.append(int(node[1]))
        elif self.section in ("dag", "node", "successors"):
            self.section = "node"
            self.region.texts.append(node[2])
            self.successors.append([])

    def _heading(self, number: int, line: str) -> None:
        function, region = self.function, self.region
        if line == "********** MI Scheduling **********":
            self.region, self.section, self.successors = LoggedRegion(number), "heading", []
        elif self.section == "heading" and (block := _BLOCK.match(line)):
            region.block, self.section = int(block[1]), ""
        elif line == "ScheduleDAGMILive::schedule starting":
            self.section = "dag"
        elif line.startswith(("ExitSU:", "Critical Path", "** ScheduleDAGMILive")):
            self.section = ""
        elif line.startswith("*** Final schedule"):
            self.section = "final"
        elif line.startswith("Region: "):
            region.number, self.section = int(line[8:].rstrip(".")), ""
            self._end_region()
        elif line.startswith(("Reverting scheduling", "Attempting to revert scheduling")) and self.undo:
            first, earlier_order = self.undo
            first.final_order = earlier_order
        elif line.startswith("Region register pressure") and (files := _FILES.search(line)):
            region.peak = tuple(map(int, files.groups()))
        elif line.startswith("VGPRCriticalLimit"):
            region.limits = tuple(map(int, re.findall(r"= (\d+)", line)))
        elif line.startswith("Starting occupancy is"):
            function.occupancy = int(line.rpartition(" ")[2].rstrip("."))
        elif line.startswith("AMDGPU coexec preRA"):
            function.strategy = "coexec"
        elif line.startswith("Starting scheduling stage: "):
            self.stage += 1
            named = next((name for stage, name in _STAGES.items() if stage in line), "default")
            function.strategy = function.strategy or named
            self.closed = self.complete = "Remat" in line  # it moves instructions between regions
        elif line == "=== Picking candidate, Step = 0":
            self._end_picks()
            self.region, function.strategy = LoggedRegion(number), "min-reg"
        elif line.startswith("Ending scheduling stage") and function.strategy not in ("default", "coexec"):
            self.complete = True
        elif line.startswith(("Before post-MI-sched", "Subtarget disables post-MI-sched")):
            self.closed = self.complete = True

    def _end_picks(self) -> None:
        if self.picked:
            self.region.texts = [text for _, text in sorted(self.picked.items())]
            self.region.order = self.region.final_order = list(self.picked)
            self.function.regions.append(self.region)
            self.picked = {}

    def _end_region(self) -> None:
        region, size = self.region, len(self.region.texts)
        targets = [after for edges in self.successors for after, _, _ in edges if after is not None]
        if sorted(region.order) != list(range(size)) or len(region.latencies) != size or max([-1, *targets]) >= size:
            raise ValueError(f"the DAG and the final schedule of the region at line {region.line} do not agree")
        if self.stage == 1:
            region.edges = [
                Dependence(before, size if after is None else after, kind, latency)
                for before in reversed(range(size))
                for after, kind, latency in self.successors[before]
            ]
            region.final_order = list(range(size))
            self.function.regions.append(region)
            self.first_runs[region.number] = region
        first = self.first_runs.get(region.number)
        self.undo = None
        if first is not None and len(first.texts) == size:
            # A later stage numbers its nodes in the order that the stage before it left.
            self.undo = first, first.final_order
            first.final_order = [first.final_order[index] for index in region.order]
