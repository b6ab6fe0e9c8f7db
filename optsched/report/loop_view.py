"""What the page needs to show a compiled loop on a whole CU, as JSON. Its words and tables are the terminal's own."""

from collections.abc import Iterator, Sequence

import msgspec

from optsched.analysis.loops import whole_loop
from optsched.analysis.results import RegionResult
from optsched.core.region import Region
from optsched.final.builds import compiled_loop_of
from optsched.final.compiled_loop import CompiledLoop
from optsched.report import assembly, frontier_table, gap_table
from optsched.report import final as on_cu
from optsched.report.layout import Block, Table
from optsched.timing.causes import CAUSES, PADDING, Cause

ITERATIONS = 2
# The legend's colours, each for some of the causes.
STALL_GROUPS: dict[str, tuple[Cause, ...]] = {
    "unit busy": ("unit busy", "window closed", "operand latency"),
    "other waves": ("other waves",),
    "LDS": ("waiting for LDS", "LDS queue full"),
    "memory": ("waiting for memory", "waiting for scratch", "waiting for scalar loads", "memory queue full", "wait"),
    "barriers": ("barriers",),
    "padding and branches": (*PADDING, "taken branch", "left idle"),
}
_GROUP_OF = {cause: number for number, causes in enumerate(STALL_GROUPS.values()) for cause in causes}


def verdict(loop: Sequence[RegionResult]) -> list[str]:
    first = loop[0]
    if first.frontier:
        return list(frontier_table.verdict(first))
    if first.final is None:
        return []
    answer = on_cu.verdict(first.final, is_loop=first.is_in_loop, trace=first.trace)
    return [*answer, *gap_table.better_scheduler(first)]


def loop_view(loop: Sequence[RegionResult], region: Region, with_speeds: bool) -> str:
    """`loop` has the results of its regions, and `region` is the first of those.

    A comparison goes without the table of speeds, in which a plus is a gain.
    """
    view = {
        "verdict": verdict(loop),
        "blocks": [each._asdict() if isinstance(each, Table) else each for each in _blocks(loop, with_speeds)],
        **_waves(compiled_loop_of(region)),
    }
    return msgspec.json.encode(view).decode()


def _blocks(loop: Sequence[RegionResult], with_speeds: bool) -> Iterator[Block]:
    first = loop[0]
    if first.assembly:
        yield from assembly.figures(first, first.assembly, details=True)
        return
    if with_speeds and first.compiled and len(first.solutions) > 1:
        yield from (gap_table.compiled_table(whole_loop(loop)), gap_table.COMPILED_LEGEND)
    yield from on_cu.details(first.final) if first.final else ()


def _waves(compiled: CompiledLoop | None) -> dict[str, object]:
    """Each wave of one SIMD, as spans of [start, cycles, instruction, cause]."""
    steps = compiled.routes[0].body.steps if compiled else []
    waves = compiled.timeline(ITERATIONS) if compiled else []
    return {
        "waves": [[(*span[:3], CAUSES.index(span.cause)) for span in spans] for spans in waves],
        "causes": [(cause, _GROUP_OF.get(cause)) for cause in CAUSES],
        "instructions": [
            (step.statement.text, step.statement.shown, step.timing.slot, step.timing.units.get("xdl", 0))
            for step in steps
        ],
    }
