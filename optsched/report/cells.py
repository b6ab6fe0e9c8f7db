"""Numbers as every report words them."""

from collections.abc import Mapping

from optsched.analysis.results import Gap, RegionResult
from optsched.core.region import Limit
from optsched.core.schedule import Solution

LONGEST_NAME = 76


def percent(share: float | None) -> str:
    return "-" if share is None else f"{_hundredths(share)}%"


def _hundredths(share: float) -> str:
    return "<0.1" if 0 < share < 0.0005 else f"{100 * share:.1f}"  # only no gap at all reads as 0.0


def gap_text(gap: Gap | None) -> str:
    """One figure against a proved optimum, and a range against a bound."""
    if gap is None:
        return "-"
    at_least, at_most = gap
    if at_most is None:
        return f">={percent(at_least)}"
    return percent(at_least) if at_least == at_most else f"{_hundredths(at_least)}..{percent(at_most)}"


def solution_text(solution: Solution) -> str:
    """The value where it is proved, and otherwise the range that the optimum lies in."""
    if solution.status == "infeasible":
        return "-"
    if solution.value is None:
        return f">={solution.lower_bound}"
    return str(solution.value) if solution.status == "optimal" else f"{solution.lower_bound}..{solution.value}"


def proof_text(solution: Solution) -> str:
    return "proved" if solution.status == "optimal" else solution.status


def limits_text(limits: Mapping[Limit, int]) -> str:
    return ", ".join(f"{most} {limit}" for limit, most in limits.items()) or "none"


def machine_text(result: RegionResult) -> str:
    return result.machine or f"{result.target} as timed in its file".strip()


def short_name(name: str) -> str:
    """Mangled C++ names run to a thousand characters. JSON and CSV keep them whole."""
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 23]}...{name[-20:]}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
