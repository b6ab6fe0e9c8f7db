"""Matches the loops of two versions of a kernel. An edit renumbers blocks and cuts regions elsewhere."""

import re
from collections.abc import Iterator, Sequence

from msgspec import structs

from optsched.analysis.loops import by_loop, loop_name, whole_loop
from optsched.analysis.results import RegionResult, Results

Loop = Sequence[RegionResult]
_PLACE = re.compile(r"0x[0-9a-f]+|\d+")  # in the name of a loop's first block


def with_loops_paired(a: Results, b: Results, *, any_name: bool = False) -> tuple[Results, Results]:
    """Where the two versions of a compiled loop have other regions, each becomes one result, under A's name.

    With `any_name`, runs of one kernel each are matched whatever those are called.
    """
    before, after = _by_kernel(a), _by_kernel(b)
    if any_name and len(before) == len(after) == 1:
        after = dict(zip(before, after.values(), strict=True))
    joined: tuple[dict[int, RegionResult | None], ...] = {}, {}
    for kernel in before.keys() & after.keys():
        for pair in _pairs(before[kernel], after[kernel]):
            for side, loop in zip(joined, pair, strict=True):
                side |= {id(each): None for each in loop} | {id(loop[0]): _as_one(loop, like=pair[0])}
    first, second = (
        structs.replace(run, regions=tuple(filter(None, (side.get(id(each), each) for each in run.regions))))
        for run, side in zip((a, b), joined, strict=True)
    )
    return first, second


def _by_kernel(run: Results) -> dict[str, list[Loop]]:
    """Each kernel's compiled loops, in the order of its code."""
    kernels: dict[str, list[Loop]] = {}
    for loop in sorted((each for each in by_loop(run.regions) if each[0].final), key=_place):
        kernels.setdefault(loop[0].name.rpartition(".")[0], []).append(loop)
    return kernels


def _place(loop: Loop) -> list[int]:
    numbers = _PLACE.findall(loop_name(loop[0]).rpartition(".")[2])
    return [int(each, 16 if each.startswith("0x") else 10) for each in numbers]


def _pairs(before: Sequence[Loop], after: Sequence[Loop]) -> Iterator[tuple[Loop, Loop]]:
    """Those that their regions' names do not match. If a loop has come or gone, nothing tells which is which."""
    for old, new in zip(before, after, strict=True) if len(before) == len(after) else ():
        if {each.name for each in old} != {each.name for each in new}:
            yield old, new


def _as_one(loop: Loop, like: Loop) -> RegionResult:
    return structs.replace(
        whole_loop(loop),
        name=loop_name(like[0]) if len(like) > 1 else like[0].name,
        origin=structs.replace(loop[0].origin, loop=like[0].origin.loop),
        problem=" ".join(sorted(each.problem for each in loop)),
    )
