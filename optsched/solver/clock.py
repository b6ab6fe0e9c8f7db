"""The budget of one solve."""

import threading
import time
from math import inf

import numpy as np

from optsched.solver.options import SolveOptions


class Clock:
    """Counts real seconds or, for a repeatable run, the estimates that each step charges."""

    def __init__(self, options: SolveOptions, reserve: float = 0.0) -> None:
        self.options = options
        self.stop = np.zeros(1, np.int64)  # compiled loops poll this
        self.stopped = threading.Event()
        self.interrupted = False
        self._limit = options.time_limit - reserve
        self._began = time.perf_counter()
        self._charged = 0.0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    @property
    def spent(self) -> float:
        return self._charged if self.options.deterministic else self.seconds

    @property
    def left(self) -> float:
        return 0.0 if self.interrupted else max(0.0, self._limit - self.spent)

    @property
    def work_left(self) -> float:
        """What a step must ration by itself. Real time needs none of that, since `stop` ends the step."""
        return self.left if self.options.deterministic else inf

    def charge(self, seconds: float) -> None:
        self._charged += seconds

    def start(self) -> None:
        self.stop[0] = 0
        self.stopped.clear()

    def halt(self) -> None:
        self.stop[0] = 1
        self.stopped.set()
