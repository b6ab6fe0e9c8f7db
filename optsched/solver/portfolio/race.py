"""Runs several methods against one best result, a step at a time, until the gap closes or the time is up."""

import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from optsched.solver.clock import Clock
from optsched.timing.hazards import Ints

INFINITE = 1 << 40
Steps = Iterator[None]
T = TypeVar("T")


class Incumbent(ABC):
    """The best order so far, and the best bound."""

    def __init__(self, clock: Clock, target: int | None) -> None:
        self.clock, self.target = clock, target
        self.order: Ints | None = None
        self.issue: Ints | None = None  # only where it differs from the order's own timing
        self.value, self.bound, self.reason = INFINITE, -INFINITE, ""
        self._lock = threading.Lock()
        self._history: list[tuple[float, int, int]] = []  # the time, the value and the bound before each change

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
            if value < self.value:
                self._history.append((self.clock.spent, self.value, self.bound))
            if value < self.value or (value == self.value < INFINITE and not self.settled):
                self.order, self.value, self.issue = order, value, issue
        self._stop_if_settled()

    def prove(self, bound: int, reason: str) -> None:
        with self._lock:
            if bound > self.bound:
                self._history.append((self.clock.spent, self.value, self.bound))
                self.bound, self.reason = int(bound), reason
        self._stop_if_settled()

    def gains_since(self, seconds: float) -> tuple[int, int]:
        """How far the value has fallen and the bound has risen."""
        value, bound = next((each[1:] for each in self._history if each[0] >= seconds), (self.value, self.bound))
        return value - self.value, self.bound - bound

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
    price: Callable[[], float] = lambda: 1  # how many times its seconds count just now


def timed(steps: Generator[None, None, T], clock: Clock) -> Generator[None, None, tuple[T, float]]:
    """What the steps return, and their own seconds: other methods run between them."""
    seconds = 0.0
    while True:
        began = clock.spent
        try:
            next(steps)
        except StopIteration as end:
            return end.value, seconds + clock.spent - began
        seconds += clock.spent - began
        yield


def race(incumbent: Incumbent) -> None:
    """The opening runs alone. After it, each free thread takes a step of the method that is furthest behind."""
    clock = incumbent.clock
    if incumbent.settled or not clock.left:
        return
    clock.start()
    runners, interval = _Runners(incumbent), sys.getswitchinterval()
    leader = runners.thread(runners.lead)
    try:
        # A thread back from compiled code waits this long for its turn in Python, and does so thousands of times.
        sys.setswitchinterval(min(interval, 1e-4))
        leader.start()
        # Compiled code cannot see Ctrl-C or the time, so this thread watches for both.
        while not clock.stopped.wait(0.1 if clock.options.deterministic else min(clock.left, 0.1)):
            if not (clock.left or clock.options.deterministic):
                break
    except KeyboardInterrupt:
        clock.interrupted = True
    finally:
        clock.halt()
        sys.setswitchinterval(interval)
    if leader.is_alive():
        leader.join()
    if runners.failures:
        raise runners.failures[0]


class _Runners:
    """The threads of one race."""

    def __init__(self, incumbent: Incumbent) -> None:
        self._incumbent, self._clock, self._lock = incumbent, incumbent.clock, threading.Lock()
        self._waiting: list[Method] = []
        self.failures: list[BaseException] = []

    def thread(self, work: Callable[[], None]) -> threading.Thread:
        """A failure in it ends the race."""

        def run() -> None:
            try:
                work()
            except BaseException as error:
                self.failures.append(error)
                self._clock.halt()

        return threading.Thread(target=run, daemon=True)

    def lead(self) -> None:
        opening, options = self._incumbent.opening(), self._clock.options
        while self._is_running() and next(opening, StopIteration) is None:
            pass
        if self._is_running():
            self._waiting = self._incumbent.methods()
            count = 1 if options.deterministic else min(options.workers, len(self._waiting))
            threads = [self.thread(self._take_turns) for _ in range(count)]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        self._clock.halt()

    def _is_running(self) -> bool:
        return not self._clock.stop[0] and self._clock.left > 0

    def _take_turns(self) -> None:
        while self._is_running():
            with self._lock:
                if not self._waiting:
                    return
                method = min(self._waiting, key=lambda each: each.spent / each.share)
                self._waiting.remove(method)
            began, price = self._clock.spent, method.price()
            self._clock.charge(1e-3)
            if next(method.steps, StopIteration) is None:
                method.spent += (self._clock.spent - began) * price
                with self._lock:
                    self._waiting.append(method)
