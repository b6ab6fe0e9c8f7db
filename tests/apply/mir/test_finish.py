"""Which of the finished candidates is written."""

from types import SimpleNamespace

import pytest
from msgspec import structs
from support.compilers import EXAMPLE_MIR

from optsched import score_assembly
from optsched.apply.mir.finish import Finalist, best_of
from optsched.apply.mir.judge import Compiled
from optsched.apply.mir.requirements import Requirements, ScoredKernel, have_like_loops
from optsched.machine import load_machine


@pytest.fixture(scope="module")
def score():
    return score_assembly(EXAMPLE_MIR.with_suffix(".s").read_text())[0]


def code(score, speed=1.0, more_waves=0, scratch=16):
    final = structs.replace(score.final, cycles=score.final.cycles / speed)
    loops = (structs.replace(score.loops[0], final=final),)
    changed = structs.replace(score, loops=loops, occupancy=score.occupancy + more_waves, spills=scratch)
    return Compiled("", {score.name: ScoredKernel(changed, 0)})


@pytest.mark.parametrize(
    ("rival", "wins"),
    [
        ({"speed": 1.15, "more_waves": 1}, False),  # it beats only the stock code that has not had the pass
        ({"speed": 1.205}, False),
        ({"speed": 1.25}, True),
        ({"speed": 1.2, "more_waves": 1}, True),
        ({"speed": 1.2, "scratch": 0}, True),
        ({"speed": 2, "scratch": 20}, False),
        ({"speed": 2, "more_waves": -1}, False),
    ],
)
def test_a_rival_must_beat_the_stock_code_after_the_assembly_pass(score, rival, wins):
    judge = SimpleNamespace(requirements=Requirements(load_machine("gfx950"), code(score).kernels))
    candidates = [Finalist("stock", code(score, speed=1.2)), Finalist("orders", code(score, **rival))]
    assert best_of(judge, candidates) is candidates[wins]


def test_loops_that_have_changed_places_are_not_compared(score):
    def kernel(*matrix):
        loops = (structs.replace(score.loops[0], block=f"bb.{at}", matrix=each) for at, each in enumerate(matrix))
        return structs.replace(score, loops=tuple(loops))

    assert have_like_loops(kernel(8, 0), kernel(8, 0))
    assert not have_like_loops(kernel(8, 0), kernel(0, 8))
    assert not have_like_loops(kernel(8, 0), kernel(8))
