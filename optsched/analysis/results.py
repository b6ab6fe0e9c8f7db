"""What a run found, as frozen data. Every report is made from it, and `--format json` is its saved form."""

from collections import Counter
from statistics import fmean

from msgspec import Struct

from optsched.analysis.resampling import function_of
from optsched.core.assembly_timing import AssemblyTiming, TraceComparison
from optsched.core.compiled import Compiled
from optsched.core.errors import Failure
from optsched.core.final import Final
from optsched.core.region import Freedom, Limit, Order, Origin, Region
from optsched.core.schedule import Frontier, Objective, Solution

FORMAT = "optsched-results/1"

# [at least, at most]: the excess over the best schedule found and over the lower bound, as fractions.
# "At most" is None in the one case where it has no finite value: a bound of 0.
Gap = tuple[float, float | None]


class StrategyResult(Struct, frozen=True):
    """One strategy's order, or one recorded from a compiler, scored beside the optimum."""

    order: Order
    cycles: int
    registers: dict[Limit, int]
    within_limits: bool
    gap: dict[Objective, Gap | None]  # cycles: None when over the limits, or when no schedule was found
    recorded: bool = False  # from the region's `orders`
    note: str = ""  # such as why the strategy is inactive here
    final: Final | None = None  # for a real compiler: the loop that it finally made
    unfollowed_hints: tuple[str, ...] = ()  # the region's requests that the strategy passes over


class LiveValue(Struct, frozen=True):
    name: str
    width: int
    op: str = ""  # of the instruction that it is known by; empty if the region neither writes nor reads it
    written: bool = False  # by that instruction, and otherwise read
    source: str = ""  # that instruction's `file:line` in the kernel's source
    line: int = 0  # and its line in the input


class WaveStep(Struct, frozen=True):
    """Whether a region fits in the registers that `waves` waves leave each, and at what cost."""

    waves: int | None  # None for the region's own limit, where that is no occupancy step
    limit: int  # vector registers
    solution: Solution
    cost: Gap | None  # extra cycles over the optimum with registers to spare; None if it is not known to fit
    needs: tuple[Freedom, ...] = ()  # what the compiler must do for the schedule to fit
    compiled: Compiled | None = None  # the stock code, or what its compiler makes when told to aim at these waves
    slowdown: float | None = None  # of that against the stock code, on the CU


class Room(Struct, frozen=True):
    """What a kernel's launch leaves room for, on each SIMD."""

    waves: int  # under the region's register limit
    most_waves: int  # with however few registers; 0 if the kernel cannot launch
    reason: str  # why no more than that, unless it is all that a SIMD holds
    workgroup_waves: int
    lds_bytes: int | None  # None where the input does not say
    by_registers: int = 0  # under the register limit, if there were LDS enough


class RegionResult(Struct, frozen=True, kw_only=True):
    name: str
    instructions: int
    mode: str
    limits: dict[Limit, int]
    rematerialised: int = 0  # registers that no count includes, as the compiler recomputes their values
    rematerialised_inside: int = 0  # those of them that the region reads, so that it gains instructions
    target: str = ""
    machine: str = ""
    accuracy: str = ""  # the machine's measured error, in one line
    origin: Origin = Origin()
    kind: str = ""  # of its kernel, if that is in the corpus
    room: Room | None = None  # for MIR and IR
    problem: str = ""  # a digest: equal for regions with the same instructions, timing, edges and limits
    matrix_instructions: int = 0
    matrix_cycles: int = 0  # for which they hold the matrix unit; over a schedule's cycles, its MFMA utilisation
    busiest_resource: str = ""
    busiest_cycles: int = 0  # that it needs; far under the optimum where latencies decide
    solutions: dict[Objective, Solution] = {}
    strategies: dict[str, StrategyResult] = {}
    unscored: dict[str, str] = {}  # strategy or recorded order -> why: the edge that it breaks, or its error
    compiled: dict[str, Compiled] = {}  # what each real compiler finally made of it, whether or not it has an order
    uncompiled: dict[str, str] = {}  # a real compiler -> what it said when it failed
    frontier: Frontier | None = None
    steps: tuple[WaveStep, ...] = ()  # by rising limit
    live_at_peak: tuple[LiveValue, ...] = ()  # when a limit cannot be met: in the order with the fewest registers
    assembly: AssemblyTiming | None = None  # for assembly and traces: the timing as written, on one wave
    final: Final | None = None  # the compiled loop on a whole CU
    region: Region | None = None  # in memory only: a saved result does not hold it

    @property
    def interrupted(self) -> bool:
        return any(each.interrupted for each in (*self.solutions.values(), self.frontier) if each)

    @property
    def function(self) -> str:
        return function_of(self.origin, self.name)

    @property
    def is_in_loop(self) -> bool:
        """Whether the cycles of `final` are for an iteration."""
        return self.mode == "steady-state" if self.assembly else bool(self.origin.loop_depth)

    @property
    def trace(self) -> TraceComparison | None:
        return self.assembly.trace if self.assembly else None

    def utilisation(self, cycles: int | None) -> float | None:
        """The share of `cycles` for which the matrix unit is busy."""
        return self.matrix_cycles / cycles if cycles and self.matrix_cycles else None


