import random
from dataclasses import dataclass
from itertools import count
from types import SimpleNamespace

import pytest
from support.brute_force import fewest_cycles
from support.command_line import optsched
from support.random_regions import random_order, random_region

from optsched import gemm, load_strategy, save
from optsched.analysis import starts
from optsched.analysis.explain import explanation
from optsched.analysis.explain import turning_point as search
from optsched.analysis.explain.explanation import explain_gap
from optsched.core.region import CarriedEdge, Edge, Instruction, Loop, Region, Timing, Value
from optsched.core.schedule import Solution
from optsched.report.explanation import explanation_text
from optsched.solver import driver
from optsched.solver.clock import Clock
from optsched.solver.options import SolveOptions
from optsched.strategy import STANDARD, Pick

QUICK = SolveOptions(time_limit=60, workers=1, deterministic=True)


@dataclass(frozen=True)
class Scripted:
    made: tuple

    def picks(self, region):
        return self.made

    def order(self, region):
        return search.order_of(self.made)


def late_load(**changes):
    """The load must issue first or second; the source has it fourth."""
    code = [Instruction("add", text=f"%a{n} = add", line=10 + n, source=f"k.py:{n}") for n in range(3)]
    code += [Instruction("load", (0,), text="%x = load", line=13), Instruction("add", (), (0,), text="add %x", line=14)]
    return Region(
        name="late",
        opcodes={"add": Timing("valu", 1, 1), "load": Timing("ds", 1, 3)},
        values=(Value("%x", "vgpr", 1),),
        instructions=tuple(code),
        edges=(Edge(3, 4, "data", 3),),
    ).replace(**changes)


def best_after(region, picks):
    """By brute force, with each pick ordered against every instruction not yet placed."""
    free, edges = set(range(region.size)), []
    for index, _, top in picks:
        free.remove(index)
        edges += [Edge(*((index, other) if top else (other, index)), "order", 0) for other in free]
    return fewest_cycles(region.replace(edges=(*region.edges, *edges)))


@pytest.mark.parametrize("loop", [False, True])
def test_the_pick_is_the_first_that_loses_by_brute_force(loop, monkeypatch):
    monkeypatch.setattr(explanation, "_with_what_would_help", lambda explained, *_: explained)  # see test_prices.py
    found = 0
    for seed in range(120):
        rng = random.Random(seed)
        region = random_region(seed, 3 if loop else 5, loop=loop)
        waiting = random_order(rng, region)
        picks = [Pick(waiting.pop(0 if top else -1), "rule", top) for top in rng.choices((True, False), k=region.size)]
        explained = explain_gap(region, "scripted", Scripted(tuple(picks)), options=QUICK)
        best, turn = fewest_cycles(region), explained.turning_point
        assert explained.solution.value == best, seed
        for each in filter(None, (explained.strategy, explained.best)):
            assert sum(each.causes.values()) == each.schedule.cycles, seed
        if turn is None:
            assert best_after(region, picks) == best, seed
            continue
        found += 1
        before, after = picks[: turn.number - 1], best_after(region, picks[: turn.number])
        assert turn.proved and (after is None or after >= turn.at_least > best), seed
        assert best_after(region, [*before, Pick(turn.alternative, "", turn.top)]) == best, seed
    assert found > 10


def test_the_listing_the_causes_and_the_pick(tmp_path):
    save(late_load(), tmp_path / "late.json")
    run = optsched("explain", tmp_path / "late.json", "--strategy", "source", "--workers", 1, "--details")
    words = " ".join(run.out.split())
    assert run.status == 0
    assert "source takes 7 cycles and 1 register. The optimum is 5 cycles (proved), so the gap is 40.0%." in words
    assert "2 cycles: operand latency, from L13 load, holding up L14" in words
    assert "operand latency 2 0 +2" in words
    assert "Pick 2 of 5" in words and "L11 (k.py:1) %a1 = add" in words
    assert "would have kept it: L13 %x = load" in words
    document = optsched("explain", tmp_path / "late.json", "--strategy", "source", "--format", "json").json
    assert document["turning_point"]["alternative"] == 3


