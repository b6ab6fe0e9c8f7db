"""What several reports say about a region."""

from collections.abc import Iterator, Sequence

from optsched.analysis.results import LiveValue, RegionResult, Results
from optsched.core.schedule import Objective
from optsched.report.cells import allowance_text, counted, limits_text, machine_text, no_fit_text, some
from optsched.report.layout import Block, Heading
from optsched.report.names import short_name

MOST_PLACES = 8
MOST_LINES = 4  # of the input, for one opcode
NOT_COMPILED = "Nothing was compiled: these cycles are one wave's, before register allocation."
INTERRUPTED = "Interrupted: this is the best so far."


def region_header(result: RegionResult) -> Iterator[Block]:
    yield Heading(short_name(result.name))
    yield from facts(result)
    yield from rematerialised(result)
    yield from busiest(result)


def busiest(result: RegionResult) -> Iterator[str]:
    if result.busiest_cycles:
        yield f"The busiest resource, {result.busiest_resource}, needs {counted(result.busiest_cycles, 'cycle')}."


def facts(result: RegionResult, regions: int = 1) -> Iterator[str]:
    said = [counted(result.instructions, "instruction")]
    said += [f"{result.matrix_instructions} MFMA"] if result.matrix_instructions else []
    said += [f"loop depth {result.origin.loop_depth}"] if result.origin.loop_depth else []
    if regions > 1:
        said.append(f"in {regions} regions, each timed in one pass and added up")
    else:
        said.append("cycles per iteration in steady state" if result.mode == "steady-state" else "one pass")
    yield ", ".join(said)
    yield f"Machine: {machine_text(result)}. Register limit: {limits_text(result.limits)}{_waves_at_limit(result)}."


def _waves_at_limit(result: RegionResult) -> str:
    if (room := result.room) is None or not room.waves:
        return ""
    if "vector" in result.limits and room.by_registers > room.waves:
        return f", for {room.by_registers} waves, though LDS leaves room for {room.waves}"
    return f", for {counted(room.waves, 'wave')}"


def room_lines(result: RegionResult) -> Iterator[str]:
    """What the launch allows, for a kernel whose compiled code does not say."""
    if (room := result.room) is None:
        return
    if not room.most_waves:
        yield f"This kernel CANNOT LAUNCH: {room.reason}."
    elif room.lds_bytes is None and room.waves > 1:
        yield "Its LDS may allow fewer waves, but the input does not give the size: --lds does."


def cannot_launch(result: RegionResult) -> bool:
    return bool(result.final.cannot_launch if result.final else result.room and not result.room.most_waves)


def rematerialised(result: RegionResult, prefix: str = "") -> Iterator[str]:
    if result.rematerialised:
        said = f"{prefix}Counts leave out {counted(result.rematerialised, 'register')} that LLVM can rematerialise"
        inside = result.rematerialised_inside
        cost = f"The region reads {inside} of them, and the instructions that recompute those are not timed."
        yield f"{said} to keep the limit. {cost if inside else 'That adds no instruction here.'}"


def live_values(result: RegionResult) -> Iterator[str]:
    """By the lines of source that they belong to, since `%1380` tells a kernel's author nothing."""
    groups: dict[str, list[LiveValue]] = {}
    for value in result.live_at_peak:
        groups.setdefault(value.source or (value.op and f"{value.op} {value.written}"), []).append(value)
    if not groups:
        return
    widest = sorted(groups.values(), key=_width, reverse=True)
    shown = [f"{_width(each)} {_place(each)}" for each in widest[:MOST_PLACES]]
    shown += [f"{sum(map(_width, widest[MOST_PLACES:]))} more"] * (len(widest) > MOST_PLACES)
    total = _width(result.live_at_peak)
    yield f"Live at the peak of the order with the fewest registers, {total} in all: {'; '.join(shown)}."


def _width(values: Sequence[LiveValue]) -> int:
    return sum(each.width for each in values)


def _place(values: Sequence[LiveValue]) -> str:
    """Of values that share a source line, or without one an opcode. The widest comes first."""
    first = values[0]
    if not first.op:
        return "passing through"
    role = f"{'written' if first.written else 'read'} by"
    if first.source:
        return f"at {first.source} ({role} {first.op}{' and others' * any(each.op != first.op for each in values)})"
    places = some([f"L{each.line}" if each.line else each.name for each in values], most=MOST_LINES)
    return f"{role} {first.op} ({places})"


def caveats(
    result: RegionResult, prefix: str = "", objectives: Sequence[Objective] = ("cycles", "registers")
) -> Iterator[str]:
    """Why a solution has no schedule, or no proof."""
    said = []
    for objective, solution in result.solutions.items():
        if solution.status == "infeasible":
            said.append(f"No order fits the limits: {no_fit_text(solution)}.")
        elif solution.value is None and not solution.no_order_fits:
            said.append("No order within the limits was found in time, nor a proof that there is none.")
        said.append(allowance_text(solution, objective) if objective in objectives else "")
    return (prefix + each for each in dict.fromkeys(said) if each)


def interruption(results: Results) -> list[str]:
    """For the top of a report, if its run was cut short."""
    said = [note for note in results.notes if note.startswith("Interrupted")]
    return said or [INTERRUPTED] * results.interrupted


def notes(results: Results, details: bool = True) -> list[str]:
    """For the end of a report."""
    at_the_top = interruption(results)
    return [*_remarks(results, details), *(note for note in results.notes if note not in at_the_top)]


def _remarks(results: Results, details: bool) -> Iterator[str]:
    """What was said of regions, each thing once."""
    said: dict[str, list[str]] = {}
    for result in results.regions:
        inactive = [f"{name} is inactive: {each.note}" for name, each in result.strategies.items() if each.note]
        for remark in (*_makers(result), *result.origin.notes, *_unfollowed(result), *(inactive if details else ())):
            said.setdefault(remark.rstrip("."), []).append(short_name(result.name))
    compilers = {remark for result in results.regions for remark in _makers(result)}
    for remark, names in sorted(said.items(), key=lambda each: each[0] not in compilers):
        everywhere = len(names) == len(results.regions)
        yield remark + ("." if everywhere else f" ({names[0] if len(names) == 1 else counted(len(names), 'region')}).")


def _unfollowed(result: RegionResult) -> Iterator[str]:
    names: dict[str, list[str]] = {}
    for name, each in result.strategies.items():
        for hint in each.unfollowed_hints:
            names.setdefault(hint, []).append(name)
    return (f"{hint} is not followed by {', '.join(each)}" for hint, each in names.items())


def _makers(result: RegionResult) -> Iterator[str]:
    makers = [result.origin.compiler] if result.origin.compiler else []
    stock = result.final.maker if result.final else ""
    if stock and stock not in makers:
        is_file = stock.endswith((".amdgcn", ".s"))
        makers.append(f"final code from {'the assembly beside it' if is_file else stock}")
    if makers:
        yield f"Compiler: {'; '.join(makers)}"


def accuracy_lines(results: Results) -> list[str]:
    """How far the report's cycles can be trusted."""
    compiled = any(each.final or each.compiled or each.assembly for each in results.regions)
    return [*[NOT_COMPILED] * (bool(results.regions) and not compiled), *results.accuracy]
