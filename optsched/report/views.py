"""What the page's viewer needs to draw one region, as JSON."""

from collections.abc import Sequence
from functools import cache

import msgspec
from msgspec import structs

from optsched.analysis.busiest import resources
from optsched.analysis.explain.explanation import Account, account, best_name, solution_account
from optsched.analysis.results import RegionResult
from optsched.core.pressure import pressure_curve, within_limits
from optsched.core.region import Region, Timing
from optsched.core.schedule import Solution
from optsched.report.cells import counted, percent
from optsched.report.findings import label, why_not_lower
from optsched.report.listing import stall_text
from optsched.report.occupancy import cost_text, current_label, step_name, step_verdicts, telling_steps
from optsched.report.region_words import live_values, region_header
from optsched.timing.causes import ORDER_CAUSES
from optsched.timing.hazards import hazards
from optsched.timing.order import time_order
from optsched.timing.resources import PORT, stage_loads

WINDOW_LANE = "MFMA window"
_SLOT_ORDER = ("matrix", "valu", "packed", "trans", "ds", "vmem", "smem", "salu")


def region_view(
    result: RegionResult, region: Region, short_name: str, shown: Sequence[Account], turn: int | None, loop: int | None
) -> str:
    """`shown` are schedules that the result does not hold; `turn` is an instruction to point out.

    `loop` is the number of its compiled loop's view.
    """
    solutions = _named_solutions(result)
    accounts = [*shown]
    once = cache(lambda order: account(region, "", time_order(region, order)))  # strategies often agree
    accounts += [structs.replace(once(each.order), name=name) for name, each in result.strategies.items()]
    accounts += filter(None, (solution_account(region, name, each) for name, each in solutions.items()))
    names = [each.name for each in accounts]
    table = hazards(region.timings)
    lanes = _lanes(table.timings)
    points = result.frontier.points if result.frontier else ()
    view = {
        "name": result.name,
        "shortName": short_name,
        "facts": " ".join(f"{each.rstrip('.')}." for each in region_header(result) if isinstance(each, str)),
        "reasons": _reasons(result, region),
        "limit": region.limits.get("vector"),
        "causes": ORDER_CAUSES,
        "turn": turn,
        "loop": loop,
        "lanes": lanes,
        "windowLane": lanes.index(WINDOW_LANE) if WINDOW_LANE in lanes else None,
        "kinds": [_kind(timing, lanes) for timing in table.timings],
        "instructions": [
            (each.text or each.op, f"{label(region, index)} {each.source}".strip(), kind)
            for index, (each, kind) in enumerate(zip(region.instructions, table.kind.tolist(), strict=True))
        ],
        "schedules": [_schedule(result, region, each, solutions.get(each.name)) for each in accounts],
        "shown": _first_shown(names, [name for name in names if name in solutions], bool(points)),
        "marks": _marks(result),
        "steps": step_verdicts(result),
        "frontier": [
            {"limit": point.limit, "cycles": point.solution.value, "bound": point.solution.lower_bound}
            for point in points
            if point.solution.value is not None
        ],
    }
    return msgspec.json.encode(view).decode()


def _marks(result: RegionResult) -> list[dict[str, object]]:
    """The register limits that the chart of cycles against registers points out. It makes room for the telling ones."""
    if not result.steps and "vector" in result.limits:
        return [{"limit": result.limits["vector"], "name": "limit", "cost": "", "current": False, "telling": False}]
    telling = {step.limit for step in telling_steps(result)}
    return [
        {
            "limit": step.limit,
            "name": step_name(result, step),
            "cost": cost_text(result, step),
            "current": bool(current_label(result, step)),
            "telling": step.limit in telling,
        }
        for step in result.steps
    ]


def _named_solutions(result: RegionResult) -> dict[str, Solution]:
    named = {
        best_name(solution) if objective == "cycles" or len(result.solutions) == 1 else "fewest registers": solution
        for objective, solution in result.solutions.items()
    }
    for point in result.frontier.points if result.frontier else ():
        named[f"within {point.limit} registers"] = point.solution
    return named


