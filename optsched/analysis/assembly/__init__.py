"""Final assembly, timed as written."""

from optsched.analysis.assembly.loops import read_loops
from optsched.analysis.assembly.score import KernelScore, LoopScore, score_assembly

__all__ = ["KernelScore", "LoopScore", "read_loops", "score_assembly"]
