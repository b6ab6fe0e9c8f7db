"""Runs the assembly pass on the stock code and on its rivals, and picks the best of the results."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from optsched.apply.assembly.options import SearchOptions
from optsched.apply.assembly.run import rewrite_assembly
from optsched.apply.mir.judge import Compiled, Judge
from optsched.apply.mir.requirements import Rank
from optsched.apply.result import Applied, MadeFrom
from optsched.core.final import NOISE
from optsched.inputs.options import LoadOptions


@dataclass(frozen=True)
class AssemblyPass:
    loading: LoadOptions
    options: SearchOptions
    seconds: float = math.inf  # for all the loops of one candidate
    announce: Callable[[str], None] | None = None  # is told of one-time compilation


class Finalist(NamedTuple):
    made_from: MadeFrom
    code: Compiled
    rewrite: Applied | None = None  # the pass's own account


def finalists(judge: Judge, rivals: Mapping[MadeFrom, Compiled], last_pass: AssemblyPass | None) -> list[Finalist]:
    """The stock code first. Ctrl-C leaves those that have not had the pass as they are."""

    def shortage(code: Compiled) -> tuple[float, ...]:
        total = _total(judge.requirements.ranks(code.kernels).values())
        return total.new_spills, total.excess_registers, total.lost_waves

    codes: dict[MadeFrom, Compiled] = {"stock": judge.stock, **rivals}
    found, seen = [], set()
    for made_from, code in codes.items():
        # The pass frees no register, so it cannot save a rival that fits less well.
        if code.assembly not in seen and shortage(code) <= shortage(judge.stock):
            seen.add(code.assembly)
            finalist = Finalist(made_from, code)
            found.append(finalist := _after_assembly_pass(judge, finalist, last_pass) if last_pass else finalist)
            last_pass = None if finalist.rewrite and finalist.rewrite.interrupted else last_pass
    return found


def best_of(judge: Judge, candidates: Sequence[Finalist]) -> Finalist:
    """A rival must beat the finished stock code: by more than the noise, unless it wins a wave or spills less."""
    stock = candidates[0]
    requirements = replace(judge.requirements, stock=stock.code.kernels)

    def rank(finalist: Finalist) -> Rank:
        ranks = requirements.ranks(finalist.code.kernels).values()
        margin = 0 if finalist is stock or any(each.wins_wave_or_spills_less for each in ranks) else NOISE
        total = _total(ranks)
        return total._replace(log_cycles=total.log_cycles + margin)

    return min(candidates, key=rank)


def _after_assembly_pass(judge: Judge, finalist: Finalist, last_pass: AssemblyPass) -> Finalist:
    # Here `--waves` is a register limit, and the blocks that `--through` and `--skip` name are those of assembly.
    loading = replace(last_pass.loading, target=judge.machine.target, waves=None, through=(), skip=())
    options = replace(last_pass.options, max_vector=judge.requirements.limit)
    text, rewrite = rewrite_assembly(
        finalist.code.assembly,
        loading,
        options,
        entry=judge.entry,
        seconds=last_pass.seconds,
        announce=last_pass.announce,
    )
    return Finalist(finalist.made_from, judge.scored(text), rewrite)


def _total(ranks: Iterable[Rank]) -> Rank:
    return Rank._make(map(sum, zip(*ranks, strict=True)))
