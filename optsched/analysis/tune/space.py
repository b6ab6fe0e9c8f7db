"""A strategy's parameters as the dimensions that Optuna searches."""

from collections.abc import Iterable
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from optsched.parameters import Between, Fixed, Parameter, Ranking, Subset

Point = dict[str, Any]  # a value for each dimension
_SPREAD = 4  # a number with no range of its own is searched from a quarter of its value to four times it


class Space:
    """A ranking takes one dimension for each item's place, and a subset one for each item that it may hold."""

    def __init__(self, parameters: Iterable[Parameter]) -> None:
        self.dimensions: dict[str, BaseDistribution] = {}
        self.start: Point = {}  # the strategy as it is
        self.parameters: list[Parameter] = []
        for parameter in parameters:
            found = {} if Fixed in parameter.marks else _dimensions(parameter)
            self.parameters += [parameter] if found else []
            for name, (distribution, value) in found.items():
                self.dimensions[name], self.start[name] = distribution, value

    def values(self, point: Point) -> dict[str, Any]:
        """The parameters at a point."""
        values = {}
        for name, value, _, marks in self.parameters:
            items = {key.partition(":")[2]: point[key] for key in self.dimensions if key.startswith(f"{name}:")}
            if Ranking in marks:
                values[name] = tuple(sorted(value, key={item: items[str(item)] for item in value}.__getitem__))
            elif items:
                values[name] = tuple(item for item, held in items.items() if held)
            else:
                values[name] = point[name]
        return values


def _dimensions(parameter: Parameter) -> dict[str, tuple[BaseDistribution, Any]]:
    name, value, kind, marks = parameter
    if Ranking in marks:
        return {f"{name}:{item}": (FloatDistribution(0, 1), (at + 0.5) / len(value)) for at, item in enumerate(value)}
    if subset := next((mark for mark in marks if isinstance(mark, Subset)), None):
        items = dict.fromkeys([*value, *subset.items])
        return {f"{name}:{item}": (CategoricalDistribution((False, True)), item in value) for item in items}
    if parameter.choices:
        return {name: (CategoricalDistribution(parameter.choices), value)} if value in parameter.choices else {}
    if kind not in (int, float) or not isinstance(value, int | float):
        return {}
    usual = Between(*sorted((value / _SPREAD, value * _SPREAD))) if value else Between(0, _SPREAD)
    low, high = next((mark for mark in marks if isinstance(mark, Between)), usual)
    low, high = min(low, value), max(high, value)
    return {name: (IntDistribution(-int(-low // 1), int(high)) if kind is int else FloatDistribution(low, high), value)}
