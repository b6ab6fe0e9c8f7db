import random
import re
import shutil
import subprocess
from itertools import combinations, permutations

import pytest
from support.command_line import optsched as run
from support.compilers import CASES, llc22

import optsched
from optsched.analysis.hints import conflict, obeying
from optsched.analysis.hints.groups import report_groups
from optsched.analysis.hints.request import pipelines_of
from optsched.core.llvm_view import Cost, Group, LlvmView
from optsched.core.region import Edge, Instruction, Region, Timing
from optsched.report.hints import group_blocks, groups_verdict, hip_lines
from optsched.solver.budget import Budget
from optsched.solver.driver import solve
from optsched.solver.options import SolveOptions
from optsched.timing.order import time_order

QUICK = SolveOptions(time_limit=20, workers=1, deterministic=True)
FLAGS = ("--deterministic", "--workers=1")
UNMET = CASES / "tile4_unmet_groups.ll"
MFMA, READ, VALU, ALU = 0x8, 0x100, 0x2, 0x1
KINDS = {"MFMA": MFMA | ALU, "READ": READ, "ADD": VALU | ALU, "GROUP": 0}
OPCODES = {"MFMA": Timing("matrix", 1, 4, {"xdl": 3}), "READ": Timing("ds", 1, 6), "ADD": Timing("valu", 1, 1)}


def with_groups(ops, edges, groups):
    names = [*ops, *["GROUP"] * len(groups)]
    view = LlvmView(
        (Cost("Other", 1),),
        (0,) * len(names),
        (),
        groups=dict(enumerate(groups, len(ops))),
        group_kinds=tuple(KINDS[name] for name in names),
    )
    opcodes = OPCODES | {"GROUP": Timing("none", 0, 0)}
    return Region(name="r", opcodes=opcodes, instructions=tuple(map(Instruction, names)), edges=tuple(edges), llvm=view)


def random_request(seed):
    rng = random.Random(seed)
    ops = rng.choices(list(OPCODES), k=5)
    edges = [Edge(a, b, "data", OPCODES[ops[a]].latency) for a, b in combinations(range(5), 2) if rng.random() < 0.4]
    masks, ids = (MFMA, READ, VALU, READ, ALU), (0, 1) if seed % 4 == 0 else (0,)
    return with_groups(ops, edges, [Group(rng.choice(masks), rng.randint(1, 2), rng.choice(ids)) for _ in range(4)])


def meets(order, slots):
    waiting = {id: [x for x in slots if x.group.pipeline == id for _ in range(x.size)] for id in (0, 1)}
    for index in order:
        for wanted in waiting.values():
            if wanted and index in wanted[0].candidates:
                wanted.pop(0)
    return not any(waiting.values())


def orders_that_meet(edges, slots):
    legal = (x for x in permutations(range(5)) if all(x.index(edge.before) < x.index(edge.after) for edge in edges))
    return [order for order in legal if meets(order, slots)]


def report(region):
    return report_groups(region, {"source": tuple(range(region.size))}, solve(region, "cycles", QUICK), Budget(QUICK))


@pytest.mark.parametrize("counting", [True, False])
def test_verdicts_and_smallest_conflicts_are_those_of_brute_force(counting, monkeypatch):
    if not counting:
        monkeypatch.setattr(conflict, "counted_conflict", lambda *_: None)
    sizes = set()
    for seed in range(70):
        region = random_request(seed)
        slots, found = [slot for each in pipelines_of(region) for slot in each], report(region)
        assert ("source" in found.met_by) == meets(range(5), slots), seed
        if meeting := orders_that_meet(region.edges, slots):
            cycles = {time_order(region, (*order, 5, 6, 7, 8)).cycles for order in meeting}
            assert found.status == "possible" and found.obeying.cycles == found.obeying.lower_bound == min(cycles), seed
            continue
        groups, edges = [x for x in slots if x.barrier in found.conflict.groups], found.conflict.dependences
        assert found.conflict.fewest_groups and found.conflict.fewest_dependences, seed
        assert not orders_that_meet(edges, groups), seed
        assert all(orders_that_meet(region.edges, fewer) for fewer in combinations(slots, len(groups) - 1)), seed
        assert all(orders_that_meet(fewer, groups) for fewer in combinations(region.edges, len(edges) - 1)), seed
        sizes.add(len(groups))
    assert sizes >= {2, 3}


