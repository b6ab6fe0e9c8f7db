"""Compiles the hot loops."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
from numba.extending import register_jitable

from optsched import hazards, issue

Function = TypeVar("Function", bound=Callable[..., object])

for _shared in (
    hazards.first_legal,
    hazards.occupy,
    issue.issue_in_order,
    issue.clear,
    issue.sustains,
    issue.shortest_period,
):
    register_jitable(_shared)


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inner(function: Function) -> Function:
    return cast(
        Function,
        numba.njit(_nrt=False, forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)(
            function
        ),
    )
