"""Sets of instructions as rows of 64-bit words, for compiled code."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from optsched.timing.hazards import Ints
from optsched.timing.jit import inner


def words_for(size: int) -> int:
    return (size + 63) // 64


def packed(members: NDArray[np.bool_]) -> Ints:
    """Each row of flags as a set."""
    padded = np.zeros((len(members), 64 * words_for(members.shape[1])), np.bool_)
    padded[:, : members.shape[1]] = members
    return np.packbits(padded, axis=1, bitorder="little").view("<i8").astype(np.int64)


@intrinsic  # type: ignore[untyped-decorator]
def count_ones(_typing_context: Any, _word: Any) -> Any:
    return types.int64(types.int64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@inner
def contains(bits: Ints, i: int) -> bool:
    return bool(bits[i >> 6] >> (i & 63) & 1)


@inner
def toggle(bits: Ints, i: int) -> None:
    bits[i >> 6] ^= 1 << (i & 63)


@inner
def next_member(bits: Ints, i: int, end: int) -> int:
    """The first member from i on; `end` or more if there is none before `end`."""
    while i < end:
        word = bits[i >> 6] >> (i & 63)
        if word:
            return int(i + count_ones((word & -word) - 1))
        i = (i | 63) + 1
    return i
