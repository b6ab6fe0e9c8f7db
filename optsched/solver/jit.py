"""Compiles the hot loops."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import numba
from numba.extending import register_jitable

from optsched.timing import hazards, issue

Function = TypeVar("Function", bound=Callable[..., object])

# Numba's cache notices a change in a kernel's own file only, so its name carries a checksum of all that it inlines.
_FILES = (Path(hazards.__file__), Path(issue.__file__), *sorted(Path(__file__).parent.rglob("*.py")))
_SOURCES = zlib.crc32(b"".join(file.read_bytes() for file in _FILES))

# These allocate nothing. Counting references to their arguments would cost more than their work.
_INLINED = {"_nrt": False, "forceinline": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Called from Python, and kept on disk. Other threads run meanwhile."""
    function.__qualname__ += f"_{_SOURCES:08x}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # neither the package nor the user's cache folder can be written
        return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))


def inner(function: Function) -> Function:
    """Compiled into each kernel that calls it."""
    return cast(Function, register_jitable(**_INLINED)(function))


for _shared in (
    hazards.first_legal,
    hazards.occupy,
    issue.issue_in_order,
    issue.clear,
    issue.sustains,
    issue.shortest_period,
):
    inner(_shared)
