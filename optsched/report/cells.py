"""Numbers as every report words them."""

import re
from collections.abc import Mapping, Sequence

from optsched.analysis.results import Gap, RegionResult
from optsched.core.region import Freedom, Limit
from optsched.core.schedule import Objective, Solution

_FREEDOMS: dict[Freedom, str] = {
    "rematerialisation": "rematerialises cheap values",
    "file-move": "moves values between VGPRs and AGPRs",
    "packed-split": "splits packed instructions under an MFMA",
    "dual-issue": "pairs instructions for dual issue",
    "removal": "removes copies and other needless instructions",
    "merged-wait": "merges fences and waits",
    "hoisting": "moves constants out of the loop",
}


def percent(share: float | None) -> str:
    return "-" if share is None else f"{_hundredths(share)}%"


def _hundredths(share: float) -> str:
    return "<0.1" if 0 < share < 0.0005 else f"{100 * share:.1f}"  # only no gap at all reads as 0.0


def cycles_text(cycles: float) -> str:
    return f"{cycles:.1f}".removesuffix(".0")


def gap_text(gap: Gap | None) -> str:
    """One figure against a proved optimum, and a range against a bound."""
    if gap is None:
        return "-"
    at_least, at_most = gap
    if at_most is None:
        return f">={percent(at_least)}"
    return percent(at_least) if at_least == at_most else f"{_hundredths(at_least)}..{percent(at_most)}"


def interval_text(interval: tuple[float, float] | None) -> str:
    """A confidence interval of gaps. Two dots are kept for what is not proved."""
    return "-" if interval is None else f"{_hundredths(interval[0])}-{percent(interval[1])}"


def solution_text(solution: Solution) -> str:
    """The value where it is proved, and otherwise the range that the optimum lies in."""
    if solution.status == "infeasible":
        return "-"
    if solution.value is None:
        return f">={solution.lower_bound}"
    return str(solution.value) if solution.status == "optimal" else f"{solution.lower_bound}..{solution.value}"


def proof_text(solution: Solution) -> str:
    if solution.by_reordering == "optimal":
        return "best order"
    return "proved" if solution.status == "optimal" else solution.status


def freedoms_text(freedoms: Sequence[Freedom]) -> str:
    """A clause, such as "LLVM merges fences and waits"."""
    *others, last = (_FREEDOMS[each] for each in freedoms)
    return f"LLVM {', '.join(others)}{' or ' * bool(others)}{last}"


def no_fit_text(solution: Solution) -> str:
    """Why an infeasible solution is so."""
    despite = f", even if {freedoms_text(solution.allows_for)}" if solution.allows_for else ""
    return solution.reason.rstrip(".") + despite


def allowance_text(solution: Solution, objective: Objective) -> str:
    """What keeps a solution from being a proof, if that is the compiler's freedom. Otherwise empty."""
    if not solution.allows_for or solution.status == "infeasible":
        return ""
    freedoms = freedoms_text(solution.allows_for)
    if solution.by_reordering == "infeasible":
        return f"No order fits the limits as the code stands, but one may if {freedoms}."
    if solution.by_reordering == "optimal":
        proved = f"No order takes fewer than {solution.value} {objective} (proved)."
        return f"{proved} The compiler might reach {solution.lower_bound} by other means: if {freedoms}."
    if solution.reordering_bound is not None:
        proved = f"No order takes fewer than {solution.reordering_bound} {objective}."
        return f"{proved} The lower bound of {solution.lower_bound} also holds if {freedoms}."
    return f"The bound on {objective} also holds if {freedoms}."


def limits_text(limits: Mapping[Limit, int]) -> str:
    return ", ".join(f"{most} {limit}" for limit, most in limits.items()) or "none"


def machine_text(result: RegionResult) -> str:
    return result.machine or f"{result.target} as timed in its file".strip()


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], separator: str = ", ", most: int = 10) -> str:
    names = list(dict.fromkeys(names))
    more = len(names) - most
    return separator.join(names[:most]) + (f", and {more} more" if more > 0 else "")


def signed(change: float | None) -> str:
    return "-" if change is None else f"{'+' if change > 0 else '-' if change < 0 else ''}{percent(abs(change))}"


def error_text(predicted: float, measured: float) -> str:
    return signed(round(predicted / measured - 1, 3) if measured else None)


def brief(reason: str) -> str:
    """A broken edge without the text of its two instructions."""
    return re.sub(r"(?<=instruction )(\d+) \(.*?\)(?= to instruction \d|$)", r"\1", reason)
