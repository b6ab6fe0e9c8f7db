import pytest
from support.command_line import optsched
from support.compilers import CASES

from optsched import RegionResult, Results, Solution, StrategyResult, gemm, render, save
from optsched.core.errors import Failure
from optsched.core.region import Origin


def saved(path, cycles, over=(), unscored=(), loop="", **fields):
    regions = [
        RegionResult(
            name=name,
            origin=Origin(loop=loop),
            instructions=1,
            mode="one-pass",
            limits={},
            strategies={"s": StrategyResult((0,), value, {"vector": 1000 // value}, name not in over, {})},
        )
        for name, value in cycles.items()
    ]
    regions += [
        RegionResult(name=name, instructions=1, mode="one-pass", limits={}, unscored={"s": "x"}) for name in unscored
    ]
    path.write_text(render(Results(regions=tuple(regions), **fields), "json"), encoding="utf-8")
    return path


@pytest.fixture
def before(tmp_path):
    return saved(tmp_path / "a.json", dict.fromkeys(["gain", "same", "small", "large"], 100))


@pytest.fixture
def after(tmp_path):
    return saved(tmp_path / "b.json", {"gain": 50, "same": 100, "small": 102, "large": 107, "new": 1})


def test_regressions_come_first(before, after):
    document = optsched("compare", before, after, "--format", "json").json
    assert [each["region"] for each in document["changes"]] == ["large", "small", "gain", "same"]
    assert document["only_in_b"] == ["new"]
    assert document["mean_change"] == pytest.approx((0.5 * 1.02 * 1.07) ** 0.25 - 1)
    text = optsched("compare", before, after).out
    assert text.index("2 worse") < text.index("+7.0%") < text.index("+2.0%") < text.index("-50.0%")
    assert text.count("\n---") == 1
    whole = optsched("compare", before, after, "--details").out
    assert whole.index("Regressions") < whole.index("+2.0%") < whole.index("Improvements") < whole.index("-50.0%")


def test_a_loop_of_several_regions_counts_once_but_the_gate_sees_each(tmp_path):
    a = saved(tmp_path / "a.json", {"k.bb3": 190, "k.bb3r2": 10}, loop="bb.3")
    b = saved(tmp_path / "b.json", {"k.bb3": 178, "k.bb3r2": 12}, loop="bb.3")
    text = " ".join(optsched("compare", a, b).out.split())
    assert "0 worse, 1 better, 0 the same. The geometric mean changes by -5.0%" in text
    assert "k.bb3 s -5.0% 200 to 190" in text and "in loops that are not: s on k.bb3r2 (+20.0%)" in text
    assert len(optsched("compare", a, b, "--format=json").json["changes"]) == 2
    assert [optsched("compare", a, b, "--fail-above", gate).status for gate in (19, 20)] == [1, 0]


@pytest.mark.parametrize(("over", "verdict"), [(["k.bb3"], "1 worse"), (["k.bb3r2"], "1 worse"), ([], "1 better")])
def test_a_fault_in_any_region_is_the_loops(tmp_path, over, verdict):
    a = saved(tmp_path / "a.json", {"k.bb3": 190, "k.bb3r2": 10}, loop="bb.3")
    b = saved(tmp_path / "b.json", {"k.bb3": 100, "k.bb3r2": 10}, over=over, loop="bb.3")
    assert verdict in optsched("compare", a, b).out and "+" not in optsched("compare", a, b).out
    assert ("1 better" if over else "1 worse") in optsched("compare", b, a).out


def test_the_short_report_has_the_largest_changes_each_way(tmp_path):
    cycles = {f"k{each}": 100 + each for each in range(-12, 13)}
    sides = saved(tmp_path / "a.json", dict.fromkeys(cycles, 100)), saved(tmp_path / "b.json", cycles)
    text = optsched("compare", *sides).out
    shown = [line.split()[0] for line in text.splitlines() if line.startswith("k")]
    assert shown == [f"k{each}" for each in (*range(12, 2, -1), *range(-12, -2))]
    assert "And 4 more changes" in text and "more changes" not in optsched("compare", *sides, "--format=markdown").out


@pytest.mark.parametrize(
    ("gate", "status"), [(None, 0), ("0", 1), ("6.9", 1), ("7", 0), ("7%", 0), ("nan", 2), ("-1", 2)]
)
def test_the_gate(before, after, gate, status):
    assert optsched("compare", before, after, *([f"--fail-above={gate}"] if gate else [])).status == status


def test_registers_can_be_what_counts(before, after):
    changes = optsched("compare", before, after, "--objective", "registers", "--format", "json").json["changes"]
    assert (changes[0]["region"], changes[0]["change"]) == ("gain", 1)


@pytest.mark.parametrize(
    "fault",
    [{"over": ["gain"]}, {"unscored": ["same"]}, {"failures": (Failure("f", "unreadable"),)}, {"interrupted": True}],
)
def test_a_gain_does_not_hide_a_fault(tmp_path, before, fault):
    assert (
        optsched("compare", before, saved(tmp_path / "b.json", {"gain": 50}, **fault), "--fail-above", 99).status == 1
    )


def test_markdown_keeps_names_as_text(tmp_path):
    name = "<img src=x>|[a](b)"
    runs = saved(tmp_path / "a.json", {name: 10}), saved(tmp_path / "b.json", {name: 11})
    text = optsched("compare", *runs, "--format", "markdown").out
    assert r"| \<img src=x\>\|\[a\](b) " in text


def test_runs_of_solve_are_compared_by_their_schedules(tmp_path):
    for name, value in (("a", 10), ("b", 12)):
        solutions = {"cycles": Solution("optimal", value, value, 0.0)}
        region = RegionResult(name="r", instructions=1, mode="one-pass", limits={}, solutions=solutions, problem=name)
        (tmp_path / f"{name}.json").write_text(render(Results(regions=(region,)), "json"))
    text = optsched("compare", tmp_path / "a.json", tmp_path / "b.json").out
    assert "+20.0%" in text and "differ too" in text


def test_two_strategies_on_a_corpus_or_in_a_saved_result(tmp_path):
    save(gemm(2, 2, 1), tmp_path / "gemm.json")
    quick = "--time-limit", 0.2, "--workers", 1, "--format", "json"
    gap = optsched("gap", tmp_path / "gemm.json", *quick)
    (tmp_path / "run.json").write_text(gap.out)
    scored = gap.json["regions"][0]["strategies"]
    for corpus in ("gemm.json", "run.json"):
        [change] = optsched("compare", "coexec", "min-reg", tmp_path / corpus, *quick).json["changes"]
        assert (change["a"]["cycles"], change["b"]["cycles"]) == (
            scored["coexec"]["cycles"],
            scored["min-reg"]["cycles"],
        )
        missing = optsched("compare", "coexec", "llvm-none", tmp_path / corpus)
        assert missing.status == 2 and "llvm-none" in missing.err


def test_nothing_to_compare_is_an_error(tmp_path, before):
    save(gemm(1, 1, 1), tmp_path / "region.json")
    for arguments, message in [
        ((before, saved(tmp_path / "b.json", {"other": 1})), "in common"),
        ((before, tmp_path / "region.json"), "optsched-region/1"),
        (("default", "coexek"), "coexek is no saved result, kernel, strategy or compiler"),
    ]:
        run = optsched("compare", *arguments)
        assert run.status == 2 and message in run.err


def test_strategies_are_not_called_the_same_on_assembly_which_neither_orders():
    assert "no strategy orders assembly" in optsched("compare", "default", "coexec", CASES / "loop.s").err
    mixed = optsched("compare", "source", "source", CASES / "loop.s", CASES / "tiny.json", "--fail-above", 0)
    assert mixed.status == 1 and "neither side has an order of k.bb1" in mixed.err
