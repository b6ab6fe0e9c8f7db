"""Processes and temporary folders that end with this process, even if it is told to terminate.

While any exists, SIGTERM and SIGHUP first remove them all, and then end the process as they would have. A program's
own handlers for those signals are left alone.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Registry:
    def __init__(self) -> None:
        self.removers: dict[object, Callable[[], object]] = {}
        self.lock = threading.RLock()
        self.is_adding = False
        self.postponed: int | None = None  # a signal that came while the main thread was adding


_registry = _Registry()


@contextmanager
def watching() -> Iterator[None]:
    """Only the main thread can handle signals, so it enters this on behalf of the threads that it starts."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [each for each in _ENDING if is_main and signal.getsignal(each) == signal.SIG_DFL]
    for each in taken:
        signal.signal(each, _end)
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)


@contextmanager
def owning(make: Callable[[], T], remove: Callable[[T], object]) -> Iterator[T]:
    """What `make` gives, until it is removed: on leaving, or on termination. `remove` may be called twice."""
    key, registry = object(), _registry
    with watching():
        try:
            with registry.lock:
                registry.is_adding = True
                try:
                    made = make()
                    registry.removers[key] = lambda: remove(made)
                finally:
                    registry.is_adding = False
                    if registry.postponed:
                        _end(registry.postponed)
            yield made
        finally:
            if key in registry.removers:
                registry.removers[key]()
                del registry.removers[key]


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with owning(lambda: tempfile.mkdtemp(prefix="optsched-"), lambda x: shutil.rmtree(x, ignore_errors=True)) as name:
        yield Path(name)


@contextmanager
def started(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """A program, in a session of its own so that a wrapper script's children end with it."""
    with owning(lambda: subprocess.Popen(command, start_new_session=True, **options), stop) as process, process:
        try:
            yield process
        finally:
            stop(process)


def stop(process: "subprocess.Popen[Any]") -> None:
    if process.returncode is not None:
        return
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _end(number: int, _frame: object = None) -> None:
    _registry.lock.acquire()  # for good: no other thread may add anything
    if _registry.is_adding:
        _registry.postponed = number
        _registry.lock.release()
        return
    for each in _ENDING:
        signal.signal(each, signal.SIG_IGN)
    for remove in reversed(list(_registry.removers.values())):
        with suppress(Exception):
            remove()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container is not ended by a signal


def _forget() -> None:
    """A forked process owns nothing of its parent's."""
    global _registry
    _registry = _Registry()
    for each in _ENDING:
        if signal.getsignal(each) is _end:
            signal.signal(each, signal.SIG_DFL)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
