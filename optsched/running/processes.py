"""Runs numbered tasks in forked processes, which inherit the regions, the compiled solver and users' strategies.

The standard pools do not serve here: when one worker dies they fail or hang every task, and they cannot pass Ctrl-C
on to a solve and then collect its best so far.
"""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from optsched.leftovers import owning

Outcome = TypeVar("Outcome")

CAN_FORK = "fork" in multiprocessing.get_all_start_methods()
_GRACE = 0.5  # seconds for workers to answer a Ctrl-C that reached them directly, as a terminal's does
_CLEARING_UP = 2.0  # seconds


def run_in_processes(work: Callable[[int], Outcome], count: int, jobs: int) -> Iterator[tuple[int, Outcome | str]]:
    """Each task's number and outcome, as they finish; in place of an outcome, why its process died.

    On Ctrl-C the running tasks are interrupted and their outcomes given, and then KeyboardInterrupt is raised.
    """
    workers: dict[Connection, BaseProcess] = {}
    running: dict[Connection, int] = {}
    interrupts: list[object] = []
    waiting, owned = deque(range(count)), ExitStack()

    def start_worker() -> Connection:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=_serve, args=(work, theirs, [ours, *workers]))
        owned.enter_context(owning(process.start, lambda _: _end(process)))
        theirs.close()
        workers[ours] = process
        return ours

    def finished(timeout: float) -> Iterator[tuple[int, Outcome | str]]:
        ready = wait(list(running), timeout)
        for link in [link for link in running if link in ready]:
            number = running.pop(link)
            try:
                yield number, link.recv()
            except (EOFError, OSError):
                process = workers.pop(link)
                process.join()
                link.close()
                if not interrupts:
                    yield number, f"its process died with status {process.exitcode}, perhaps for lack of memory"

    # Noting Ctrl-C, in place of raising it at any point, keeps a half-read outcome from being lost.
    previous = _on_interrupt(lambda *_: interrupts.append(None))
    try:
        while not interrupts:
            while len(running) < jobs and waiting:
                link = next((link for link in workers if link not in running), None) or start_worker()
                running[link] = waiting.popleft()
                with suppress(OSError):  # a dead worker shows when its outcome is read
                    link.send(running[link])
            if not running:
                return
            yield from finished(_GRACE)
        if running:
            yield from finished(_GRACE)
        for link in running:
            if pid := workers[link].pid:
                os.kill(pid, signal.SIGINT)
        while running and len(interrupts) == 1:
            yield from finished(_GRACE)
        raise KeyboardInterrupt
    finally:
        _on_interrupt(previous)
        owned.close()
        for link in workers:
            link.close()


def _end(worker: BaseProcess) -> None:
    """It first has the chance to end its own compilers, and to remove its folders."""
    worker.terminate()
    worker.join(_CLEARING_UP)
    worker.kill()
    worker.join()


def _on_interrupt(handler: Any) -> Any:
    with suppress(ValueError):  # only the main thread has signals
        return signal.signal(signal.SIGINT, handler)


def _serve(work: Callable[[int], Outcome], link: Connection, inherited: list[Connection]) -> None:
    def interrupt_once(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the program's own handler is not for its workers
    for other in inherited:
        other.close()  # or this process would outlive a parent that was killed
    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            signal.signal(signal.SIGINT, interrupt_once)
            outcome = work(link.recv())
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            link.send(outcome)
