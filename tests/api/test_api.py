import ast
from pathlib import Path

import numpy as np
import pytest
from support.compilers import EXAMPLE_MIR
from support.tiny_regions import two_loads

import optsched
from optsched.corpus import bundled_regions

REGION = optsched.build(**two_loads())


def test_every_public_name_is_both_typed_and_there():
    tree = ast.parse(Path(optsched.__file__).read_text())
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert typed == set(optsched.__all__)
    assert all(getattr(optsched, name).__name__ == name for name in typed)


def test_build_takes_plain_data_our_types_and_numpy():
    edges = [optsched.Edge(0, 1, "data", 10), (np.int64(2), 3, "data", 10)]
    assert optsched.build(**two_loads(edges=edges, values=REGION.values)) == REGION


@pytest.mark.parametrize(
    "call", [optsched.solve, optsched.gap, optsched.frontier, lambda r: optsched.score(r, "source")]
)
@pytest.mark.parametrize(("edge", "cause"), [((1, 0, "data", 1), "backward"), ((0, 1, "data", "1"), "Expected `int`")])
def test_a_region_made_by_hand_is_checked_too(call, edge, cause):
    with pytest.raises(optsched.InputError, match=cause):
        call(REGION.replace(edges=(edge,)))


def test_with_no_time_a_solve_still_fits_a_limit_that_min_reg_keeps():
    region = next(
        each.replace(orders={}, limits={"vector": fewest})
        for each in optsched.load(*(path for path in bundled_regions() if "attention" in path.name))
        if (fewest := optsched.score(each, "min-reg").registers["vector"])
        < optsched.score(each, "source").registers["vector"]
    )
    solution = optsched.solve(region, time_limit=0, cache=False)
    assert solution.value <= optsched.score(region, "min-reg").cycles
    assert solution.registers["vector"] <= region.limits["vector"]


def test_save_load_solve_and_score(tmp_path):
    optsched.save(REGION, tmp_path / "r.json")
    (region,) = optsched.load(str(tmp_path / "r.json"), max_vector=7)
    assert optsched.solve(region, workers=1).value == 22
    assert optsched.solve(region, "registers", workers=1, starts=[np.arange(4)]).value == 5
    fast = optsched.score(region, [0, 2, 1, 3])
    assert (fast.cycles, fast.registers["vector"], fast.within_limits) == (12, 8, False)
    assert optsched.score(region, "source").cycles == 22


class Backwards:
    def order(self, region):
        return reversed(range(region.size))


def test_an_illegal_order_is_refused_with_its_edge():
    with pytest.raises(optsched.IllegalScheduleError, match="data edge from instruction 0"):
        optsched.score(REGION, Backwards())
    (result,) = optsched.gap(REGION, {"mine": Backwards(), "theirs": "source"}, workers=1).regions
    assert "data edge from instruction 0" in result.unscored["mine"]
    assert list(result.strategies) == ["theirs"]


def test_strategies_need_different_names():
    with pytest.raises(optsched.InputError, match="pass a dict"):
        optsched.gap(REGION, [Backwards(), Backwards()])


def test_a_sweep_retimes_the_region():
    found = optsched.sweep(REGION, "lds.latency", [20, 50], ["source"], machine="hardware", workers=1)
    short, long = (found[latency].regions[0] for latency in (20, 50))
    assert long.solutions["cycles"].value - short.solutions["cycles"].value == 30
    assert long.strategies["source"].cycles - short.strategies["source"].cycles == 60
    assert long.machine == "gfx950/hardware lds.latency=50"


def test_rows_are_flat_and_alike():
    rows = optsched.rows(optsched.gap(REGION, ["source"], workers=1))
    assert [(row["kind"], row["name"]) for row in rows] == [
        *(("solution", "cycles"), ("solution", "registers"), ("strategy", "source"))
    ]
    assert len({tuple(row) for row in rows}) == 1
    assert rows[2]["cycles_gap_at_most"] == pytest.approx(10 / 12)


def test_apply_file_writes_a_strategys_order(tmp_path):
    applied = optsched.apply_file(EXAMPLE_MIR, tmp_path / "out.mir", "min-reg")
    before, after = optsched.load(EXAMPLE_MIR)[0], optsched.load(tmp_path / "out.mir")[0]
    ops = [before.instructions[index].op for index in applied.regions[0].order]
    assert [each.op for each in after.instructions] == ops != [each.op for each in before.instructions]


def test_tune_runs_the_trials_asked_for():
    pytest.importorskip("optuna")
    assert optsched.tune(optsched.gemm(2, 2), trials=2, held_out=0, time_limit=0.2, workers=1).trials == 2
    with pytest.raises(optsched.InputError, match="held_out"):
        optsched.tune(optsched.gemm(2, 2), held_out=1)


def test_render_refuses_a_format_that_it_does_not_have():
    with pytest.raises(optsched.InputError, match="markdown"):
        optsched.render(optsched.Results(regions=()), "html")


def test_paths_come_one_by_one_or_together(tmp_path):
    for name in "ab":
        optsched.save(REGION.replace(name=name), tmp_path / f"{name}.json")
    assert [each.name for each in optsched.load(sorted(tmp_path.glob("*.json")))] == ["a", "b"]
    with pytest.raises(optsched.InputError, match="list of paths is empty"):
        optsched.rank(tmp_path.glob("*.ll"))


def test_loading_keywords_are_checked_as_the_command_lines_are():
    [region] = optsched.load(EXAMPLE_MIR, llc="none", overrides="lds.latency=20")
    assert region.machine.endswith("lds.latency=20")
    with pytest.raises(optsched.InputError, match="`waves` must be 1 or more"):
        optsched.load(EXAMPLE_MIR, waves=0)
    with pytest.raises(TypeError, match=r"'timelimit'; .* time_limit"):
        optsched.solve(REGION, timelimit=1)


def test_explain_and_reduce_take_a_strategys_name():
    explained = optsched.explain_gap(REGION, "source")
    assert explained.gap == optsched.explain_gap(REGION, "mine", "source").gap
    assert explained.gap[0] > 0 and "source takes" in optsched.render(explained)
    assert optsched.reduce_region(REGION, "source").after.gap[0] >= explained.gap[0] / 2


def test_render_takes_what_the_other_functions_return():
    results = optsched.gap(REGION, ["source", "default"], workers=1)
    assert optsched.render(results.regions[0]) == optsched.render(results)
    assert "From source (A) to default (B)" in optsched.render(
        optsched.compare_strategies(results, "source", "default")
    )
    assert "Best: " in optsched.render(optsched.rank(EXAMPLE_MIR.with_suffix(".s")))
    with pytest.raises(optsched.InputError, match="no table report of the type Solution"):
        optsched.render(optsched.solve(REGION))


@pytest.mark.parametrize("call", [optsched.apply_assembly, optsched.score_assembly])
@pytest.mark.parametrize("given", ["kernel.s", Path("kernel.s"), b"s_endpgm"])
def test_a_files_name_is_not_taken_for_its_text(call, given):
    with pytest.raises(optsched.InputError, match="read_text"):
        call(given)


def test_the_list_that_load_gives_is_not_taken_for_a_region():
    with pytest.raises(optsched.InputError, match="take one from it"):
        optsched.solve([REGION])
