"""The strategy `pipeline`."""

from heuristics.pipeline.strategy import Pipeline

__all__ = ["Pipeline"]
