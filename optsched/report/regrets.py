"""Regrets as a data set."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from optsched.analysis.regret import Regrets
from optsched.formats.json_text import json_text
from optsched.report.rows import Row, csv_of

FORMAT = "optsched-regrets/1"
COLUMNS = (
    *("region", "objective", "pick", "instruction", "op", "slot", "chosen"),
    *("regret_at_least", "regret_at_most", "proved", "value", "lower_bound"),
)


def regret_rows(found: Regrets | Iterable[Regrets]) -> list[Row]:
    """One row for each ready instruction at each pick, for `pandas.DataFrame`."""
    return [row for each in ([found] if isinstance(found, Regrets) else found) for row in _rows(each)]


def _rows(found: Regrets) -> Iterator[Row]:
    region = found.region
    for decision in found.decisions:
        for choice in decision.choices:
            index = choice.instruction
            cells = (
                *(region.name, found.objective, decision.pick, index),
                *(region.instructions[index].op, region.timings[index].slot, index == decision.chosen),
                *(choice.at_least, choice.at_most, choice.proved, choice.value, choice.lower_bound),
            )
            yield dict(zip(COLUMNS, cells, strict=True))


def regrets_csv(found: Iterable[Regrets]) -> str:
    return csv_of(COLUMNS, (row.values() for row in regret_rows(found)))


def regrets_json(found: Iterable[Regrets]) -> str:
    def entry(each: Regrets) -> dict[str, object]:
        region, fields = each.region, structs.asdict(each)
        del fields["region"]
        about = {"name": region.name, "instructions": region.size, "mode": region.mode, "limits": region.limits}
        return about | {"target": region.target, "machine": region.machine} | fields

    return json_text({"format": FORMAT, "regions": list(map(entry, found))}, expand=4)


def summary(found: Regrets) -> str:
    name, choices = found.region.name, [choice for each in found.decisions for choice in each.choices]
    if not found.decisions and found.solution.order is None:
        return f"{name}: " + ("no order fits the limits" if found.solution.no_order_fits else "no order was found")
    proved = sum(each.proved for each in choices)
    return f"{name}: {len(found.decisions)} picks, {len(choices)} choices, {proved} of their regrets proved"
