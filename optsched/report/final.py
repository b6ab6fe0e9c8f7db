"""A compiled loop on a whole CU, in the words of every report."""

from collections.abc import Iterable, Iterator

from optsched.core.assembly_timing import TraceComparison
from optsched.core.code import SIMDS
from optsched.core.final import MOST_WAVES_MEASURED, NOISE, Final, doubt, slowdown
from optsched.report.cells import counted, cycles_text, percent, signed, some
from optsched.report.layout import Block, Table

DOUBT = "~"
DOUBT_LEGEND = f"{DOUBT}: within the model's error or noise."
UNTIMED_MATRIX = "The model has NO TIMING for this GPU's WMMAs, so the cycles are too low"
LITTLE = 0.05  # about the model's error, so a gain that is not even found cannot be counted on
UNSEEN = 0.0005  # a change that would be printed as 0.0%
FAR_OFF = 0.2  # from a trace; more than the model's worst on the traces that it was checked against
MOST_FLOORS = 6
MOST_BLOCKS = 6  # that a sentence names
_STALLS = {
    "window closed": "instructions that may not issue so soon after an MFMA or a VALU instruction",
    "operand latency": "waiting for operands",
    "LDS queue full": "bursts of LDS accesses that fill its queue",
    "memory queue full": "bursts of memory requests that fill their queue",
}


def title(final: Final) -> str:
    return "As shipped" if final.ships else "As compiled"


def verdict(final: Final, *, is_loop: bool, trace: TraceComparison | None = None) -> Iterator[str]:
    """The answer, in a few lines."""
    yield from as_it_runs(final, is_loop=is_loop)
    if final.cycles is None:
        return
    if trace and is_far_off(trace):
        yield (
            f"The trace CONTRADICTS this: it measured {cycles_text(trace.measured)} cycles, so do not rely on these "
            f"figures. {remedy(final)}"
        )
    if final.untimed_matrix:
        yield "What limits it, and what reordering can win, are not known."
    else:
        yield from (_limit_line(final, final.cycles), f"Reordering: {_to_win(final)}.")
    yield from filter(None, [path_text(final, traced=bool(trace))])


def _limit_line(final: Final, cycles: float) -> str:
    if final.limit in final.floors:
        return f"Limited by: {final.limit}, which needs {cycles_text(final.floors[final.limit])} of those cycles."
    share = percent(final.spent.get(final.limit, 0) / cycles)
    return f"Limited by: {limit_text(final)}, for {share} of each wave's time."


def is_far_off(trace: TraceComparison) -> bool:
    return trace.predicted_on_cu is not None and abs(trace.predicted_on_cu - trace.measured) > FAR_OFF * trace.measured


def remedy(final: Final) -> str:
    """For a prediction that its trace contradicts."""
    if final.occupancy_limit == "--waves":
        return "Check --waves, or fit the machine with `optsched calibrate`."
    return "A trace does not say how many waves ran: give --waves."


def limit_text(final: Final) -> str:
    return _STALLS.get(final.limit, final.limit)


def as_it_runs(final: Final, *, is_loop: bool) -> Iterator[str]:
    """How the code runs as it is."""
    if final.cannot_launch:
        anyway = " It is timed all the same, as --waves asks." * (final.cycles is not None)
        yield f"This kernel CANNOT LAUNCH: {final.cannot_launch}.{anyway}"
    if final.cycles is None:
        return
    each = "for each iteration" if is_loop else "for one pass"
    use = f" MFMA use is {percent(final.mfma_use)}." if final.mfma_use and not final.untimed_matrix else ""
    yield f"{title(final)}: {cycles_text(final.cycles)} cycles {each}, with {_waves(final)}.{use}"
    if final.untimed_matrix:
        yield f"{UNTIMED_MATRIX}."
    if final.too_many_waves:
        yield f"So many waves CANNOT RUN: {final.too_many_waves}."
    if final.spill_bytes:
        yield f"Each lane has {counted(final.spill_bytes, 'byte')} of scratch memory, for spills or private arrays."
    if final.unused_limit:
        yield (
            f"It keeps to {final.registers} registers, though as many waves would run with {final.unused_limit}: "
            "lower its waves_per_eu or its launch bounds."
        )
    if may_have_fewer_waves(final):
        yield "Its LDS may allow fewer waves, but the input does not give the size: --lds or --waves does."


def may_have_fewer_waves(final: Final) -> bool:
    return final.lds_bytes is None and final.occupancy_limit != "--waves" and final.waves > 1


def _waves(final: Final) -> str:
    cause = f" (set by {final.occupancy_limit})" * (final.occupancy_limit in ("LDS", "--waves"))
    if final.cu_waves != SIMDS * final.waves:
        return f"{counted(final.cu_waves, 'wave')} on the CU{cause}"
    return f"{counted(final.waves, 'wave')} on each SIMD" + " in ping-pong" * final.ping_pong + cause


