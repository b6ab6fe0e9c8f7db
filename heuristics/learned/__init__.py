"""A list scheduler whose rule is trained on the solver's schedules. docs/learned.md describes it."""

from heuristics.learned.strategy import Learned

__all__ = ["Learned"]
