"""What each occupancy of a frontier costs, in the words of the terminal and the page."""

from math import inf

from optsched.analysis.results import RegionResult, WaveStep
from optsched.report.cells import counted, freedoms_text, gap_text, no_fit_text

TODAY = "today"


def current_label(result: RegionResult, step: WaveStep) -> str:
    """Marks the occupancy that runs today. Without compiled code, only the region's register limit tells of that."""
    if result.final and result.final.occupancy_limit != "--waves":
        return TODAY * (step.waves == result.final.waves)
    return "its limit" * (step.waves is not None and step.limit == result.limits.get("vector"))


def current_step(result: RegionResult) -> WaveStep | None:
    return next((step for step in result.steps if current_label(result, step)), None)


def step_name(result: RegionResult, step: WaveStep) -> str:
    return ", ".join(filter(None, [_waves(step), current_label(result, step)]))


def _waves(step: WaveStep) -> str:
    return "the limit" if step.waves is None else counted(step.waves, "wave")


def cost_text(result: RegionResult, step: WaveStep) -> str:
    """In cycles, over the optimum with registers to spare."""
    if step.solution.value is None:
        if _compiled_code_fits(step):
            return "fits as compiled"
        return "cannot fit" if step.solution.status == "infeasible" else "not known"
    if step.cost == (0, 0):
        return "no cost"
    is_fastest = step.solution.value == min(each.solution.value or inf for each in result.steps)
    return "no cost found" if is_fastest and step.cost and not step.cost[0] else f"costs {gap_text(step.cost)}"


def _compiled_code_fits(step: WaveStep) -> bool:
    return step.compiled is not None and step.compiled.waves == step.waves and not step.compiled.spill_bytes


def telling_steps(result: RegionResult) -> list[WaveStep]:
    """From the last step that cannot fit to the first that is as fast as any, and today's."""
    steps, own_limit = result.steps, result.limits.get("vector")
    impossible = [step.limit for step in steps if step.solution.status == "infeasible"]
    enough = [step.limit for step in steps if step.solution.value and step.solution.value == steps[-1].solution.value]
    low, high = max(impossible, default=0), min(enough, default=float("inf"))
    return [
        step for step in steps if low <= step.limit <= high or step.limit == own_limit or current_label(result, step)
    ]


def step_verdicts(result: RegionResult) -> list[str]:
    return [step_verdict(result, step) for step in telling_steps(result)]


def step_verdict(result: RegionResult, step: WaveStep) -> str:
    return _fit_text(step) + " That is today's occupancy." * (current_label(result, step) == TODAY)


def _fit_text(step: WaveStep) -> str:
    solution = step.solution
    subject = f"{_waves(step).capitalize()} ({step.limit} registers)"
    if solution.value is None and _compiled_code_fits(step):
        return (
            f"{subject}: fits, since the compiled code does, though no order of the region as it stands was found to."
        )
    if solution.status == "infeasible":
        return f"{subject}: cannot fit, because {no_fit_text(solution)}."
    if solution.no_order_fits:
        return f"{subject}: no order fits as the code stands, but one may if {freedoms_text(solution.allows_for)}."
    if solution.value is None:
        return f"{subject}: no order that fits was found in time, nor a proof that there is none."
    cost = "at no cost" if step.cost == (0, 0) else f"which is {gap_text(step.cost)} more than with registers to spare"
    conditions = " and".join(f" if {freedoms_text([each])}" for each in step.needs)
    return f"{subject}: fits in {solution.value} cycles, {cost}{conditions and ','}{conditions}."
