"""A compiled loop on a whole CU, in the words of every report."""

from collections.abc import Iterator

from optsched.core.code import SIMDS
from optsched.core.final import Final
from optsched.report.cells import counted, cycles_text, percent
from optsched.report.layout import Block, Table

NOTHING = 0.01  # of the cycles; a smaller gain is not worth a rebuild, and is far within the model's error
LITTLE = 0.05  # about the model's error, so a gain that is not even found cannot be counted on
MOST_FLOORS = 6
MOST_BLOCKS = 6  # that a sentence names
_STALLS = {
    "window closed": "instructions that may not issue so soon after an MFMA or a VALU instruction",
    "operand latency": "waiting for operands",
    "LDS queue full": "bursts of LDS accesses that fill its queue",
    "memory queue full": "bursts of memory requests that fill their queue",
}


def verdict(final: Final, each: str, *, searched: bool) -> Iterator[str]:
    """The answer, in a few lines. `each` says what the cycles are for."""
    if final.cannot_launch:
        anyway = " It is timed all the same, as --waves asks." * (final.cycles is not None)
        yield f"This kernel CANNOT LAUNCH: {final.cannot_launch}.{anyway}"
    if final.cycles is None:
        return
    use = f" MFMA use is {percent(final.mfma_use)}." if final.mfma_use else ""
    yield f"As shipped: {cycles_text(final.cycles)} cycles {each}, with {_waves(final)}.{use}"
    if final.lds_bytes is None and final.occupancy_limit != "--waves" and final.waves > 1:
        yield "Its LDS may allow fewer waves, but the input does not give the size: --lds or --waves does."
    if final.limit in final.floors:
        yield f"Limited by: {final.limit}, which needs {cycles_text(final.floors[final.limit])} of those cycles."
    else:
        share = percent(final.spent.get(final.limit, 0) / final.cycles)
        yield f"Limited by: {_STALLS.get(final.limit, final.limit)}, for {share} of each wave's time."
    yield f"Reordering: {_to_win(final, final.cycles, searched)}."
    yield final.accuracy


def _waves(final: Final) -> str:
    if final.cu_waves != SIMDS * final.waves:
        return f"{counted(final.cu_waves, 'wave')} on the CU"
    return f"{counted(final.waves, 'wave')} on each SIMD" + " in ping-pong" * final.ping_pong


def _to_win(final: Final, cycles: float, searched: bool) -> str:
    name, floor = next(iter(final.floors.items()), ("", 0))
    assumed = ", on the assumed figures" * (floor > (final.bound or 0) + 0.01)
    at_most = f"no order can win more than {percent(final.most_to_win)} ({name}{assumed})"
    won = 1 - (final.best or cycles) / cycles
    if won >= NOTHING:
        return f"the best order found wins {percent(won)}, at {cycles_text(final.best or cycles)} cycles, and {at_most}"
    if not final.most_to_win:
        return f"nothing to win{assumed}"
    if not searched:
        return f"the block is too large to search in this time limit, but {at_most}"
    if final.most_to_win < LITTLE:
        return f"nothing to win. No better order was found, and {at_most}"
    return f"no better order was found, and {at_most}"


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
    said = f"Path: {_some(list(final.path))}" + ", which the trace saw most often" * traced + "."
    if final.left_out:
        blocks = [f"{name} ({counted(size, 'instruction')})" for name, size in final.left_out.items()]
        said += f" Left out: {_some(blocks)}."
    return f"{said} --through BLOCK and --skip BLOCK choose another."


def _some(names: list[str]) -> str:
    return ", ".join(names[:MOST_BLOCKS]) + f" and {len(names) - MOST_BLOCKS} more" * (len(names) > MOST_BLOCKS)


def details(final: Final) -> Iterator[Block]:
    if final.cycles is None:
        return
    yield "Each wave's cycles go on:"
    rows = [[cause, cycles_text(cycles), percent(cycles / final.cycles)] for cause, cycles in final.spent.items()]
    yield Table(["cause", "cycles", "share"], rows, "lrr")
    yield "No order can take fewer cycles than these need. They overlap, so the largest decides:"
    rows = [[name, cycles_text(cycles), percent(cycles / final.cycles)] for name, cycles in final.floors.items()]
    yield Table(["floor", "cycles", "share"], rows[:MOST_FLOORS], "lrr")
    if max(final.floors.values(), default=0) > (final.bound or 0) + 0.01:
        yield f"Whatever memory does, no order takes fewer than {cycles_text(final.bound or 0)} cycles."
    if final.assumptions:
        yield f"Assumed: {'; '.join(final.assumptions)}. --set changes the machine's figures."