def test_a_conflict_is_found_with_any_seed():
    region = with_groups(["READ", "MFMA"], [Edge(0, 1, "data", 6)], [Group(MFMA, 1, 0), Group(READ, 1, 0)])
    found = conflict.fill_groups(region, pipelines_of(region), Budget(SolveOptions(seed=2**40)))
    assert (found.groups, found.dependences) == ((2, 3), region.edges)


def test_obeying_has_a_cost():
    edges = [Edge(0, 1, "data", 6), Edge(2, 3, "data", 6)]
    found = report(with_groups(["READ", "MFMA"] * 2, edges, [Group(READ, 1, 0), Group(MFMA, 1, 0)] * 2))
    assert (found.obeying.cycles, found.obeying.cost) == (16, (4, 4))


def test_obeying_costs_nothing_if_other_members_allow_the_optimum():
    """The source gives the group the MFMA that waits for the read, but the other could go first."""
    region = with_groups(
        ["READ", "MFMA", "MFMA", "ADD"], [Edge(0, 1, "data", 6)], [Group(MFMA, 1, 0), Group(VALU, 1, 0)]
    )
    region = region.replace(opcodes=region.opcodes | {"ADD": Timing("valu", 3, 1)})
    found = report(region).obeying
    assert (found.cycles, found.lower_bound, found.cost) == (9, 9, (0, 0))


def test_without_the_model_one_choice_of_members_proves_no_cost(monkeypatch):
    monkeypatch.setattr(obeying, "MAX_MODELLED", 0)
    edges = [Edge(0, 1, "data", 6), Edge(2, 3, "data", 6)]
    found = report(with_groups(["READ", "MFMA"] * 2, edges, [Group(READ, 1, 0), Group(MFMA, 1, 0)] * 2))
    assert (found.obeying.cycles, found.obeying.cost) == (16, (0, 4))


def test_a_conflict_within_one_of_two_sync_ids_is_spelled_out():
    groups = [Group(MFMA, 1, 0), Group(READ, 1, 0), Group(READ, 1, 1)]
    region = with_groups(["READ", "MFMA"], [Edge(0, 1, "data", 6)], groups)
    assert "the 1 MFMA at #2 would need some of the 1 LDS read at #3" in groups_verdict(region, report(region))
    assert "In source: just as asked." in list(group_blocks(region, report(region)))


def test_a_group_that_asks_for_too_much_takes_what_there_is():
    (asked, _) = report(with_groups(["READ", "MFMA"], [], [Group(READ, 9, 0), Group(MFMA, 1, 0)])).pipelines[0].groups
    assert (asked.size, asked.available, asked.achieved) == (9, 1, {"source": 1})


def test_the_lines_unroll_to_the_groups():
    for seed in range(50):
        rng = random.Random(seed)
        units = ([Group(rng.choice((MFMA, READ)), rng.randint(1, 2), 0) for _ in range(3)] for _ in range(4))
        groups = [group for unit in units for group in unit * rng.randint(1, 5)]
        text = "\n".join(hip_lines(groups))
        unrolled = re.sub(r"for .*< (\d+);.*\{([^}]*)\}", lambda loop: loop[2] * int(loop[1]), text)
        calls = re.findall(r"barrier\((\w+), (\d+), (\d+)\);", unrolled)
        assert [Group(*(int(each, 0) for each in call)) for call in calls] == groups


