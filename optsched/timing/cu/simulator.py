"""Runs a program on a CU, and says how long an iteration takes and where its cycles go."""

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from optsched.core.region import Timing
from optsched.timing.causes import BUSY, CAUSES, NUMBER, Cause
from optsched.timing.cu.program import Operation, Program, Role, program_of
from optsched.timing.cu.setup import ONE_WAVE, Figures, Waves
from optsched.timing.hazards import Floats, Ints

if TYPE_CHECKING:
    from optsched.timing.cu.engine import Log

# A run issues about so many instructions, in no fewer and no more laps than these. Its first third is not measured.
EFFORT = 48_000
FEWEST_LAPS, MOST_LAPS = 6, 384
LONGEST_ROUND = 128  # laps in a pattern that repeats
NOTICE = "Compiling the CU simulator for this machine. This happens once, and takes about 10 seconds."


class Span(NamedTuple):
    """Cycles that one wave spends on one instruction, for one cause."""

    start: int
    cycles: int
    position: int  # in the program
    cause: Cause


class Run(NamedTuple):
    cycles: float  # of one iteration, as each wave sees it
    spent: Floats  # [position, cause]: its mean cycles, which add up to `cycles`

    def by_cause(self) -> dict[str, float]:
        """Largest first."""
        sums = self.spent.sum(axis=0)
        return {CAUSES[cause]: float(sums[cause]) for cause in np.argsort(-sums, kind="stable") if sums[cause]}


def cycles_of(program: Program, figures: Figures, waves: Waves, effort: int = EFFORT) -> float:
    """One iteration in steady state as each wave sees it, or for a block the time until all have finished.

    Time grows with `effort`, the number of instructions to issue in all.
    """
    return _run(program, figures, waves, _laps(program, waves, effort), causes=False)[0]


def simulate(program: Program, figures: Figures, waves: Waves, effort: int = EFFORT) -> Run:
    """`cycles_of`, with what each instruction's cycles go on."""
    cycles, log = _run(program, figures, waves, _laps(program, waves, effort), causes=True)
    spent = log.spent / np.maximum(log.runs, 1)[:, None]
    return Run(cycles, spent * (cycles / (spent.sum() or 1)))


def timeline(program: Program, figures: Figures, waves: Waves, iterations: int = 2) -> list[list[Span]]:
    """What each wave of one SIMD does during some steady iterations of the first. Cycle 0 is where those begin."""
    laps = FEWEST_LAPS + 3 * iterations if program.loop else 1
    counted = _run(program, figures, waves, laps, causes=True)[1]
    log = _run(program, figures, waves, laps, causes=True, spans=int(counted.span_count[0]))[1]
    begins, ends = 0, int(log.lap_ends.max())
    if program.loop:
        done = log.lap_ends[0][log.lap_ends[0] > 0].tolist() or [0]
        begins, ends = (done[min(log.first_lap - 1 + each, len(done) - 1)] for each in (0, iterations))
    found: list[list[Span]] = [[] for _ in range(waves.on_busiest_simd)]
    shown = np.maximum(log.spans["start"], begins) < np.minimum(log.spans["start"] + log.spans["cycles"], ends)
    for wave, start, cycles, position, cause in log.spans[shown].tolist():
        first, last = max(start, begins), min(start + cycles, ends)
        span, spans = Span(first - begins, last - first, position, CAUSES[cause]), found[wave]
        if spans and (spans[-1].position, spans[-1].cause) == (position, span.cause) and span.cause not in BUSY:
            span = spans[-1]._replace(cycles=spans.pop().cycles + span.cycles)
        spans.append(span)
    return found


def warm_up(announce: Callable[[str], None] | None = None) -> None:
    """Load the compiled simulator, compiling it on a first run, of which `announce` is told."""
    from optsched.timing.jit import announced

    with announced(announce, NOTICE):
        idle = Figures._make([0] * len(Figures._fields))
        cycles_of(program_of([Operation(Timing("salu", 1, 1))], loop=False), idle, ONE_WAVE)


def _laps(program: Program, waves: Waves, effort: int) -> int:
    return min(max(effort // (len(program.rows) * waves.total), FEWEST_LAPS), MOST_LAPS) if program.loop else 1


def _run(
    program: Program, figures: Figures, waves: Waves, laps: int, *, causes: bool, spans: int = 0
) -> tuple[float, "Log"]:
    from optsched.timing.cu import engine  # Numba is slow to import
    from optsched.timing.cu.paths import idle_paths

    roles = program.rows["role"]
    meets = waves.in_workgroup > 1 and ((roles == Role.ARRIVE.value) | (roles == Role.BARRIER.value)).any()
    offset = waves.ping_pong and program.loop and meets
    # Numba compiles again for each mix of types, so every field gets its declared one.
    waves = Waves(int(waves.total), int(waves.in_workgroup), bool(offset), float(waves.stagger))
    figures = Figures._make(kind(each) for kind, each in zip(Figures.__annotations__.values(), figures, strict=True))
    log = engine.empty_log(program, waves, laps, laps // 3, causes=causes or not program.loop, spans=spans)
    state, paths = engine.idle_state(program, waves, _starts(program, waves)), idle_paths(figures)
    engine.run(program, figures, waves, state, paths, log)
    if program.loop:
        return _mean_period(log), log
    ends = log.lap_ends[:, 0]
    cycles = max(int(ends.max()), engine.last_busy(figures, state, paths))
    log.spent[-1, NUMBER["unit busy"]] += (cycles - ends.max()) * waves.total
    log.spent[-1, NUMBER["other waves"]] += (ends.max() - ends).sum()
    return cycles, log


def _starts(program: Program, waves: Waves) -> Ints:
    """The cycle at which each workgroup begins. In a block, they all begin together."""
    groups = -(-waves.total // waves.in_workgroup)
    return np.arange(groups) * int(program.rows["issue"].sum() * waves.stagger * program.loop) // groups


def _mean_period(log: "Log") -> float:
    """The waves' rates add up to the CU's, so their mean period is the harmonic one."""
    rate = 0.0
    for ends in log.lap_ends.tolist():
        steady = [end for end in ends[log.first_lap - 1 :] if end]
        lengths = _whole_rounds([later - earlier for earlier, later in pairwise(steady)])
        rate += len(lengths) / sum(lengths) if lengths else 0
    return round(len(log.lap_ends) / rate, 6)


def _whole_rounds(lengths: list[int]) -> list[int]:
    """One round of the pattern in which these laps repeat, if they have come to; or else all of them."""
    for count in range(1, min(len(lengths) // 2, LONGEST_ROUND) + 1):
        if lengths[count:] == lengths[:-count]:
            return lengths[:count]
    return lengths
