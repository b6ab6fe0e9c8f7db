"""Shares one time limit among the parts of an analysis."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from optsched.solver.budget import Budget
from optsched.solver.options import SolveOptions


class Plan:
    """Each part gets its share, by weight, of the time that the parts before it have left."""

    def __init__(self, options: SolveOptions, weights: Mapping[str, float]) -> None:
        self._options, self._waiting, self._whole = options, dict(weights), Budget(options)

    def __contains__(self, name: str) -> bool:
        return name in self._waiting

    @contextmanager
    def part(self, name: str) -> Iterator[Budget]:
        """A part with no weight gets no time."""
        options = self._whole.options(self._take(name))
        budget = Budget(options)
        yield budget
        self._whole.count(options.time_limit - budget.left)

    def fixed_share(self, name: str) -> SolveOptions:
        """For a first part that is cached, whose limit must be the same in every run."""
        seconds = self._take(name) * self._options.time_limit
        self._whole.count(seconds)
        return replace(self._options, time_limit=seconds)

    def _take(self, name: str) -> float:
        total = sum(self._waiting.values())
        return self._waiting.pop(name, 0) / (total or 1)
