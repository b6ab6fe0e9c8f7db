"""Results as text, and back."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from optsched.analysis.results import RegionResult, Results
from optsched.core.errors import InputError
from optsched.report import render as of_results
from optsched.report.json_report import read_results

if TYPE_CHECKING:
    from optsched.analysis.compare.comparison import Comparison
    from optsched.analysis.explain.explanation import Explanation
    from optsched.analysis.rank.ranks import Ranks


def render(
    results: "Results | RegionResult | Comparison | Ranks | Explanation",
    format: of_results.ReportFormat = "table",
    *,
    details: bool = False,
) -> str:
    """The report that the command of the same name prints."""
    if format not in (formats := get_args(of_results.ReportFormat)):
        raise InputError(f"the format is one of {', '.join(formats)}, not {format!r}")
    if isinstance(results, RegionResult):
        results = Results(regions=(results,))
    if isinstance(results, Results):
        return of_results.render(results, format, details=details)
    return _other_report(results, format, details)


def _other_report(found: object, format: of_results.ReportFormat, details: bool) -> str:
    # These are slow to import, and most programs need none.
    from optsched.analysis.compare.comparison import Comparison
    from optsched.analysis.explain.explanation import Explanation
    from optsched.analysis.rank.ranks import Ranks
    from optsched.report import comparison, explanation, ranking

    if isinstance(found, Ranks):
        return ranking.render_ranks(found, format, details)
    if isinstance(found, Comparison) and format != "csv":
        return comparison.render_comparison(found, format, details)
    if isinstance(found, Explanation) and format == "json":
        return explanation.explanation_json(found)
    if isinstance(found, Explanation) and format == "table":
        return explanation.explanation_text(found, details=details)
    raise InputError(f"`render` has no {format} report of the type {type(found).__name__}")


def load_results(path: str | PathLike[str]) -> Results:
    """What `--format json` printed."""
    return read_results(Path(path))