def _is_assumed(final: Final, floor: float) -> bool:
    """Whether it rests on the figures for memory. Both are rounded."""
    return floor > (final.bound or 0) + 0.01


def _to_win(final: Final) -> str:
    name, floor = next(iter(final.floors.items()), ("", 0))
    assumed = ", on the assumed figures" * _is_assumed(final, floor)
    at_most = f"no order can win more than {percent(final.most_to_win)} ({name}{assumed})"
    if final.won >= NOISE:
        unsure = ", which is within the model's error" * bool(doubt(final.won, final))
        at = f"at {cycles_text(final.best or 0)} cycles"
        return f"the best order found wins {percent(final.won)}, {at}{unsure}; {at_most}"
    if final.most_to_win <= NOISE:
        return f"nothing to win{unchecked([final]) or assumed}"
    if not final.searched:
        return f"no better order was looked for, but {at_most}"
    if has_nothing_to_win(final):
        return f"nothing to win{unchecked([final])}. No better order was found, and {at_most}"
    return f"no better order was found, and {at_most}"


def unchecked(finals: Iterable[Final]) -> str:
    """Readers stop at "nothing to win", so its doubt cannot be left to the notes."""
    return " in this model, which was not checked against hardware" * any(each.error is None for each in finals)


def cycles_cell(final: Final) -> str:
    return "no launch" if final.cycles is None else cycles_text(final.cycles)


def has_nothing_to_win(final: Final) -> bool:
    is_near_floor = final.most_to_win <= NOISE or (final.searched and final.most_to_win < LITTLE)
    return final.won < NOISE and is_near_floor and not final.untimed_matrix


def to_win_cell(final: Final) -> str:
    """From what was found to what cannot be ruled out."""
    if final.cycles is None:
        return "-"
    if final.untimed_matrix:
        return "not known"
    if has_nothing_to_win(final):
        return "nothing"
    return f"{100 * final.won:.1f}..{percent(max(final.won, final.most_to_win))}"


def speed_text(before: Final, after: Final) -> str:
    """The gain in a CU's throughput."""
    if (slower := slowdown(before, after)) is None:
        return "-"
    if abs(slower) < UNSEEN:
        return "same"
    return DOUBT * bool(doubt(slower, after)) + signed(1 / (1 + slower) - 1)


def launch_text(final: Final) -> str:
    lds = "LDS of unknown size" if final.lds_bytes is None else f"{final.lds_bytes:,} bytes of LDS"
    said = (
        f"Launch: {final.registers} vector registers, {counted(final.spill_bytes, 'byte')} of scratch, and workgroups "
        f"of {counted(final.workgroup_waves, 'wave')} with {lds}."
    )
    return said + f" The waves are set by {final.occupancy_limit}." * bool(final.occupancy_limit)


def path_text(final: Final, *, traced: bool) -> str:
    """Empty for a loop of one block."""
    if len(final.path) + len(final.left_out) < 2:
        return ""
    said = f"Path: {some(final.path, most=MOST_BLOCKS)}" + ", which the trace saw most often" * traced + "."
    if final.left_out:
        blocks = [f"{name} ({counted(size, 'instruction')})" for name, size in final.left_out.items()]
        said += f" Left out: {some(blocks, most=MOST_BLOCKS)}."
    return f"{said} --through BLOCK and --skip BLOCK choose another."


def causes_table(final: Final) -> Iterator[Block]:
    if final.cycles is not None:
        rows = [[cause, cycles_text(cycles), percent(cycles / final.cycles)] for cause, cycles in final.spent.items()]
        yield Table(["each wave's cycles go on", "cycles", "share"], rows, "lrr")
        yield from doubt_of_turns([final])


def details(final: Final, *, with_causes: bool = True) -> Iterator[Block]:
    yield launch_text(final)
    if final.cycles is None:
        return
    yield from causes_table(final) if with_causes else ()
    yield "No order can take fewer cycles than these need. They overlap, so the largest decides:"
    rows = [[name, cycles_text(cycles), percent(cycles / final.cycles)] for name, cycles in final.floors.items()]
    yield Table(["floor", "cycles", "share"], rows[:MOST_FLOORS], "lrr")
    if _is_assumed(final, max(final.floors.values(), default=0)):
        yield f"Whatever memory does, no order takes fewer than {cycles_text(final.bound or 0)} cycles."
    if final.assumptions:
        yield f"Assumed: {'; '.join(final.assumptions)}. --set changes the machine's figures."


def doubt_of_turns(finals: Iterable[Final]) -> Iterator[str]:
    """The measured error does not cover such a loop, nor a gain in it."""
    if waves := max((each.waves for each in finals if each.hangs_on_turns), default=0):
        yield (
            f"With {waves} waves that often wait for each other, the cycles and any gain depend on which goes first. "
            f"That was measured only up to {MOST_WAVES_MEASURED} waves, so a GPU may differ widely."
        )
