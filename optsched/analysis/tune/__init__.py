"""Searches a strategy's parameters or a compiler's flags. docs/tuning.md says how."""

from optsched.analysis.tune.search import TuneOptions
from optsched.analysis.tune.tuning import Tuning, tune

__all__ = ["TuneOptions", "Tuning", "tune"]
