"""Reads a command's inputs, telling the user how it goes."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from optsched.cli.output import say
from optsched.inputs.load import Loaded, load_inputs
from optsched.inputs.options import LoadOptions
from optsched.report.text import printable


def read_inputs(paths: Iterable[Path], options: LoadOptions, real_orders: bool = False, solves: bool = False) -> Loaded:
    """Each failure is printed. If the command `solves` here, the solver is loaded while the compilers run."""
    process = os.getpid()

    def load_the_solver() -> None:
        if os.getpid() == process:
            from optsched.solver.driver import warm_up  # slow to import

            warm_up(say)

    with showing_files() as reading:
        loaded = load_inputs(paths, options, real_orders, reading, load_the_solver if solves else None)
    for failure in loaded.failures:
        say(f"error: {failure.message}")
    return loaded


@contextmanager
def showing_files() -> Iterator[Callable[[Path], None]]:
    """A terminal shows the file being read, since compiling IR takes seconds."""
    try:
        yield lambda path: _show(f"Reading {path.name}")
    finally:
        _show("")


def _show(status: str) -> None:
    if sys.stderr.isatty():
        line = printable(status)[: shutil.get_terminal_size().columns - 1]
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
