import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def output_of(name):
        monkeypatch.setattr(sys, "argv", [name])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return [line.split() for line in capsys.readouterr().out.splitlines() if line]

    return output_of


def test_own_strategy(run):
    scored = [row for row in run("own_strategy.py") if "CriticalPath" in row]
    assert len(scored) == 3 and all(
        row[row.index("CriticalPath") + 1].isdigit() for row in scored
    )  # two regions, and the summary


def test_sweep_lds_latency(run):
    rows = [list(map(int, row)) for row in run("sweep_lds_latency.py")[1:]]
    assert all(bound <= best <= default for _, best, bound, default, _ in rows)
    assert rows[0][1] < rows[-1][1]


def test_live_fragments(run):
    rows = {int(row[0]): row[1:] for row in run("live_fragments.py")[1:]}
    assert rows[3][3] == "-"  # a 4x4 tile needs all four fragments of one side, and one of the other
    assert "-" not in rows[5]


def test_near_llvms_order(run):
    rows = [list(map(int, row)) for row in run("near_llvms_order.py")[1:]]
    assert all(bound <= cycles for _, cycles, bound, _ in rows)
    assert all(moved <= places for places, _, _, moved in rows)
    assert rows[0][1] == rows[0][2] > rows[-1][1]


def test_corpus_study(run):
    found = {tuple(row[:2]) for row in run("corpus_study.py")[1:]}
    assert {("gfx942", "default"), ("gfx950", "min-reg")} <= found
