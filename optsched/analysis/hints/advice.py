"""Looks for groups that make a region's compiled loop faster, by compiling each pattern and timing it on a whole CU."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from optsched.analysis.hints.patterns import Pattern, patterns
from optsched.apply.assembly.scenarios import SCALINGS
from optsched.core.code import Build, Builds
from optsched.core.errors import InputError, OptschedError
from optsched.core.final import NOISE, Final, slowdown
from optsched.core.region import Region
from optsched.final.builds import compiled_loop_of, figures_of
from optsched.inputs.editing import KernelText
from optsched.llvm.compiler import compiling
from optsched.llvm.finishing import Finished
from optsched.solver.budget import Budget

LEAST_GAIN = 2 * NOISE  # the best of many patterns would reach the noise by luck
COMPILING_SECONDS = 1.5e-3  # for each instruction of the region: what a repeatable run counts for one pattern


class Advice(Struct, frozen=True, kw_only=True):
    groups: Pattern | None = None  # None if there is nothing to advise
    withheld: str = ""  # why, in that case
    stock: Final | None = None
    hinted: Final | None = None  # with `groups`
    gain: float | None = None  # in the CU's throughput, as a share
    without_own: Final | None = None  # with the region's own groups and `iglp_opt` taken out
    unsunk: int = 0  # loads at the top of the loop that any hint sends back to its end, as `hinted` has them
    tried: int = 0  # patterns
    complete: bool = True  # the time limit left no pattern untried


class _Trial(NamedTuple):
    groups: Pattern
    build: Build
    final: Final


def advise(text: KernelText, budget: Budget) -> Advice:
    """A compilation that has started is waited for, so this may overrun its time by that much."""
    try:
        stock = _trial(text, (), text.compile(None))
        if stock.final.most_to_win < LEAST_GAIN:
            return Advice(stock=stock.final, withheld="the compiled loop has nothing to win")
        bare = _trial(text, (), text.compile(())).final if text.has_hints else None
        hinted_text, unsunk = text.once_hinted()
        contest = _Contest(text.region, stock)
        with compiling() as pool:
            for trial in _trials(hinted_text, pool, budget):
                contest.enter(trial)
                if contest.is_over:
                    break
    except OptschedError as error:
        return Advice(withheld=error.cause if isinstance(error, InputError) else str(error))
    best = contest.best
    return Advice(
        groups=best.groups if best else None,
        withheld="" if best else contest.why_none_won(),
        stock=stock.final,
        hinted=best.final if best else None,
        gain=contest.gain(best) if best else None,
        without_own=bare,
        unsunk=unsunk,
        tried=contest.entered,
        complete=contest.is_over or budget.left > 0,
    )


class _Contest:
    def __init__(self, region: Region, stock: _Trial) -> None:
        self._region, self._stock = region, stock
        self._winners: list[_Trial] = []
        self.entered, self._fragile = 0, 0

    def gain(self, trial: _Trial) -> float:
        return 1 / (1 + (slowdown(self._stock.final, trial.final) or 0)) - 1

    def enter(self, trial: _Trial) -> None:
        self.entered += 1
        to_reach = max([LEAST_GAIN, *(self.gain(each) - NOISE for each in self._winners)])
        if self.gain(trial) < to_reach or trial.final.spill_bytes > self._stock.final.spill_bytes:
            return
        if all(new >= (1 - NOISE) * old for old, new in zip(self._of_stock, self._throughputs(trial), strict=True)):
            self._winners.append(trial)
        else:
            self._fragile += 1

    @property
    def best(self) -> _Trial | None:
        """Within the noise of the fastest, the shortest to paste."""
        fastest = max(map(self.gain, self._winners), default=0)
        close = (each for each in self._winners if self.gain(each) >= fastest - NOISE)
        return min(close, key=lambda each: len(each.groups), default=None)

    @property
    def is_over(self) -> bool:
        """Whether a winner keeps the stock code's busiest resource, and its own, busy all the time."""
        least = self._stock.final.most_to_win
        return any(each.final.most_to_win < NOISE and self.gain(each) >= least for each in self._winners)

    def why_none_won(self) -> str:
        if self._fragile:
            return "the patterns that win would lose if memory or LDS behaved otherwise than is assumed"
        return "no pattern that was tried makes the compiled loop faster" if self.entered else "no pattern was found"

    @cached_property
    def _of_stock(self) -> list[float]:
        return list(self._throughputs(self._stock))

    def _throughputs(self, trial: _Trial) -> Iterator[float]:
        """With each of the figures that the model assumes taken to be wrong."""
        loop = compiled_loop_of(self._region.replace(builds=Builds(trial.build)))
        assert loop
        return (loop.waves.total / loop.cycles(loop.figures.scaled(**scales)) for scales in SCALINGS)


def _trials(text: KernelText, pool: Executor, budget: Budget) -> Iterator[_Trial]:
    """The next patterns are solved for while the last are being compiled."""
    waiting = patterns(text.region, text.kinds, budget)
    running: deque[tuple[Pattern, Future[Finished]]] = deque()
    while True:
        while len(running) < budget.options().workers and budget.left > 0 and (groups := next(waiting, None)):
            running.append((groups, pool.submit(text.compile, groups)))
            budget.count(COMPILING_SECONDS * text.region.size)
        if not running:
            return
        groups, finished = running.popleft()
        with suppress(OptschedError):  # a pattern that LLVM cannot compile is no candidate
            yield _trial(text, groups, finished.result())


def _trial(text: KernelText, groups: Pattern, finished: Finished) -> _Trial:
    build = text.build(finished)
    final = figures_of(build, text.region).final
    if final is None or final.cycles is None:
        raise InputError("the kernel cannot launch" if final else "the region is in no hot loop of the compiled code")
    return _Trial(groups, build, final)
