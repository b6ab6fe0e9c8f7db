"""Runs several methods against one best result, a step at a time, until the gap closes or the time is up."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from optsched.hazards import Ints
from optsched.solver.clock import Clock

INFINITE = 1 << 40
Steps = Iterator[None]
LOG = None


class Standing(ABC):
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

    @property
    def settled(self) -> bool:
        return self.bound >= self.value or (self.target is not None and not self.bound <= self.target < self.value)

    @property
    def wanted(self) -> int:
        """The largest value that is worth finding."""
        return self.value - 1 if self.target is None else min(self.value - 1, self.target)

    def offer(self, order: Ints | None) -> None:
        """An equal order is taken too, so that local search can cross a plateau."""
        if order is not None:
            self.accept(order, self.measure(order))

    def accept(self, order: Ints, value: int, issue: Ints | None = None) -> None:
        with self._lock:
            if value <= self.value and value < INFINITE and not self.settled or value < self.value:
                if LOG and value < self.value:
                    LOG(self, "ub", value)
                self.order, self.value, self.issue = order, value, issue
        self._stop_if_settled()

    def prove(self, bound: int, reason: str) -> None:
        with self._lock:
            if bound > self.bound:
                if LOG:
                    LOG(self, "lb", bound)
                self.bound, self.reason = int(bound), reason
        self._stop_if_settled()

    def _stop_if_settled(self) -> None:
        if self.settled:
            self.clock.halt()

    def random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([abs(self.clock.options.seed), stream])


@dataclass
class Method:
    steps: Steps
    share: float = 1.0  # of the time, relative to the others
    spent: float = 0.0  # a start above 0 holds the method back


def race(standing: Standing, opening: Steps, methods: Callable[[], list[Method]]) -> None:
    """The opening runs alone. After it, each free thread takes a step of the method that is furthest behind."""
    clock = standing.clock
    if standing.settled or not clock.left:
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
        others = []
        try:
            while running() and next(opening, StopIteration) is None:
                pass
            if running():
                waiting.extend(methods())
                extra = 0 if clock.options.deterministic else clock.options.workers - 1
                others = [guarded(take_turns) for _ in range(min(extra, len(waiting) - 1))]
                take_turns()
                for thread in others:
                    thread.join()
        finally:
            clock.halt()

    # Compiled code cannot see Ctrl-C or the time, so this thread watches for both.
    leader = guarded(lead)
    try:
        clock.stopped.wait(None if clock.options.deterministic else min(clock.left, threading.TIMEOUT_MAX))
    except KeyboardInterrupt:
        clock.interrupted = True
    while leader.is_alive():
        clock.halt()
        leader.join(0.01)
    if failures:
        raise failures[0]
