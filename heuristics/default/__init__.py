"""The strategy `default`."""

from heuristics.default.strategy import Default

__all__ = ["Default"]
