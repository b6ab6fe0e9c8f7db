"""The strategy `coexec`."""

from heuristics.coexec.strategy import Coexec

__all__ = ["Coexec"]
