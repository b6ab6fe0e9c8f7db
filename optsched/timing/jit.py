"""Compiles the hot loops of the solver and of the CU simulator, with the timing rules that they share."""

import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from optsched.timing import hazards, issue

Function = TypeVar("Function", bound=Callable[..., object])

# These allocate nothing. Counting references to their arguments would cost more than their work.
_INLINED = {"_nrt": False, "forceinline": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
_WITHOUT_KERNELS = ("encoding", "model", "portfolio")


def kernel(function: Function) -> Function:
    """Called from Python, and kept on disk. Other threads run meanwhile."""
    function.__qualname__ += f"_{_checksum(function.__module__):08x}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, error_model="numpy")(function))
    except RuntimeError:  # neither the package nor the user's cache folder can be written
        return cast(Function, numba.njit(nogil=True, no_cfunc_wrapper=True, error_model="numpy")(function))


def inner(function: Function) -> Function:
    """Compiled into each kernel that calls it."""
    return cast(Function, register_jitable(**_INLINED)(function))


def announced(announce: Callable[[str], None] | None, notice: str) -> AbstractContextManager[object]:
    """Within it, `announce` is given the notice if anything has to be compiled."""
    return cast(AbstractContextManager[object], event.install_listener("numba:compile", _Notice(announce, notice)))


class _Notice(event.Listener):  # type: ignore[misc]
    def __init__(self, announce: Callable[[str], None] | None, notice: str) -> None:
        self._announce, self._notice = announce, notice

    def on_start(self, _: object) -> None:
        if self._announce:
            self._announce(self._notice)
        self._announce = None

    def on_end(self, _: object) -> None:
        pass


def outlined(function: Function) -> Function:
    """As `inner`, but called and not inlined. That is quicker to compile, and costs a large function little."""
    return cast(Function, register_jitable(**_INLINED | {"forceinline": False})(function))


def _checksum(module: str) -> int:
    """Numba's cache notices a change in a kernel's own file only, so its name carries a checksum of all it may inline.

    That is the timing rules, and the rest of the kernel's layer, such as `optsched/solver`; in `apply`, its folder.
    """
    folders = module.split(".")[1:-1]
    return _layer_checksum(Path(__file__).parents[1].joinpath(*folders if folders[0] == "apply" else folders[:1]))


@cache
def _layer_checksum(layer: Path) -> int:
    own = sorted(file for file in layer.rglob("*.py") if file.parent.name not in _WITHOUT_KERNELS)
    files = (Path(hazards.__file__), Path(issue.__file__), *own)
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


for _shared in (
    hazards.first_legal,
    hazards.occupy,
    hazards.queue_room,
    hazards.enqueue,
    issue.issue_in_order,
    issue.join_queues,
    issue.age_queues,
    issue.draining_time,
    issue.clear,
    issue.has_holes,
):
    inner(_shared)
for _large in (issue.sustains, issue.bisect_period):
    outlined(_large)
for _allocating in (issue.run_loop, issue.shortest_period):
    register_jitable(error_model="numpy", no_cfunc_wrapper=True)(_allocating)
