"""Follows each memory operation through both versions at once, until the rewrite has waited for it.

LDS operations finish in the order of issue, and so do vector memory operations. One with N younger ones in its queue
has therefore finished once the counter is at most N, whatever else is in flight. Scalar loads, flat accesses and cache
instructions are in no queue: they count as younger than nothing, and only a wait for 0 covers them. A cache
instruction does raise the counter, though, so the original is taken to have waited for what that makes it cover.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from optsched.apply.check.fault import Finding
from optsched.apply.check.flow import Stretch
from optsched.apply.check.operation import Line, Operation

_LARGEST_COUNT = {"vmcnt": 62, "lgkmcnt": 14}  # one more, and the wait is for nothing
_FINISHED = -1

# Where the original had waited for an operation of the first kind, instructions of these kinds may rely on it.
_EVERYTHING_SHARED = {"fence", "global store", "inline assembly"}  # a barrier, or what may be a release
_RELIED_ON_BY = {
    "any": {"unseen code"},
    "shared access": _EVERYTHING_SHARED,
    "copy": {"lds load", "lds store", "copy", "exit"},  # its LDS may go to another workgroup
    "lds load": {"copy", "flat"},
    "lds store": {"copy", "flat"},
    "global load": {"flag store"},
    "global store": {"global load", "copy", "flag store"},
    "flat": {"lds load", "lds store", "scratch load", "scratch store"},  # it is not in their queues
    "scratch load": {"flat"},
    "scratch store": {"flat"},
    "fence": {"shared access", "fence", "exit"},
}
_IN_LDS, _IN_MEMORY = frozenset({"lds load", "lds store"}), frozenset({"global load", "global store", "copy"})


class _InFlight(NamedTuple):
    """An operation that the rewrite has not waited for yet."""

    counter: str
    queued: bool
    relied_on_by: frozenset[str]
    may_acquire: bool
    old_results: frozenset[str]
    new_results: frozenset[str]
    old_younger: int  # in its queue, or `_FINISHED`
    new_younger: int


class _Issuer(NamedTuple):
    """What put an operation in flight."""

    number: int  # of its line
    name: str


@cache
def _counters(traits: frozenset[str]) -> dict[str, bool]:
    """The counters that an instruction raises, and whether it is in the queue of each."""
    if "flat" in traits or ("opaque" in traits and not traits.isdisjoint(("memory", "call", "export", "unreadable"))):
        return {"vmcnt": False, "lgkmcnt": False}
    if "vmem" in traits:
        return {"vmcnt": "cache" not in traits}
    if not traits.isdisjoint(("ds", "smem", "message")):
        return {"lgkmcnt": "ds" in traits}
    return {}


@cache
def _relied_on_by(kinds: frozenset[str]) -> frozenset[str]:
    if "exit" in kinds:  # it is not understood
        return frozenset({"any"})
    return frozenset().union(*(_RELIED_ON_BY.get(kind, ()) for kind in kinds))


class _Timeline:
    """One counter along one version of a stretch. What never finishes in it does so at `end`."""

    def __init__(self, lines: list[Line], counter: str, *, is_original: bool) -> None:
        self.end, self.issued, self._largest = len(lines), 0, _LARGEST_COUNT[counter]
        self.own: dict[int, tuple[int, int]] = {}  # for each operation: where it finishes, and the queued ones up to it
        self._earlier: list[int] = []  # where what was in flight before finishes, from the most younger ones down to 0
        self._drained = self.end
        queue: deque[tuple[int, int]] = deque()
        loose: list[int] = []
        for position, (operation, _) in enumerate(lines):
            if (count := operation.instruction.waits.get(counter)) is not None:
                self._earlier += [position] * (self._largest + 1 - max(count - self.issued, 0) - len(self._earlier))
                while queue and self.issued - queue[0][1] >= count:
                    issue, place = queue.popleft()
                    self.own[issue] = position, place
                if count == 0:
                    self.own |= dict.fromkeys(loose, (position, 0))
                    loose, self._drained = [], min(self._drained, position)
            elif (queued := _counters(operation.traits).get(counter)) is not None:
                self.issued += queued or (is_original and "vector_cache" in operation.traits)
                self.own[position] = self.end, self.issued
                queue.append((position, self.issued)) if queued else loose.append(position)

    def finish_of_earlier(self, younger: int, queued: bool) -> int:
        if not queued:
            return self._drained
        return self._earlier[self._largest - younger] if self._largest - younger < len(self._earlier) else self.end

    def younger_at_end(self, younger: int, queued: bool) -> int:
        return min(younger + self.issued, self._largest) if queued else 0


class _Transfer:
    """What one stretch does to the operations in flight."""

    def __init__(self, stretch: Stretch, loaded: frozenset[str]) -> None:
        self.stretch, self._loaded = stretch, loaded
        self._old = {counter: _Timeline(stretch.before, counter, is_original=True) for counter in _LARGEST_COUNT}
        self._new = {counter: _Timeline(stretch.after, counter, is_original=False) for counter in _LARGEST_COUNT}
        self._earliest: dict[frozenset[str], list[int]] = {}
        self.findings: list[tuple[Line, _Issuer, str]] = []

    def issued(self) -> Iterator[tuple[_InFlight, _Issuer]]:
        """Checks its own operations, and gives those that it leaves in flight."""
        for old, new in self.stretch.matches:
            operation, line = self.stretch.before[old].operation, self.stretch.after[new]
            for counter, queued in _counters(operation.traits).items():
                (old_end, old_place), (new_end, new_place) = self._old[counter].own[old], self._new[counter].own[new]
                relied, may_acquire = _relied_on_by(operation.kinds), "flag load" in operation.kinds
                flight = _InFlight(
                    counter,
                    queued,
                    relied,
                    may_acquire,
                    operation.writes,
                    line.operation.writes,
                    -old_place,
                    -new_place,
                )
                issuer = _Issuer(line.number, f"{line} (line {line.number})")
                if left := self._followed(flight, issuer, (old, new), (old_end, new_end)):
                    yield left, issuer

    def passed(self, flight: _InFlight, issuer: _Issuer) -> _InFlight | None:
        """Checks an operation that was in flight before, and gives it if it still is."""
        old, new = self._old[flight.counter], self._new[flight.counter]
        old_end = (
            _FINISHED if flight.old_younger == _FINISHED else old.finish_of_earlier(flight.old_younger, flight.queued)
        )
        if "any" in flight.relied_on_by and self.stretch.is_reordered:
            self.findings.append(
                (self.stretch.after[0], issuer, "follows a change of order while it is not known what happens to")
            )
        return self._followed(
            flight, issuer, (-1, -1), (old_end, new.finish_of_earlier(flight.new_younger, flight.queued))
        )

    def _followed(
        self, flight: _InFlight, issuer: _Issuer, starts: tuple[int, int], ends: tuple[int, int]
    ) -> _InFlight | None:
        old, new = self._old[flight.counter], self._new[flight.counter]
        old_end, new_end = ends
        if flight.may_acquire and 0 <= old_end < old.end and self._is_fence(old_end, starts[0], flight.counter):
            if (follower := self._earliest_of(_IN_LDS)[old_end + 1]) < starts[1]:
                self.findings.append((self.stretch.after[follower], issuer, "has moved above what may be an acquire:"))
            # After an acquire in LDS, it is enough for another access of LDS to queue up behind it.
            in_lds = flight.queued and flight.counter == "lgkmcnt"
            flight = flight._replace(
                relied_on_by=flight.relied_on_by | _IN_MEMORY | (frozenset() if in_lds else _IN_LDS)
            )
        if old_end < old.end and (follower := self._earliest_of(flight.relied_on_by)[old_end + 1]) < new_end:
            self.findings.append((self.stretch.after[follower], issuer, "no longer waits, as the original did, for"))
        if (toucher := self._first_new_touch(flight, starts, ends)) is not None:
            self.findings.append((self.stretch.after[toucher], issuer, "does not wait for the result of"))
        if new_end < new.end:
            return None
        old_younger = old.younger_at_end(flight.old_younger, flight.queued) if old_end == old.end else _FINISHED
        return flight._replace(
            old_younger=old_younger, new_younger=new.younger_at_end(flight.new_younger, flight.queued)
        )

    def _earliest_of(self, kinds: frozenset[str]) -> list[int]:
        """For each position of the original: the first in the rewrite of what has these kinds from there on."""
        if kinds not in self._earliest:
            before, end = self.stretch.before, len(self.stretch.after)
            earliest = [end] * (len(before) + 1)
            for old, new in self.stretch.matches:
                if not kinds.isdisjoint(before[old].operation.kinds):
                    earliest[old] = min(earliest[old], new)
            for position in reversed(range(len(before))):
                earliest[position] = min(earliest[position : position + 2])
            self._earliest[kinds] = earliest
        return self._earliest[kinds]

    @cached_property
    def _touches(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for position, line in enumerate(self.stretch.after):
            for unit in line.operation.units & self._loaded:
                found.setdefault(unit, []).append(position)
        return found

    def _first_new_touch(self, flight: _InFlight, starts: tuple[int, int], ends: tuple[int, int]) -> int | None:
        """Where the rewrite reads or writes a result too early, and the original did not."""
        before, after = self.stretch.before, self.stretch.after
        for unit in sorted(flight.new_results):
            positions = self._touches.get(unit, [])
            for position in positions[bisect_right(positions, starts[1]) : bisect_right(positions, ends[1])]:
                old = self.stretch.origin[position]
                was_early = starts[0] < old < ends[0] and _is_early(before[old].operation, flight.old_results, flight)
                if _is_early(after[position].operation, flight.new_results, flight) and not was_early:
                    return position
        return None

    def _is_fence(self, wait: int, load: int, counter: str) -> bool:
        """Whether a wait of the original looks like that of an acquire.

        That is a wait for 0, which follows the load at once or which the next instruction does not need.
        """
        before = self.stretch.before
        if before[wait].operation.instruction.waits[counter] > 0:
            return False
        if load >= 0 and all(before[at].operation.is_padding for at in range(load + 1, wait)):
            return True
        following = next((before[at].operation for at in range(wait, len(before)) if before[at].operation.pieces), None)
        return following is not None and following.units.isdisjoint(self._finished_at.get(wait, self._loaded))

    @cached_property
    def _finished_at(self) -> dict[int, set[str]]:
        """The results that each wait of the original makes ready, where no operation from before can be among them."""
        found: dict[int, set[str]] = {}
        for timeline in self._old.values():
            for issue, (finish, _) in timeline.own.items():
                found.setdefault(finish, set()).update(self.stretch.before[issue].operation.writes)
        for timeline in self._old.values():
            found.pop(timeline.finish_of_earlier(0, False), None)
        return found


def _is_early(operation: Operation, results: frozenset[str], flight: _InFlight) -> bool:
    """A vector memory load may overwrite the result of an earlier one, since it finishes later."""
    if flight.queued and flight.counter == "vmcnt" and _counters(operation.traits).get("vmcnt"):
        return not results.isdisjoint(operation.reads)
    return not results.isdisjoint(operation.units)


def _inherited() -> Iterator[_InFlight]:
    """All that code which is not shown may have left in flight."""
    for counter, largest in _LARGEST_COUNT.items():
        for queued, younger in [(False, 0), *((True, each) for each in range(largest + 1))]:
            yield _InFlight(counter, queued, frozenset({"any"}), False, frozenset(), frozenset(), younger, younger)


def wait_findings(stretches: list[Stretch], line: int, *, starts_idle: bool) -> Iterator[Finding]:
    """`line` is the function's. Unless it `starts_idle`, as a kernel does, anything may be in flight at its start."""
    operations = {line.operation for stretch in stretches for line in stretch.before + stretch.after}
    loaded = frozenset[str]().union(*(each.writes for each in operations if _counters(each.traits)))
    transfers = {stretch: _Transfer(stretch, loaded) for stretch in stretches}
    waiting = [(stretch, *each) for stretch in stretches for each in transfers[stretch].issued()]
    earlier = _Issuer(line, "what earlier code has left in flight")
    inherited = (transfers[stretches[0]].passed(each, earlier) for each in _inherited() if not starts_idle)
    waiting += [(stretches[0], each, earlier) for each in inherited if each]
    seen: set[tuple[Stretch, _InFlight]] = set()
    while waiting:
        stretch, flight, issuer = waiting.pop()
        if not stretch.successors and not stretch.matches and flight.old_younger == _FINISHED:
            yield Finding(issuer.number, f"{issuer.name} may now be in flight where the code ends")
        for following in stretch.successors:
            if (following, flight) not in seen:
                seen.add((following, flight))
                if left := transfers[following].passed(flight, issuer):
                    waiting.append((following, left, issuer))
    for transfer in transfers.values():
        for follower, issuer, cause in {each[0]: each for each in transfer.findings}.values():
            yield Finding(follower.number, f"{follower} {cause} {issuer.name}")
