"""The learned scheduler: its register guard and its timing against the core's, its C++, and its training."""

import json
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support.random_mir import random_mir
from support.random_regions import random_region

import optsched
from heuristics.default import Default
from heuristics.learned import Learned, choice, passes
from heuristics.learned.__main__ import application
from heuristics.learned.cpp import cpp_of
from heuristics.learned.one_pass import begin, commit, run_pass
from heuristics.learned.ranges import STRICT, is_over_in_every_order, ranges_of
from heuristics.learned.registers import PICKED, follow
from heuristics.learned.rule import CLASSES, NAMES, Candidate, Urgency, rules_of, weights_of
from heuristics.learned.state import workspace_of
from heuristics.learned.training.imitation import Demonstration, imitate
from optsched.cli import run_command_line
from optsched.core.errors import InputError
from optsched.core.pressure import binding_limits, peak_pressure, pressure_curve, within_limits
from optsched.core.region import Instruction, Region, Timing, Value
from optsched.corpus.kernel import FOLDER
from optsched.formats.mir import parse_mir
from optsched.machine import load_machine
from optsched.program.mir import mir_regions
from optsched.strategy import load_strategy, run_strategy
from optsched.timing.order import time_order

RULES = rules_of(Learned().weights)


@pytest.fixture(scope="module")
def regions():
    """Each is limited to what its source order needs."""
    from_mir = [each.region for each in mir_regions(parse_mir(random_mir(range(8), 30, True), "f.mir"), load_machine)]
    generated = [optsched.gemm(2, 2, 2, loop=True), optsched.attention(1, 1, 1, machine="gfx1250")]
    small = [random_region(seed, 1 + seed % 24, loop=seed % 3 == 0) for seed in range(60)]
    return [each.replace(limits=peak_pressure(each, range(each.size))) for each in (*from_mir, *generated, *small)]


def random_rules(seed, count=3):
    return np.random.default_rng(seed).normal(0, 4, (count, len(NAMES))).tolist()


def strict_rows(space, rows):
    return [row for row, margin in zip(rows, space.ranges.margin, strict=True) if margin == STRICT]


def test_any_weights_give_a_legal_order_that_keeps_the_limits_which_the_source_keeps(regions):
    for seed, region in enumerate(regions):
        order = run_strategy(Learned(weights_of(random_rules(seed))), region)
        assert within_limits(peak_pressure(region, order), region.limits)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_any_weights_keep_the_limits_which_default_keeps(regions, count):
    second_tries = 0
    for seed, loose in enumerate(regions):
        region = loose.replace(limits=peak_pressure(loose, Default().order(loose)))
        if within_limits(peak_pressure(region, Default().order(region)), region.limits):
            strategy = Learned(weights_of(random_rules(seed, count)))
            second_tries += passes.run_passes(workspace_of(region), rules_of(strategy.weights), 0).excess > 0
            assert within_limits(peak_pressure(region, run_strategy(strategy, region)), region.limits)
    assert second_tries


def test_the_second_try_is_skipped_only_where_no_order_fits(regions):
    for region in regions:
        curves = pressure_curve(region, range(region.size))
        assert not is_over_in_every_order(ranges_of(region.replace(limits=peak_pressure(region, range(region.size)))))
        if on_entry := curves["vgpr"][0]:
            assert is_over_in_every_order(ranges_of(region.replace(limits={"vgpr": on_entry - 1})))


@pytest.mark.parametrize("upward", [False, True])
def test_its_peaks_are_the_true_ones(regions, upward):
    for region in regions:
        order, space = Learned().order(region), workspace_of(region)
        follow(space.ranges, space.pressure, order, upward)
        peaks = peak_pressure(region, order)
        assert strict_rows(space, space.pressure.peak) == [peaks[limit] for limit in binding_limits(region)]


