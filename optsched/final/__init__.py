"""Final assembly, timed as written."""

from optsched.final.loops import read_loops
from optsched.final.score import KernelScore, LoopScore, score_assembly

__all__ = ["KernelScore", "LoopScore", "read_loops", "score_assembly"]
