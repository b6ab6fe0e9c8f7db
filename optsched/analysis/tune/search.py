"""The search itself, whatever is tuned and whatever the aim, and what each change that it finds is worth."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from optsched.analysis.runner import Observer
from optsched.analysis.tune.flags import Flags
from optsched.core.errors import InputError, OptschedError
from optsched.parameters import parameters_of, with_parameters
from optsched.running.cache import digest
from optsched.strategy import Strategy

if TYPE_CHECKING:
    from optsched.analysis.tune.space import Point

Values = dict[str, Any]
Subject = Strategy | Flags
_REPORT_EVERY = 20  # trials
NEGLIGIBLE = 0.0005  # a change that is worth less of the loss is taken back


@dataclass(frozen=True)
class TuneOptions:
    trials: int = 100  # in all, with those that the study already holds
    held_out: float = 0.3  # the share of functions that the search never sees
    study: Path | None = None

    def __post_init__(self) -> None:
        if self.trials < 1 or not 0 <= self.held_out <= 0.9:
            raise InputError("`trials` must be 1 or more, and `held_out` from 0 to 0.9")


class Change(Struct, frozen=True):
    parameter: str
    stock: Any
    tuned: Any
    worth: float  # how much the search's loss rises when only this change is taken back


class Found(NamedTuple):
    changes: list[Change]  # those that matter most come first
    trials: int
    failed_trials: int
    interrupted: bool

    @property
    def values(self) -> Values:
        return {each.parameter: each.tuned for each in self.changes}


class Searcher:
    """It raises at once if the subject cannot be tuned."""

    def __init__(self, subject: Subject, options: TuneOptions, seed: int, observer: Observer) -> None:
        if find_spec("optuna") is None:
            raise OptschedError('tuning needs Optuna: install it with `pip install ".[tune]"` in a clone of optsched')
        from optsched.analysis.tune.space import Space

        self._subject, self._options, self._seed, self._observer = subject, options, seed, observer
        self._space = Space(subject.parameters if isinstance(subject, Flags) else parameters_of(subject))
        if not self._space.dimensions:
            raise OptschedError(f"{type(subject).__name__} has no parameters to tune: they are a dataclass's fields")

    def open(self, stock: object, problems: object, optima: Sequence[int] = ()) -> list[int]:
        """Resumes the search that had these problems and stock results. It gives the optima that it began with."""
        from optsched.analysis.tune.study import Study

        key = digest(_identity(self._subject), list(self._space.dimensions), stock, problems)
        self._study = Study(self._options.study, key, list(optima))
        return self._study.search.optima

    def run(self, loss: Callable[[Values], float]) -> Found:
        """A trial fails if `loss` raises one of our errors. Ctrl-C ends the search and keeps its best."""
        space, search, stock = self._space, self._study.search, self._space.values(self._space.start)

        def changed(values: Values) -> Values:
            return {name: value for name, value in values.items() if value != stock[name]}

        known = {repr(changed(space.values(each.point))): each.loss for each in search.trials}

        def loss_with(values: Values) -> float | None:
            if (key := repr(changed(values))) not in known:
                try:
                    known[key] = loss(changed(values))
                except OptschedError:
                    known[key] = None
            return known[key]

        def trial(point: "Point") -> float | None:
            if (done := len(search.trials)) % _REPORT_EVERY == 0:
                self._observer.announce(f"Trial {done + 1} of {self._options.trials}")
            return loss_with(space.values(point))

        interrupted = False
        try:
            self._study.run(space, trial, self._options.trials, self._seed, self._each_flag_alone())
        except KeyboardInterrupt:
            interrupted = True
        changes = _worthwhile(stock, changed(space.values(search.best())) if search.trials else {}, loss_with)
        return Found(changes, len(search.trials), sum(each.loss is None for each in search.trials), interrupted)

    def _each_flag_alone(self) -> "list[Point]":
        """Most flags do harm, so a random set of them says little."""
        choices = self._subject.choices if isinstance(self._subject, Flags) else {}
        return [self._space.start | {name: flag} for name, flags in choices.items() for flag in flags]


def stored_values(subject: Subject, values: Values) -> Values:
    """Every parameter, so that a later change of defaults does not alter the result."""
    if isinstance(subject, Flags):
        return {"flags": subject.column_with(values).flags}
    return {each.name: each.value for each in parameters_of(with_parameters(subject, values)) if _storable(each.value)}


def _identity(subject: Subject) -> object:
    """Changes with a strategy's parameters or its code, so that a study never mixes two strategies' trials."""
    if isinstance(subject, Flags):
        return subject.identity
    try:
        return repr(subject), inspect.getsource(type(subject))
    except (OSError, TypeError):
        return repr(subject), ""


def _storable(value: object) -> bool:
    return all(map(_storable, value)) if isinstance(value, tuple) else isinstance(value, bool | int | float | str)


def _worthwhile(stock: Values, kept: Values, loss: Callable[[Values], float | None]) -> list[Change]:
    """The changes that pay. The others are taken back, since they can only fit the regions that were searched."""

    def cost(values: Values) -> float:
        return math.inf if (known := loss(values)) is None else known

    def without(name: str) -> Values:
        return {other: value for other, value in kept.items() if other != name}

    best = cost(kept)
    for name in list(kept):
        if (simpler := cost(without(name))) < best + NEGLIGIBLE:
            kept, best = without(name), simpler
    if cost({}) <= best:
        return []
    changes = [Change(name, stock[name], value, min(1.0, cost(without(name)) - best)) for name, value in kept.items()]
    return sorted(changes, key=lambda change: -change.worth)