def test_the_guard_always_knows_what_the_rest_of_the_reference_needs(regions):
    checked = 0
    for seed, region in enumerate(regions):
        # Its count at these is an estimate, which the check after each pass makes good.
        read = {value for each in region.instructions for value in each.uses}
        unread = any(not region.values[v].live_out and v not in read for each in region.instructions for v in each.defs)
        if unread or any(each.early_clobber for each in region.instructions):
            continue
        space = workspace_of(region)
        length = passes.start_from_source(space)
        passes.count_last_order(space, 1)
        this = passes.next_pass(space, random_rules(seed)[0], 1)
        moment = begin(this, length)
        for step in range(1, region.size):
            moment = commit(this, moment, choice.choose(this, moment))
            rest = [index for index in range(region.size) if this.pressure.place[index] != PICKED]
            curves = pressure_curve(region, this.picks.order[:step] + rest)
            for limit, ahead in zip(binding_limits(region), strict_rows(space, this.pressure.ahead), strict=True):
                assert ahead[rest].tolist() == curves[limit][step + 1 :]
                assert max(curves[limit]) <= region.limits[limit]
                checked += 1
    assert checked > 100


def test_a_pass_from_the_top_times_its_order_as_the_machine_does(regions):
    for seed, looping in enumerate(regions):
        region = looping.replace(loop=None)
        space = workspace_of(region)
        length = passes.start_from_source(space)
        passes.count_last_order(space, 1)
        run_pass(passes.next_pass(space, random_rules(seed)[0], 1), length)
        assert tuple(space.picks.cycle) == time_order(region, space.picks.order).issue


def test_a_tuple_counts_whole_from_its_first_lane_to_its_last():
    values = (Value("%pair", "vgpr", 1), Value("%other", "vgpr", 1), Value("%pair", "vgpr", 1))
    steps = [((0,), ()), ((1,), ()), ((), (1,)), ((2,), ()), ((), (0, 2))]
    instructions = tuple(Instruction("OP", defs, uses) for defs, uses in steps)
    region = Region(name="", opcodes={"OP": Timing("valu", 1, 1)}, values=values, instructions=instructions)
    space = workspace_of(region)
    passes.start_from_source(space)
    assert (space.pressure.peak[0], peak_pressure(region, range(5))["vector"]) == (3, 2)


def test_it_is_nearer_the_optimum_than_coexec_tuned_on_generated_loops():
    loops = [optsched.gemm(2, 2, 2, loop=True), optsched.gemm(4, 2, 2, loop=True), optsched.attention(1, 1, 1)]
    learned, tuned = ([optsched.score(each, name).cycles for each in loops] for name in (Learned(), "coexec-tuned"))
    assert sum(learned) < sum(tuned)


def test_ordering_loads_neither_numba_nor_the_solver():
    program = "import sys, optsched, heuristics.learned as h; h.Learned().order(optsched.gemm()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "ortools", "optsched.solver.driver"} & set(loaded)


@pytest.mark.skipif(not (shutil.which("c++") or shutil.which("clang++-22")), reason="needs a C++ compiler")
def test_the_cpp_compiles_and_scores_alike(tmp_path):
    rng, calls, expected = random.Random(0), [], []
    for number, rule in enumerate(RULES):
        for class_of, name in enumerate(CLASSES):
            candidate = Candidate(*(rng.uniform(-2, 2) for _ in Candidate._fields))
            ready = Urgency(*(rng.uniform(0, 500) for _ in Urgency._fields))
            calls.append(f"score(Passes[{number}], {{{repr(tuple(candidate))[1:-1]}}}, {name.title()})")
            calls.append(f"urgency(Passes[{number}], {{{repr(tuple(ready))[1:-1]}}})")
            expected += [choice.score(rule, candidate, class_of), choice.urgency(rule, ready)]
        calls += [f"Passes[{number}].Set.VectorMargin", f"Passes[{number}].BottomUp * 1.0"]
        expected += [rule[NAMES.index("vector_margin")], 1 - number % 2]
    prints = "".join(f'__builtin_printf("%.17g ", {call});\n' for call in calls)
    (tmp_path / "rule.h").write_text(cpp_of(RULES))
    (tmp_path / "main.cpp").write_text(f'#include "rule.h"\nusing namespace learned;\nint main() {{\n{prints}}}\n')
    compiler = shutil.which("c++") or shutil.which("clang++-22")
    subprocess.run([compiler, "-std=c++17", "-Wall", "-Werror", "main.cpp", "-o", "main"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "main"], capture_output=True, text=True, check=True).stdout
    assert list(map(float, printed.split())) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"height": [1.0]}, "one number for each pass"),
        ({"hight": [1.0]}, "has no row 'hight'"),
        ({"height": [1e30] * len(RULES)}, "must lie between"),
    ],
)
def test_bad_weights_are_refused_with_their_file(tmp_path, change, complaint):
    stored = {"format": "optsched-strategy/1", "strategy": "learned"}
    (tmp_path / "w.json").write_text(json.dumps(stored | {"parameters": {"weights": Learned().weights | change}}))
    with pytest.raises(InputError, match=complaint):
        load_strategy(str(tmp_path / "w.json"))


