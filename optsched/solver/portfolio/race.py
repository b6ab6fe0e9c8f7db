"""Runs several methods against one best result, a step at a time, until the gap closes or the time is up."""

import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from optsched.solver.clock import Clock
from optsched.timing.hazards import Ints

INFINITE = 1 << 40
Steps = Iterator[None]


class Incumbent(ABC):
    """The best order so far, and the best bound."""

    def __init__(self, clock: Clock, target: int | None) -> None:
        self.clock, self.target = clock, target
        self.order: Ints | None = None
        self.issue: Ints | None = None  # only where it differs from the order's own timing
        self.value, self.bound, self.reason = INFINITE, -INFINITE, ""
        self._lock = threading.Lock()

    @abstractmethod
    def measure(self, order: Ints) -> int:
        """The value of a legal order; INFINITE if it breaks a limit."""

    @abstractmethod
    def opening(self) -> Steps:
        """The cheap first steps, which run alone."""

    @abstractmethod
    def methods(self) -> list["Method"]:
        """What follows the opening."""

    @property
    def best(self) -> Ints:
        """The best order, for methods, which run only once there is one."""
        assert self.order is not None
        return self.order

    @property
    def settled(self) -> bool:
        if self.target is not None:
            return not self.bound <= self.target < self.value
        return self.order is not None and self.clock.options.is_close_enough(self.value, self.bound)

    @property
    def wanted(self) -> int:
        """The largest value that is worth finding."""
        return self.value - 1 if self.target is None else min(self.value - 1, self.target)

    def offer(self, order: Ints | None, issue: Ints | None = None) -> None:
        """An equal order is taken too, so that local search can cross a plateau. `issue` is a timing to consider."""
        if order is not None:
            self.accept(order, self.measure(order))

    def accept(self, order: Ints, value: int, issue: Ints | None = None) -> None:
        with self._lock:
            if value < self.value or (value == self.value < INFINITE and not self.settled):
                self.order, self.value, self.issue = order, value, issue
        self._stop_if_settled()

    def prove(self, bound: int, reason: str) -> None:
        with self._lock:
            if bound > self.bound:
                self.bound, self.reason = int(bound), reason
        self._stop_if_settled()

    def _stop_if_settled(self) -> None:
        if self.settled:
            self.clock.halt()

    def random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.clock.options.seed % 2**64, stream % 2**32])


@dataclass
class Method:
    steps: Steps
    share: float = 1.0  # of the time, relative to the others
    spent: float = 0.0  # a start above 0 holds the method back


def race(incumbent: Incumbent) -> None:
    """The opening runs alone. After it, each free thread takes a step of the method that is furthest behind."""
    clock = incumbent.clock
    if incumbent.settled or not clock.left:
        return
    clock.start()
    waiting: list[Method] = []
    failures: list[BaseException] = []
    lock = threading.Lock()

    def running() -> bool:
        return not clock.stop[0] and clock.left > 0

    def take_turns() -> None:
        while running():
            with lock:
                if not waiting:
                    return
                method = min(waiting, key=lambda each: each.spent / each.share)
                waiting.remove(method)
            began = clock.spent
            clock.charge(1e-3)
            if next(method.steps, StopIteration) is None:
                method.spent += clock.spent - began
                with lock:
                    waiting.append(method)

    def guarded(work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                work()
            except BaseException as error:
                failures.append(error)
                clock.halt()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def lead() -> None:
        opening = incumbent.opening()
        try:
            while running() and next(opening, StopIteration) is None:
                pass
            if running():
                waiting.extend(incumbent.methods())
                extra = 0 if clock.options.deterministic else clock.options.workers - 1
                others = [guarded(take_turns) for _ in range(min(extra, len(waiting) - 1))]
                take_turns()
                for thread in others:
                    thread.join()
        finally:
            clock.halt()

    # Compiled code cannot see Ctrl-C or the time, so this thread watches for both.
    leader, interval = guarded(lead), sys.getswitchinterval()
    # A thread back from compiled code waits this long for its turn in Python, and does so thousands of times.
    sys.setswitchinterval(min(interval, 1e-4))
    try:
        while not clock.stopped.wait(0.1 if clock.options.deterministic else min(clock.left, 0.1)):
            if not (clock.left or clock.options.deterministic):
                break
    except KeyboardInterrupt:
        clock.interrupted = True
    while leader.is_alive():
        clock.halt()
        leader.join(0.01)
    sys.setswitchinterval(interval)
    if failures:
        raise failures[0]
