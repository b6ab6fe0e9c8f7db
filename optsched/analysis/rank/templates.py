"""The instances of a C++ template, which are the configurations of a HIP kernel, from their mangled names."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from optsched.formats.symbols import split_symbol

_NUMBER = re.compile(r"L[bhijlmstxy](n?\d+)E")  # an argument that is a bool or an integer; `n` is a minus


class Instance(NamedTuple):
    template: str
    numbers: tuple[str, ...]  # among its arguments, at any depth


def instance_of(symbol: str) -> Instance | None:
    """None unless it is a function template, perhaps in namespaces."""
    name, rest = split_symbol(symbol)
    if not name or not rest.startswith("I"):
        return None
    return Instance(name, tuple(each.replace("n", "-") for each in _NUMBER.findall(rest)))


def instance_names(symbols: Iterable[str]) -> dict[str, str]:
    """Such as `gemm<128, 64>`, with the numbers that differ. Instances that no number tells apart are left out."""
    templates: dict[str, dict[str, tuple[str, ...]]] = {}
    for symbol in symbols:
        if instance := instance_of(symbol):
            templates.setdefault(instance.template, {})[symbol] = instance.numbers
    names = {}
    for template, instances in templates.items():
        rows = list(instances.values())
        for symbol, numbers in instances.items():
            telling = [x for at, x in enumerate(numbers) if any(row[at : at + 1] != (x,) for row in rows)]
            if rows.count(numbers) == 1:
                names[symbol] = f"{template}<{', '.join(telling)}>" if telling else template
    return names
