"""The trials of a search, saved after each so that it can resume."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

import optuna
from msgspec import Struct
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from optsched.analysis.tune.space import Point, Space
from optsched.core.errors import InputError
from optsched.formats.files import read_text, write_text
from optsched.formats.json_text import decode_document, json_text

FORMAT = "optsched-study/1"
# After so many trials, only every fourth is free. The others vary the best, which pays more among many dimensions.
_EXPLORING, _EXPLORE_EVERY = 30, 4


class Trial(Struct):
    point: dict[str, bool | int | float | str | None]
    loss: float | None  # None if the strategy failed


class Search(Struct):
    optima: list[int]  # that the losses are measured from, so that old and new trials compare
    trials: list[Trial] = []

    def best(self) -> Point:
        return min(self.trials, key=lambda trial: float("inf") if trial.loss is None else trial.loss).point


class StudyFile(Struct):
    format: str
    searches: dict[str, Search]  # by a digest of the strategy and the regions, so that no search overwrites another


class Study:
    def __init__(self, path: Path | None, key: str, optima: list[int]) -> None:
        self._path, self._stored = path, StudyFile(FORMAT, {})
        if path is not None and path.exists():
            self._stored = decode_document(read_text(path), path, StudyFile, FORMAT)
        self.search = self._stored.searches.setdefault(key, Search(optima))
        if len(self.search.optima) != len(optima):
            raise InputError("the study is damaged: its optima do not fit its regions", path)

    def run(
        self, space: Space, loss: Callable[[Point], float | None], trials: int, seed: int, first: Sequence[Point] = ()
    ) -> None:
        """Until there are so many trials in all. They begin with the strategy as it is, and then with `first`."""
        done = self.search.trials
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=(seed + len(done)) % 2**32))
        try:
            for trial in (each for each in done if each.loss is not None):
                frozen = optuna.trial.create_trial(params=trial.point, distributions=space.dimensions, value=trial.loss)
                study.add_trial(frozen)
        except (ValueError, TypeError) as error:
            raise InputError(f"the study is damaged: {error}", self._path) from None
        planned = [space.start, *first]
        while len(done) < trials:
            if len(done) < len(planned):
                study.enqueue_trial(planned[len(done)])
            elif (first or len(done) >= _EXPLORING) and len(done) % _EXPLORE_EVERY:
                study.enqueue_trial(_near(self.search.best(), space, random.Random(f"{seed} {len(done)}")))
            asked = study.ask(space.dimensions)
            done.append(Trial(asked.params, loss(asked.params)))
            failed = done[-1].loss is None
            study.tell(asked, done[-1].loss, optuna.trial.TrialState.FAIL if failed else None)
            if self._path is not None:
                write_text(self._path, json_text(self._stored, expand=4))


def _near(point: Point, space: Space, chance: random.Random) -> Point:
    """The point with a few dimensions drawn afresh."""
    near = dict(point)
    for name in chance.sample(sorted(point), min(len(point), chance.randint(2, 5))):
        match space.dimensions[name]:
            case CategoricalDistribution(choices=choices):
                near[name] = chance.choice(choices)
            case IntDistribution(low=low, high=high):
                near[name] = chance.randint(low, high)
            case FloatDistribution(low=least, high=most):
                near[name] = chance.uniform(least, most)
    return near
