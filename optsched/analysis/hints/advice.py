"""Looks for groups that make a region's compiled loop faster, by compiling each pattern and timing it on a whole CU."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from operator import ge
from typing import NamedTuple

from msgspec import Struct

from optsched.analysis.hints.patterns import Pattern, patterns
from optsched.apply.assembly.judge import SCALINGS
from optsched.core.code import Build, Builds
from optsched.core.errors import InputError, OptschedError
from optsched.core.final import NOISE, Final, slowdown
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
        trials = list(_trials(hinted_text, stock, budget))
    except OptschedError as error:
        return Advice(withheld=error.cause if isinstance(error, InputError) else str(error))
    winners = [each for each in trials if _gain(stock, each) >= LEAST_GAIN and not _spills_more(stock, each)]
    # Within the noise of the fastest, the shortest is the one to paste.
    fastest = max((_gain(stock, each) for each in winners), default=0)
    winners.sort(key=lambda each: (-min(_gain(stock, each), fastest - NOISE), len(each.groups)))
    least = [(1 - NOISE) * each for each in _throughputs(text, stock)] if winners else []
    best = next((each for each in winners if all(map(ge, _throughputs(text, each), least))), None)
    withheld = "no pattern that was tried makes the compiled loop faster"
    if winners:
        withheld = "the patterns that win would lose if memory or LDS behaved otherwise than is assumed"
    return Advice(
        groups=best.groups if best else None,
        withheld="" if best else withheld,
        stock=stock.final,
        hinted=best.final if best else None,
        gain=_gain(stock, best) if best else None,
        without_own=bare,
        unsunk=unsunk,
        tried=len(trials),
        complete=budget.left > 0,
    )


def _trials(text: KernelText, stock: _Trial, budget: Budget) -> Iterator[_Trial]:
    """The next patterns are solved for while the last are being compiled."""
    region, at_once = text.region, budget.options().workers
    waiting = patterns(region, text.kinds, budget)
    running: deque[tuple[Pattern, Future[Finished]]] = deque()
    is_at_floor = False
    with compiling() as pool:
        while True:
            while len(running) < at_once and budget.left > 0 and not is_at_floor:
                if (groups := next(waiting, None)) is None:
                    break
                running.append((groups, pool.submit(text.compile, groups)))
                budget.count(COMPILING_SECONDS * region.size)
            if not running:
                return
            groups, finished = running.popleft()
            with suppress(OptschedError):  # a pattern that LLVM cannot compile is no candidate
                trial = _trial(text, groups, finished.result())
                is_at_floor |= trial.final.most_to_win < NOISE and _gain(stock, trial) >= stock.final.most_to_win
                yield trial


def _trial(text: KernelText, groups: Pattern, finished: Finished) -> _Trial:
    build = text.build(finished)
    final = figures_of(build, text.region).final
    if final is None or final.cycles is None:
        raise InputError("the kernel cannot launch" if final else "the region is in no hot loop of the compiled code")
    return _Trial(groups, build, final)


def _gain(stock: _Trial, trial: _Trial) -> float:
    return 1 / (1 + (slowdown(stock.final, trial.final) or 0)) - 1


def _spills_more(stock: _Trial, trial: _Trial) -> bool:
    return trial.final.spill_bytes > stock.final.spill_bytes


def _throughputs(text: KernelText, trial: _Trial) -> Iterator[float]:
    """With each of the figures that the model assumes taken to be wrong."""
    loop = compiled_loop_of(text.region.replace(builds=Builds(trial.build)))
    assert loop
    return (loop.waves.total / loop.cycles(loop.figures.scaled(**scales)) for scales in SCALINGS.values())