def _first_shown(names: list[str], solved: list[str], frontier: bool) -> tuple[int, int]:
    """What the compiler does today beside the optimum, or the two ends of a frontier."""
    if frontier and solved:
        return names.index(solved[0]), names.index(solved[-1])
    usual = next((names.index(name) for name in ("llvm-default", "default") if name in names), 0)
    return usual, names.index(solved[0]) if solved else usual


def _reasons(result: RegionResult, region: Region) -> list[str]:
    said = [line for objective, each in result.solutions.items() for line in why_not_lower(region, each, objective)]
    if result.frontier:
        for top in (result.steps or result.frontier.points)[-1:]:
            said += [f"With {top.limit} registers: " + " ".join(why_not_lower(region, top.solution, "cycles"))]
        said += why_not_lower(region, result.frontier.fewest_registers, "registers")
    needs = {each.name: each.cycles for each in resources(region) if each.name == PORT or " + " not in each.name}
    said.append("Cycles of work: " + ", ".join(f"{name} {cycles}" for name, cycles in needs.items()) + ".")
    if loads := stage_loads(region.timings, "xdl"):
        most = max(each.load for each in loads)
        said.append(f"Hiding the other work in the MFMAs' windows would fill a stage to {percent(most)}.")
    if result.assembly:
        said.append(f"As written, with its real counters and nops, one wave takes {result.assembly.cycles:g} cycles.")
    said += live_values(result)
    return said + [f"{name} is not scored: {why}" for name, why in result.unscored.items()]


def _holds(timing: Timing) -> dict[str, int]:
    """The lanes that an instruction is drawn in: its units', or without any its slot class's."""
    return {unit: cycles for unit, cycles in timing.holds.items() if cycles} or {timing.slot: timing.issue}


def _lanes(kinds: Sequence[Timing]) -> list[str]:
    rank = {slot: place for place, slot in enumerate(_SLOT_ORDER)}
    lanes: dict[str, None] = {}
    for timing in sorted(kinds, key=lambda timing: (rank.get(timing.slot, len(rank)), not timing.window)):
        lanes |= dict.fromkeys(_holds(timing) if timing.issue else ())
        lanes |= dict.fromkeys([WINDOW_LANE] if timing.slot == "matrix" and timing.window else ())
    return list(lanes)


def _kind(timing: Timing, lanes: list[str]) -> dict[str, object]:
    window = timing.window if timing.slot == "matrix" else {}
    refused = [
        [slot for slot, stages in window.items() if stages[stage : stage + 1] == "0"]
        for stage in range(max(map(len, window.values()), default=0))
    ]
    return {
        "slot": timing.slot,
        "bars": [(lanes.index(lane), cycles) for lane, cycles in _holds(timing).items() if cycles],
        "stages": [(", ".join(slots), len(slots) / len(window)) for slots in refused],
    }


def _schedule(result: RegionResult, region: Region, each: Account, solution: Solution | None) -> dict[str, object]:
    schedule, peak = each.schedule, each.registers["vector"]
    caption = [counted(schedule.cycles, "cycle")] + [counted(peak, "register")] * bool(region.values)
    caption += [f"MFMA use {percent(result.utilisation(schedule.cycles))}"] if result.matrix_cycles else []
    caption += [] if within_limits(each.registers, region.limits) else ["over the limit"]
    if solution is not None:
        what = "registers" if solution is result.solutions.get("registers") else "cycles"
        proved = solution.status == "optimal"
        caption.append(f"{what} proved optimal" if proved else f"not proved: at least {solution.lower_bound} {what}")
    return {
        "name": each.name,
        "caption": ", ".join(caption),
        "solved": solution is not None,
        "proved": solution is not None and solution.status == "optimal",
        "order": schedule.order,
        "issue": schedule.issue,
        "cycles": schedule.cycles,
        "peak": peak,
        "registers": pressure_curve(region, schedule.order)["vector"],
        "causes": each.causes,
        "stalls": [
            {
                "start": stall.start,
                "cycles": stall.cycles,
                "cause": ORDER_CAUSES.index(stall.cause),
                "words": stall_text(stall) + ", from an earlier iteration" * stall.carried,
                "waiting": stall.waiting,
                "blocker": stall.blocker,
            }
            for stall in each.stalls
        ],
    }
