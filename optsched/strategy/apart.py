"""Runs a strategy in a process of its own, where even a crash or a loop in native code harms nothing.

The process lasts from one region to the next, so whatever the strategy has loaded or remembered stays. It has a copy of
the strategy, so it is started again once the caller has changed the original.
"""

import os
import random
import reprlib
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, TypeVar

from optsched.leftovers import owning
from optsched.strategy.guard import CHECK_EVERY, Limits, OverLimitError, StrategyError

Result = TypeVar("Result")

MOST_PROCESSES = 8  # a search of parameters makes a new strategy for each trial
_SLACK = 1.25  # the process first has the chance to stop itself, and to say at which line
_MOST_COMPARED = 1000  # items in each of a strategy's containers, and characters in anything else


class _Process:
    def __init__(self, strategy: object) -> None:
        self.strategy = strategy  # held, so that no other takes its id
        self.inherited = _inheritance(strategy)
        self.link, theirs = Pipe()
        self.status: int | None = None
        sys.stderr.flush()
        chance = random.getstate()
        self.pid = os.fork()
        if not self.pid:
            random.setstate(chance)  # Python seeds it afresh, which would undo the strategy's own seed
            self.link.close()
            _serve(strategy, theirs)
        theirs.close()

    def end(self) -> None:
        """With any that it has started."""
        if self.status is None:
            for kill in (os.killpg, os.kill):
                with suppress(OSError):
                    kill(self.pid, signal.SIGKILL)
            self.status = -signal.SIGKILL
            with suppress(ChildProcessError):
                self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            self.link.close()


def _inheritance(strategy: object) -> object:
    """What a caller may change between two regions, and the strategy's process would not see."""
    brief = reprlib.Repr()
    brief.maxdict = brief.maxlist = brief.maxtuple = brief.maxset = brief.maxstring = brief.maxother = _MOST_COMPARED
    return brief.repr(getattr(strategy, "__dict__", strategy)), dict(os.environ)


class _OfThisThread(threading.local):
    def __init__(self) -> None:
        self.processes: dict[int, _Process] = {}  # by the strategy's id, the last used last


_own = _OfThisThread()


def ask_apart(who: str, limits: Limits, strategy: object, question: Callable[[Any], Result]) -> Result:
    """`question(strategy)`. It is pickled, and must raise only `StrategyError`."""
    processes = _own.processes
    if id(strategy) in processes and processes[id(strategy)].inherited != _inheritance(strategy):
        processes.pop(id(strategy)).end()
    process = processes.pop(id(strategy), None) or _Process(strategy)
    if len(processes) >= MOST_PROCESSES:
        processes.pop(next(iter(processes))).end()
    with owning(lambda: process, lambda each: None if id(strategy) in processes else each.end()):
        answer: Result | StrategyError = _answer(who, limits, process, question)
        if not isinstance(answer, OverLimitError):
            processes[id(strategy)] = process
    if isinstance(answer, StrategyError):
        raise answer
    return answer


def _answer(who: str, limits: Limits, process: _Process, question: object) -> Any:
    excess = limits.watch(process.pid, _SLACK)
    try:
        process.link.send(question)
        while not process.link.poll(CHECK_EVERY):
            if cause := excess():
                return OverLimitError(f"{who} was stopped: {cause}")
        return process.link.recv()
    except (EOFError, OSError):
        process.end()
        status = process.status or 0
        how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended its process with status {status}"
        raise StrategyError(f"{who} {how}") from None


def _serve(strategy: object, link: Connection) -> NoReturn:
    """Until the other end is closed."""
    try:
        os.setsid()
        os.dup2(2, 1)  # for what native code and other programs print
        while True:
            question = link.recv()
            try:
                answer = question(strategy)
            except StrategyError as error:
                answer = type(error)(str(error))  # once Dask is loaded, its traceback would be pickled too
            sys.stderr.flush()
            link.send(answer)
    except EOFError:
        pass
    except Exception:  # ours, and not the strategy's; the parent sees only that the process has gone
        traceback.print_exc()
    finally:
        with suppress(OSError):
            os.killpg(os.getpid(), signal.SIGKILL)  # with any process that it has started
        os._exit(1)


def _forget() -> None:
    """A forked process has none of its parent's, and must not keep their pipes open."""
    for process in _own.processes.values():
        process.link.close()
    _own.processes.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
