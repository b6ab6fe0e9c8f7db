"""`optsched compare` of two compilers."""

import subprocess

import pytest
from support.command_line import optsched
from support.compilers import llc22, script

from optsched import InputError, compare_compilers
from optsched.analysis.compare.change import Change
from optsched.analysis.compare.sides import Score
from optsched.analysis.compare.totals import totals_by_target
from optsched.corpus import kernels
from optsched.final import score_assembly
from optsched.report.totals import chance_text

SMALL, OTHER = "mfma_gemm_tiles1_depth64.gfx950", "mfma_gemm_tiles2_depth32.gfx942"
QUICK = "--jobs=1", "--time-limit=0", "--format=json"


def refusing(path, target):
    llc22()
    return script(path, f'case "$*" in *{target}*) echo "error: no {target}" >&2; exit 1;; esac\nexec llc-22 "$@"')


@pytest.mark.parametrize(("flag", "other_mir"), [("-misched=gcn-iterative-minreg", 0), ("-disable-lsr", 1)])
def test_each_side_is_its_own_compilation(flag, other_mir):
    sides = llc22().name, f"llc-22 {flag}"
    compared = optsched("compare", *sides, f"corpus:{SMALL}", *QUICK).json
    assert (compared["a"], compared["b"], compared["other_mir"]) == (*sides, other_mir)
    [kernel], [change] = kernels(SMALL), compared["changes"]
    for side, flags in (("a", []), ("b", [flag])):
        command = ["llc-22", "-O3", "-mcpu=gfx950", *flags]
        [direct] = score_assembly(subprocess.check_output(command, input=kernel.ir(), text=True))
        assert change[side]["compiled"]["final"]["cycles"] == direct.final.cycles
        at_least, at_most = change[side]["gap"]
        assert 0 <= at_least <= at_most


@pytest.mark.parametrize(
    ("old", "new", "status", "left_out"),
    [
        ("gfx942", "gfx942", 0, "neither_compiles"),
        ("gfx942", "gfx1", 0, "only_b_compiles"),
        ("gfx1", "gfx942", 1, None),
    ],
)
def test_only_a_new_failure_on_the_corpus_fails_the_gate(tmp_path, old, new, status, left_out):
    sides = refusing(tmp_path / "old", old), refusing(tmp_path / "new", new)
    run = optsched("compare", *sides, f"corpus:{SMALL},{OTHER}", *QUICK, "--fail-above=0")
    assert run.status == status, run.err
    assert run.json[left_out] == [OTHER] if left_out else "no gfx942" in run.err


def test_a_gate_that_has_seen_nothing_does_not_pass(tmp_path):
    broken = refusing(tmp_path / "old", "gfx")
    run = optsched("compare", broken, "llc-22", f"corpus:{SMALL}", "--fail-above=0")
    assert run.status == 2 and "compiles no kernel" in run.err and "no gfx" in run.err
    assert "no such program" in optsched("compare", "llc-22", tmp_path / "bin/llc").err
    assert "-no-such-flag" in optsched("compare", "llc-22", "llc-22 -no-such-flag").err


def test_python_has_the_comparison_and_its_gate(tmp_path):
    broken = refusing(tmp_path / "new", "gfx950")
    compared = compare_compilers("llc-22", broken, f"corpus:{SMALL}", time_limit=0, jobs=1)
    assert [each.harm for each in compared.changes] == ["compiler failed"] and not compared.passes(6)
    with pytest.raises(InputError, match="coexec is no compiler"):
        compare_compilers("llc-22", "coexec")


def test_gap_says_how_it_takes_a_compiler():
    assert "--compiler 'mine=llc -O2'" in optsched("gap", f"corpus:{SMALL}", "--strategy=llc -O2").err


def test_many_configurations_of_one_function_are_one_observation():
    def mean_of(changes):
        score = Score(None, None, None)
        rows = [
            Change(region="", strategy="", verdict="same", change=by, a=score, b=score, same_problem=True, function=of)
            for of, by in changes
        ]
        return totals_by_target(rows)["all"].change

    others = [(name, 0.01) for name in "bcdef"]
    lucky = mean_of([("a", -0.2)] * 50 + others)
    assert lucky.mean < -0.15 and "within the noise" in chance_text(lucky)
    assert "excludes zero" in chance_text(mean_of(others))
    assert "It takes 5" in chance_text(mean_of(others[1:]))
