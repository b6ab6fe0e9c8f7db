"""Runs a strategy's code so that whatever it does becomes one line that says where, and spoils nothing else."""

import mmap
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import NamedTuple, TypeVar

from optsched.core.errors import OptschedError
from optsched.core.settings import number_in

Result = TypeVar("Result")

TIME_VARIABLE, MEMORY_VARIABLE = "OPTSCHED_STRATEGY_TIMEOUT", "OPTSCHED_STRATEGY_MEMORY"
SECONDS, GIGABYTES = 20.0, 2.0  # for one call
INSTRUCTIONS = 1000  # a larger region has that time for each so many
CHECK_EVERY = 0.1  # seconds
_OURS = str(Path(__file__).parent)


class StrategyError(OptschedError):
    """A strategy that cannot be loaded, or that fails."""


class OverLimitError(StrategyError):
    """A strategy that had to be stopped."""


class _Stop(BaseException):
    """Not an `Exception`, which the strategy might catch."""


class Limits(NamedTuple):
    seconds: float
    gigabytes: float  # more than it began with

    @classmethod
    def for_size(cls, instructions: int) -> "Limits | None":
        """None if the user has turned them off."""
        seconds = number_in(TIME_VARIABLE, SECONDS, "seconds") * max(1, instructions / INSTRUCTIONS)
        return cls(seconds, number_in(MEMORY_VARIABLE, GIGABYTES, "gigabytes")) if seconds else None

    def watch(self, process: int, slack: float = 1.0) -> Callable[[], str]:
        """A function that says which limit the process has gone over since now, if any."""
        began, held = time.monotonic(), _resident_bytes(process)

        def excess() -> str:
            if time.monotonic() - began > self.seconds * slack:
                return f"it did not end in {self.seconds:g} s ({TIME_VARIABLE} sets this)"
            if 0 < self.gigabytes * slack * 2**30 < _resident_bytes(process) - held:
                return f"it took over {self.gigabytes:g} GB of memory ({MEMORY_VARIABLE} sets this)"
            return ""

        return excess


def guarded(who: str, action: Callable[[], Result], limits: Limits | None = None) -> Result:
    """What it prints goes to standard error. Only the main thread can do that, or enforce limits."""
    is_main = threading.current_thread() is threading.main_thread()
    try:
        with redirect_stdout(sys.stderr) if is_main else nullcontext(), _enforcing(limits if is_main else None):
            return action()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(_OURS)]
        place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
        if isinstance(error, _Stop):
            traceback.clear_frames(error.__traceback__)  # they hold its memory
            raise OverLimitError(f"{who} was stopped{place}: {error}") from None
        raise StrategyError(f"{who} raised {type(error).__name__}{place}: {error}") from error


@contextmanager
def _enforcing(limits: Limits | None) -> Iterator[None]:
    """A timer that the program has set is left alone."""
    if limits is None or not hasattr(signal, "setitimer") or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    excess, is_running = limits.watch(os.getpid()), True

    def check(*_: object) -> None:
        if is_running and (cause := excess()):
            raise _Stop(cause)

    previous = signal.signal(signal.SIGALRM, check)
    try:
        signal.setitimer(signal.ITIMER_REAL, CHECK_EVERY, CHECK_EVERY)
        yield
    finally:
        is_running = False
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _resident_bytes(process: int) -> int:
    """0 where the system does not say."""
    try:
        return int(Path(f"/proc/{process}/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except (OSError, IndexError):
        return 0
