"""The sentences of an explanation, which the terminal and the page share."""

import re
from collections.abc import Iterator

from optsched.analysis.busiest import busiest_resource
from optsched.analysis.description import describe_region
from optsched.analysis.explain.explanation import Explanation
from optsched.core.region import Region
from optsched.core.schedule import Objective, Solution
from optsched.report.cells import allowance_text, counted, gap_text, no_fit_text

_BOILERPLATE = re.compile(r" :: .*|, implicit \$(?:exec|mode)\b")
_NOUNS: dict[Objective, str] = {"cycles": "cycle", "registers": "register"}


def label(region: Region, index: int) -> str:
    """What a listing knows an instruction by: its line in the input, or failing that its place in the region."""
    line = region.instructions[index].line
    return f"L{line}" if line else f"#{index}"


def plain(text: str) -> str:
    """An instruction without its memory operands, and without what nearly every one reads."""
    return _BOILERPLATE.sub("", text)


def place_of(region: Region, index: int) -> str:
    source = region.instructions[index].source
    return label(region, index) + f" ({source})" * bool(source)


def located(region: Region, index: int) -> str:
    instruction = region.instructions[index]
    return f"{place_of(region, index)} {plain(instruction.text) or instruction.op}"


def verdict(explanation: Explanation) -> str:
    own, solution, gap = explanation.strategy, explanation.solution, explanation.gap
    noun = _NOUNS[explanation.objective]
    said = f"{own.name} takes {counted(own.schedule.cycles, 'cycle')}"
    said += f" and {counted(own.registers['vector'], 'register')}" if explanation.region.values else ""
    if not explanation.within_limits:
        over = [(limit, most) for limit, most in explanation.region.limits.items() if own.registers[limit] > most]
        said += ", and is over the limit: " + ", ".join(f"{own.registers[key]} {key} for {most}" for key, most in over)
    if solution.value is None:
        said += ". No order fits the limits" if solution.no_order_fits else ". No order that fits was found"
        said += " as the code stands" * (solution.by_reordering == "infeasible")
    elif solution.status == "optimal":
        said += f". The optimum is {counted(solution.value, noun)} (proved)"
    elif solution.by_reordering == "optimal":
        said += f". The best order takes {counted(solution.value, noun)} (proved)"
        gap = gap and (gap[0], gap[0])
    else:
        said += f". The optimum is from {solution.lower_bound} to {counted(solution.value, noun)} (not proved)"
    if gap is not None:
        said += ", so there is nothing to win" if gap[1] == 0 else f", so the gap is {gap_text(gap)}"
    if explanation.region.code and (written := describe_region(explanation.region, "").assembly):
        said += f". Waits are edges here; with its real counters and nops the code as written takes {written.cycles:g}"
    if explanation.unfollowed_hints:
        said += f". The strategy does not follow the region's {' or '.join(explanation.unfollowed_hints)}"
    return said + (f". The strategy is inactive: {explanation.note.rstrip('.')}." if explanation.note else ".")


def why_not_lower(region: Region, solution: Solution, objective: Objective) -> Iterator[str]:
    reason = f": {solution.reason.rstrip('.')}." if solution.reason else "."
    if solution.lower_bound is None:
        yield f"No order fits the limits: {no_fit_text(solution)}."
        return
    least = counted(solution.lower_bound, _NOUNS[objective])
    yield f"No schedule{_within(region, objective)} needs fewer than {least}{reason}"
    yield from filter(None, [allowance_text(solution, objective)])
    if objective == "cycles" and region.size:
        busiest = busiest_resource(region)
        if f" {busiest.cycles} cycles" not in reason:
            yield f"The busiest resource alone needs {counted(busiest.cycles, 'cycle')}: {busiest.reason}."


def turning_sentences(explanation: Explanation) -> Iterator[str]:
    region, turn, value = explanation.region, explanation.turning_point, explanation.solution.value
    if value is None:
        return
    goal = counted(value, _NOUNS[explanation.objective])
    if turn is None:
        if explanation.gap and explanation.gap[0]:
            yield f"No pick does: the same order takes {goal} if some instructions wait on purpose."
        return
    rule = f', by the rule "{turn.rule}"' if turn.rule else ""
    side = "" if turn.top else ", made from the bottom"
    yield f"Pick {turn.number} of {region.size}{side}{rule}: {located(region, turn.instruction)}"
    if turn.proved and turn.at_least is None:
        yield "After it, no order fits the register limit (proved)."
    elif turn.proved:
        limited = _within(region, explanation.objective)
        yield f"After it, every order{limited} needs at least {turn.at_least}, where {goal} could be reached (proved)."
    else:
        later = f" It is proved out of reach after pick {turn.proved_after}." if turn.proved_after else ""
        yield (
            f"Not proved: before this pick {goal} can be reached, and after it no such order was found in time, "
            f"so the loss may come later.{later} A longer --time-limit may settle it."
        )
    yield f"This pick would have kept it: {located(region, turn.alternative)}"


def _within(region: Region, objective: Objective) -> str:
    return " within the limits" if region.limits and objective == "cycles" else ""