def test_mfmas_cannot_precede_the_reads_that_they_need(tmp_path):
    llc22()
    words = " ".join(run("explain", UNMET, *FLAGS, "--html", tmp_path / "page.html").out.split())
    assert re.search(r"cannot be met: the 16 MFMA at L\d+ would need some of the 8 LDS read at L\d+, which they", words)
    assert re.search(r"through 1 dependence: - L\d+ [^-]* V_MFMA[^-]* reads the result of L\d+ [^-]* DS_READ", words)
    assert "Asked for: 16 MFMA, 8 LDS read." in words and "In compiled: " in words
    page = (tmp_path / "page.html").read_text()
    assert all(each in page for each in ("cannot be met", "What would help", "Asked for", "with no hints"))


def tile(tmp_path, source, *flags, waves=1):
    llc22()
    if not shutil.which("clang-22"):
        pytest.skip("needs clang-22")
    (tmp_path / "tile.hip").write_text(source)
    command = ["clang-22", "-xhip", "--offload-device-only", "--offload-arch=gfx950", "-nogpuinc", "-nogpulib", "-O3"]
    command += ["-DN=6", f"-DWAVES={waves}", "-DHINT=2", "-S", "-o-", *flags, tmp_path / "tile.hip"]
    return subprocess.check_output(command, text=True)


@pytest.mark.parametrize("form", ["ll", "mir"])
def test_pasted_lines_give_the_loop_that_was_promised(tmp_path, form):
    source = (CASES / "tile.hip").read_text()
    ir = tile(tmp_path, source, "-emit-llvm")
    mir = form == "mir" and llc22().run(ir, ".ll", ["-O3", "-mcpu=gfx950", "-stop-before=machine-scheduler"])
    (path := tmp_path / f"tile.{form}").write_text(mir or ir)
    advice = run("hints", path, "--format=json", "--time-limit=1", *FLAGS).json
    pasted = re.sub(r"#if HINT.*#endif", "\n".join(advice["lines"]), source, flags=re.DOTALL)
    before, after = (optsched.score_assembly(tile(tmp_path, each))[0].final.cycles for each in (source, pasted))
    assert advice["lines"] and after == pytest.approx(advice["hinted"]["cycles"], rel=0.02) and after < 0.95 * before


def test_the_figures_allow_for_the_prefetch_that_a_hint_restores(tmp_path):
    source = (CASES / "tile.hip").read_text().replace("  f4 acc", "  h8 next = ((h8 *)out)[t + 256];\n  f4 acc")
    source = source.replace("    h8 a[N]", "    lds[t] = next;\n    __builtin_amdgcn_s_barrier();\n    h8 a[N]")
    source = re.sub(r"#if HINT.*#endif", "next = ((h8 *)out)[t + 256 * (s * s & 63)];\nHERE", source, flags=re.DOTALL)
    (path := tmp_path / "tile.ll").write_text(tile(tmp_path, source.replace("HERE", ""), "-emit-llvm"))
    advice = run("hints", path, "--format=json", "--time-limit=1", *FLAGS).json
    (pasted,) = optsched.score_assembly(tile(tmp_path, source.replace("HERE", "\n".join(advice["lines"]))))
    assert advice["unsunk"] == 1 and pasted.final.cycles == pytest.approx(advice["hinted"]["cycles"], rel=0.02)


def test_hints_are_withheld_where_they_win_nothing():
    llc22()
    printed = run("hints", "corpus:mfma_gemm_tiles2_depth32.gfx90a", *FLAGS).out
    assert "nothing to win" in printed and "__builtin" not in printed


def test_hints_are_withheld_if_no_pattern_is_faster(monkeypatch):
    llc22()
    harmful = (Group(MFMA, 16, 0), Group(READ, 8, 0))
    monkeypatch.setattr("optsched.analysis.hints.advice.patterns", lambda *_: iter([harmful]))
    advice = run("hints", UNMET, "--format=json", *FLAGS).json
    assert (advice["tried"], advice["groups"], advice["lines"]) == (1, None, [])


def test_hints_need_a_kernel(tmp_path):
    optsched.save(optsched.gemm(2, 2), tmp_path / "gemm.json")
    for command in (["hints"], ["explain", "--hints"]):
        refused = run(*command, tmp_path / "gemm.json")
        assert refused.status == 2 and "MIR" in refused.err
