"""Times another order of assembly as it would be written, so that it compares with the code in hand."""

import re

from optsched.core.assembly_timing import AssemblyTiming
from optsched.core.region import Order, Region, Timing
from optsched.final.as_written import HINTS
from optsched.timing.wave import Input, Issue, run_wave, total

_COUNTER = re.compile(r"(?P<lds>ds_|s_(buffer_)?load)|(?P<memory>t?buffer_|global_|flat_|scratch_|tensor_|cluster_)")
_WAIT = Timing("salu", 1, 1)


def time_reordered(region: Region, timing: AssemblyTiming, order: Order) -> float:
    """A wait goes before the first use of each result that no wait has covered yet. Hints cost what they did."""
    size, place = region.size, {instruction: position for position, instruction in enumerate(order)}
    counters = [found.lastgroup if (found := _COUNTER.match(each.op)) else None for each in region.instructions]
    inputs: list[list[Input]] = [[] for _ in order]
    needs: list[dict[str, int]] = [{} for _ in order]  # the newest operation on each counter, as a position
    carried = [edge for edge in region.loop.carried if edge.kind != "order"] if region.loop else []
    for before, after, kind, latency, distance in (*((*edge, 0) for edge in region.edges), *carried):
        counter = counters[before]
        # An order edge leaves the port to keep the order: it need not wait for the earlier one to leave its queue.
        if latency > 1 or (counter and kind == "data"):
            inputs[after].append(Input("", before, distance, latency))
        if counter and kind == "data":
            position = place[before] - distance * size
            needs[after][counter] = max(position, needs[after].get(counter, position))

    covered: dict[str, int] = {}
    for counter, position in (each for need in needs for each in need.items()) if region.loop else ():
        covered[counter] = max(position - size, covered.get(counter, position - size))
    slots: list[int | None] = []  # None for a new wait
    for instruction in order:
        fresh = {name: position for name, position in needs[instruction].items() if position > covered.get(name, -1)}
        covered |= fresh
        slots += [None] * (bool(fresh) and not region.instructions[instruction].op.startswith("s_wait"))
        slots.append(instruction)

    at = {instruction: index for index, instruction in enumerate(slots)}
    program = [
        Issue(_WAIT)
        if instruction is None
        else Issue(
            region.timings[instruction], [each._replace(earlier=at[each.earlier]) for each in inputs[instruction]]
        )
        for instruction in slots
    ]
    if region.loop and region.loop.branch:
        program.append(Issue(_WAIT, branch=region.loop.branch - _WAIT.issue))
    return total(run_wave(program, timing.queues, loop=region.loop is not None)) + timing.spent.get(HINTS, 0)