def test_a_time_out_is_not_shown_as_a_proof(monkeypatch):
    monkeypatch.setattr(search, "_solve_pinned", lambda *_, **__: Solution("unknown", None, 0, 0.0))
    explained = explain_gap(late_load(orders={"mine": (0, 1, 2, 3, 4)}), "mine", options=QUICK)
    assert not explained.turning_point.proved
    assert "Not proved" in explanation_text(explained) and "== Listing" not in explanation_text(explained)


def test_an_optimal_order_has_nothing_to_win():
    text = explanation_text(explain_gap(late_load(orders={"mine": (3, 0, 1, 2, 4)}), "mine", options=QUICK))
    assert "nothing to win" in " ".join(text.split()) and "Pick" not in text


def test_a_limit_that_nothing_meets_is_explained(tmp_path):
    save(late_load(), tmp_path / "late.json")
    run = optsched("explain", tmp_path / "late.json", "--max-vector", 0, "--html", tmp_path / "page.html")
    assert run.status == 0 and "No order fits the limits" in " ".join(run.out.split())


def test_a_real_rule_is_named_in_steady_state():
    explained = explain_gap(gemm(2, 2, 1, loop=True), "min-reg", load_strategy("min-reg"), options=QUICK)
    assert explained.turning_point.rule
    assert min(stall.start for stall in explained.strategy.stalls) >= 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--strategy", "llvm-nothing"], "also records the orders broken"),
        (["--strategy", "broken"], "breaks the data edge"),
        (["--region", "bb9"], "choose from: late"),
    ],
)
def test_bad_choices_are_refused(tmp_path, arguments, message):
    save(late_load(orders={"broken": (4, 3, 2, 1, 0)}), tmp_path / "late.json")
    run = optsched("explain", tmp_path / "late.json", *arguments)
    assert run.status == 2 and message in run.err


def test_control_characters_do_not_reach_the_terminal():
    region = late_load(name="a\x1b[2Jb", orders={"m\x1b": (0, 1, 2, 3, 4)})
    loud = Instruction("add", text="\x1b]0;x\x07", source="\x1b[31m")
    region = region.replace(instructions=(loud, *region.instructions[1:]))
    assert "\x1b" not in explanation_text(explain_gap(region, "m\x1b", options=QUICK), details=True)


def test_without_a_proof_for_the_pick_a_later_proof_is_named(monkeypatch):
    pinned = search._solve_pinned

    def slow_at_first(region, picks, *rest):
        return Solution("unknown", None, 0, 0.0) if len(picks) < 3 else pinned(region, picks, *rest)

    monkeypatch.setattr(search, "_solve_pinned", slow_at_first)
    turn = explain_gap(late_load(orders={"mine": (0, 1, 2, 3, 4)}), "mine", options=QUICK).turning_point
    assert (turn.proved, turn.proved_after) == (False, 3)


def test_no_standard_strategy_is_begun_once_the_time_has_passed(monkeypatch):
    region, ticks = late_load(orders={"mine": (3, 0, 1, 2, 4), "broken": (4, 3, 2, 1, 0)}), count()
    monkeypatch.setattr(starts, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    assert starts.standard_orders(region, SolveOptions(1.5)) == [(0, 1, 2, 3, 4), (3, 0, 1, 2, 4)]
    assert len(starts.standard_orders(region, SolveOptions(1.5, deterministic=True))) == len(STANDARD) + 1


def test_a_resumed_solve_gives_its_reason_once():
    region = late_load(loop=Loop((CarriedEdge(4, 3, "data", 9, 1),)))
    first = driver.solve(region, "cycles", QUICK)
    again = driver.solve_by(Clock(QUICK), region, "cycles", (), first, None)
    assert first.reason.count("beyond that") == 1 and again.reason == first.reason
