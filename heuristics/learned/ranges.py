"""The limits on registers that the scheduler watches, and the live ranges that count towards each.

The region's own limits are strict. The others stand for what the register allocator will need, which is more than the
live values: they have a margin, and coming near one is a risk.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, compress
from typing import NamedTuple

from heuristics.learned.rows import Row, flattened
from heuristics.learned.rule import SGPR_MARGIN, VECTOR_MARGIN, VGPR_MARGIN
from optsched.core.pressure import FILES_OF, binding_limits, lifetimes
from optsched.core.region import Region

NO_LIMIT = 1 << 20
STRICT = -1  # in place of a margin


class Ranges(NamedTuple):
    """In either direction, a range opens at the first instruction that touches it, and closes at the last.

    The first limit is on the vector registers, counted in whole tuples. Any on SGPRs with a margin is the last.
    """

    most: Row  # by limit, as are the next two
    margin: Row  # the place of its margin in a rule, or `STRICT`
    throughout: Row  # the registers that are live in every order
    limit: Row  # by range, as are the next four: the one that it counts towards
    width: Row
    live_in: Row
    live_out: Row
    first_toucher: Row  # where its instructions begin in `toucher`
    toucher: Row
    first_touched: Row  # by instruction: where its ranges begin in `touched`
    touched: Row
    early_clobber: Row


class _Range(NamedTuple):
    width: int
    live_in: bool
    live_out: bool
    touchers: list[int]


def ranges_of(region: Region) -> Ranges:
    limits = list(_limits(region))
    throughout = [0] * len(limits)
    changing: list[_Range] = []
    limit_of: list[int] = []
    touched: list[list[int]] = [[] for _ in region.instructions]
    for limit, (_, _, ranges) in enumerate(limits):
        for each in ranges:
            if each.live_in and each.live_out:
                throughout[limit] += each.width
                continue
            for index in each.touchers:
                touched[index].append(len(changing))
            changing.append(each)
            limit_of.append(limit)
    return Ranges(
        [most for most, _, _ in limits],
        [margin for _, margin, _ in limits],
        throughout,
        limit_of,
        [each.width for each in changing],
        [each.live_in for each in changing],
        [each.live_out for each in changing],
        *flattened([each.touchers for each in changing]),
        *flattened(touched),
        [each.early_clobber for each in region.instructions],
    )


def is_over_in_every_order(ranges: Ranges) -> bool:
    """Whether what is live on entry, or on exit, already breaks one of the region's own limits."""
    for is_live in ranges.live_in, ranges.live_out:
        live = list(ranges.throughout)
        for limit, width in compress(zip(ranges.limit, ranges.width, strict=True), is_live):
            live[limit] += width
        if any(live[limit] > most for limit, most in enumerate(ranges.most) if ranges.margin[limit] == STRICT):
            return True
    return False


def _limits(region: Region) -> Iterator[tuple[int, int, list[_Range]]]:
    """The size, the margin and the ranges of each."""
    ranges = _value_ranges(region)

    def within(files: Sequence[str], but: Sequence[str] = ()) -> list[_Range]:
        pairs, left_out = zip(ranges, region.values, strict=True), set(but)
        return [each for each, value in pairs if value.file in files and value.name not in left_out]

    vector = min(region.limits.get("vector", NO_LIMIT), NO_LIMIT)
    yield vector, VECTOR_MARGIN, list(_tuples(region, ranges))
    for limit, most in binding_limits(region).items():
        yield most, STRICT, within(FILES_OF[limit])
    if region.llvm and (budget := region.llvm.budget):
        if vector > budget.vgprs:
            yield budget.vgprs, VGPR_MARGIN, within(["vgpr"], but=region.llvm.either_bank)
        scalars = within(["sgpr"])
        if 4 * sum(each.width for each in scalars) > 3 * budget.sgprs:
            yield budget.sgprs, SGPR_MARGIN, scalars


def _value_ranges(region: Region) -> list[_Range]:
    ranges = []
    for index, (value, readers) in enumerate(zip(region.values, region.readers, strict=True)):
        writer = region.writers.get(index)
        touchers = readers if writer is None else [writer, *readers]
        ranges.append(_Range(value.width, writer is None, value.live_out or not touchers, touchers))
    return ranges


def _tuples(region: Region, ranges: Sequence[_Range]) -> Iterator[_Range]:
    """The allocator gives a tuple adjacent registers, and seldom finds a use for a lane that is idle for a while.

    So the parts of one virtual register that are live together in the source order become one range.
    """
    lives = lifetimes(region, range(region.size))
    runs: dict[str, list[list[int]]] = {}
    ends: dict[str, int] = {}
    for index in sorted(range(len(lives)), key=lambda index: lives[index].start):
        value, life = region.values[index], lives[index]
        if value.file != "sgpr":
            if life.start >= ends.get(value.name, 0):
                runs.setdefault(value.name, []).append([])
            runs[value.name][-1].append(index)
            ends[value.name] = max(life.stop, ends.get(value.name, 0))
    for run in (run for of_name in runs.values() for run in of_name):
        parts = [ranges[index] for index in run]
        if len(parts) == 1:
            yield parts[0]
            continue
        steps = [(lives[index].start, ranges[index].width) for index in run]
        steps += [(lives[index].stop, -ranges[index].width) for index in run]
        yield _Range(
            max(accumulate(change for _, change in sorted(steps))),
            any(each.live_in for each in parts),
            any(each.live_out for each in parts),
            sorted({index for each in parts for index in each.touchers}),
        )