def test_imitation_learns_a_teacher_that_takes_the_tallest_first():
    def chains(seed):
        latencies = random.Random(seed).sample(range(10, 90, 5), 6)
        edges = tuple(optsched.Edge(index, 6, "data", latency) for index, latency in enumerate(latencies))
        region = Region(
            name="", opcodes={"OP": Timing("valu", 1, 1)}, instructions=(Instruction("OP"),) * 7, edges=edges
        )
        return Demonstration(region, (*sorted(range(6), key=lambda index: -latencies[index]), 6), {})

    pupil = Learned(weights_of(imitate([chains(seed) for seed in range(20)], 2).tolist()))
    assert all(pupil.order(unseen.region) == unseen.order for unseen in map(chains, range(20, 30)))


def test_the_compiled_scheduler_gives_the_same_orders(regions):
    from heuristics.learned.training.compiled import Compiled

    for seed, region in enumerate(regions):
        population = np.array([RULES, np.round(random_rules(seed, len(RULES)), 2)])
        plain = [list(Learned(weights_of(each.tolist())).order(region)) for each in population]
        assert Compiled(region).run(population, Learned.caution).orders.tolist() == plain


def test_the_search_lowers_the_loss_and_repeats():
    from heuristics.learned.training.search import RegionLoss, search

    objectives, start = (
        [RegionLoss(optsched.load(FOLDER / "gemm_f16_64x64x128.gfx950.bb4.json")[0], 0)],
        np.zeros((2, len(NAMES))),
    )
    first, second = (list(search(objectives, start, 20, seed=1))[-1] for _ in range(2))
    assert (first == second).all()
    before, after = objectives[0].losses(np.array([start, first]))
    assert after < before


def command(*arguments):
    with pytest.raises(SystemExit) as ended:
        run_command_line(application(), list(map(str, arguments)), "learned")
    return ended.value.code


def test_one_command_trains_a_rule_for_another_machine(tmp_path, capsys):
    optsched.save(optsched.gemm(1, 2, 1), tmp_path / "gemm.json")
    output = tmp_path / "mine.json"
    options = ["--set", "lds.latency=40", "--steps", 2, "--passes", 2, "--time-limit", 0.1, "--regret-time", 0.02]
    assert command("train", tmp_path / "gemm.json", "-o", output, *options) == 0
    assert "the new rule" in capsys.readouterr().out
    assert len(load_strategy(str(output)).weights["height"]) == 2
    assert command("show", output, "--format", "cpp") == 0
    assert "constexpr double score(" in capsys.readouterr().out


def test_training_overwrites_only_a_file_of_parameters(tmp_path, capsys):
    (tmp_path / "notes.json").write_text("{}")
    assert command("train", "-o", tmp_path / "notes.json") == 2
    assert "not overwritten" in capsys.readouterr().err
    assert command("show", "coexec") == 2
