"""Results as JSON, and back."""

from pathlib import Path

import msgspec
from msgspec import structs

from optsched.analysis.results import FORMAT, Results
from optsched.analysis.standings import breakdown, standings
from optsched.formats.files import read_text
from optsched.formats.json_text import decode_document, json_text


def results_json(results: Results) -> str:
    regions = tuple(structs.replace(each, region=None) for each in results.regions)
    document = msgspec.to_builtins(structs.replace(results, regions=regions))
    for region in document["regions"]:
        del region["region"]
    totals = {"summary": results.summary(), "standings": standings(results), "breakdown": breakdown(results)}
    return json_text(document | totals, expand=4)


def read_results(path: Path) -> Results:
    return decode_document(read_text(path), path, Results, FORMAT)
