"""A strategy's parameters, and the values that each may take."""

import dataclasses
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from optsched.core.errors import OptschedError

Tunable = TypeVar("Tunable")
_LONGEST_QUOTE = 100  # characters of the user's text in an error


class Between(NamedTuple):
    """In `Annotated[int, Between(1, 32)]`, the range that tuning searches."""

    low: float
    high: float


class Ranking:
    """In `Annotated[tuple[str, ...], Ranking]`, says that tuning searches the orders of the items."""


class Subset(NamedTuple):
    """In `Annotated[tuple[str, ...], Subset(("a", "b"))]`, the items that tuning may add or take out."""

    items: tuple[str, ...]


class Fixed:
    """In `Annotated[bool, Fixed]`, keeps a parameter out of tuning."""


class Parameter(NamedTuple):
    name: str
    value: Any
    type: Any  # without its annotations
    marks: tuple[object, ...]

    @property
    def choices(self) -> tuple[Any, ...]:
        """The values of a `bool` or a `Literal`; otherwise none."""
        if self.type is bool:
            return (False, True)
        return get_args(self.type) if get_origin(self.type) is Literal else ()


def parameters_of(strategy: object) -> list[Parameter]:
    """The fields of a dataclass, in order. Any other object has none."""
    if not dataclasses.is_dataclass(strategy):
        return []
    try:
        lineage = [get_type_hints(each, include_extras=True) for each in type(strategy).__mro__]
    except NameError as error:
        raise OptschedError(f"cannot read the types of {type(strategy).__name__}'s fields: {error}") from None
    found = []
    for field in dataclasses.fields(strategy):
        # A subclass that only changes a default keeps the marks that it inherits.
        hints = [each[field.name] for each in lineage if field.name in each]
        hint = next((each for each in hints if get_origin(each) is Annotated), hints[0])
        kind, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        if field.init:
            found.append(Parameter(field.name, getattr(strategy, field.name), kind, tuple(marks)))
    return found


def with_parameters(strategy: Tunable, values: Mapping[str, object]) -> Tunable:
    """A copy of the strategy with these values, each converted to its field's type."""
    known = {parameter.name: parameter for parameter in parameters_of(strategy)}
    changes = {}
    for name, value in values.items():
        if name not in known:
            close = ", ".join(get_close_matches(name[:_LONGEST_QUOTE], known))
            advice = f"the nearest are: {close}" if close else f"its parameters are: {', '.join(known) or 'none'}"
            raise OptschedError(f"{type(strategy).__name__} has no parameter {name[:_LONGEST_QUOTE]!r}; {advice}")
        try:
            changes[name] = msgspec.convert(value, known[name].type)
        except (msgspec.ValidationError, TypeError) as error:
            raise OptschedError(f"parameter {name}: {str(error)[:_LONGEST_QUOTE]}") from None
    try:
        return dataclasses.replace(strategy, **changes) if changes else strategy  # type: ignore[type-var]
    except ValueError as error:  # from the strategy's own checks
        raise OptschedError(str(error)) from None


def check_ranking(name: str, chosen: tuple[str, ...], known: tuple[str, ...]) -> None:
    """For a strategy's `__post_init__`: a ranking holds known items, each at most once."""
    if len(set(chosen)) < len(chosen) or not set(chosen) <= set(known):
        raise ValueError(f"parameter {name} takes each of {', '.join(known)} at most once, and nothing else")


def check_positive(strategy: object, *names: str) -> None:
    """For a strategy's `__post_init__`."""
    for name in names:
        if getattr(strategy, name) < 1:
            raise ValueError(f"parameter {name} must be at least 1")


def check_at_most(strategy: object, most: int, *names: str) -> None:
    """For a strategy's `__post_init__`, where its time or memory grows with a parameter."""
    for name in names:
        if getattr(strategy, name) > most:
            raise ValueError(f"parameter {name} must be at most {most}")
