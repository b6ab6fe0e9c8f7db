"""Searches a strategy's parameters against the optima of a corpus. docs/tuning.md says how."""

from optsched.analysis.tune.tuning import TuneOptions, Tuning, tune

__all__ = ["TuneOptions", "Tuning", "tune"]