class GapSummary(Struct, frozen=True):
    """One strategy's gaps for one objective, over the regions where it has one."""

    regions: int
    mean: Gap
    worst: Gap
    optimal: int  # regions where no order is better, and that is proved


class StrategySummary(Struct, frozen=True):
    regions: int
    over_limits: int
    gaps: dict[Objective, GapSummary]


class Results(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    regions: tuple[RegionResult, ...]
    failures: tuple[Failure, ...] = ()
    notes: tuple[str, ...] = ()  # about the run as a whole, such as inputs that were passed over
    interrupted: bool = False

    @property
    def accuracy(self) -> tuple[str, ...]:
        """A line for each machine, on how far it can be trusted."""
        unknown = "Nothing was measured for the timing in {}, so the model's error is not known."
        lines = (each.accuracy or unknown.format(each.machine or "these files") for each in self.regions)
        return tuple(dict.fromkeys(lines))

    def summary(self) -> dict[str, StrategySummary]:
        """How each strategy did over all the regions, assembly aside."""
        scored: dict[str, list[tuple[StrategyResult, RegionResult]]] = {}
        for region in self.regions:
            for name, strategy in region.strategies.items() if region.assembly is None else ():
                scored.setdefault(name, []).append((strategy, region))
        return {name: _summarise(each) for name, each in scored.items()}


def gap_between(value: int, best: Solution) -> Gap | None:
    """How far `value` is above a solution that is at least as good."""
    if best.value is None or best.lower_bound is None:
        return None
    at_least, at_most = (
        value / base - 1 if base else None if value else 0.0 for base in (best.value, best.lower_bound)
    )
    return None if at_least is None else (at_least, at_most)


def _summarise(scored: list[tuple[StrategyResult, RegionResult]]) -> StrategySummary:
    found: dict[Objective, list[Gap]] = {}
    optimal: Counter[Objective] = Counter()
    for each, region in scored:
        for objective, gap in each.gap.items():
            if gap is not None:
                best = region.solutions.get(objective)
                is_best_order = best is not None and best.by_reordering == "optimal"
                optimal[objective] += gap[0 if is_best_order else 1] == 0
                # No order matters where LLVM may remove every instruction, and no mean would have an upper end.
                if gap[1] is not None or not is_best_order:
                    found.setdefault(objective, []).append(gap)
    over_limits = sum(not each.within_limits for each, _ in scored)
    summaries = {objective: _summarise_gaps(gaps, optimal[objective]) for objective, gaps in found.items()}
    return StrategySummary(len(scored), over_limits, summaries)


def _summarise_gaps(gaps: list[Gap], optimal: int) -> GapSummary:
    lows, highs = [low for low, _ in gaps], [high for _, high in gaps if high is not None]
    finite = len(highs) == len(gaps)
    mean, worst = (fmean(lows), fmean(highs) if finite else None), (max(lows), max(highs) if finite else None)
    return GapSummary(len(gaps), mean, worst, optimal)
