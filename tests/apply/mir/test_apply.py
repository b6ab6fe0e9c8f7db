import re
from collections import Counter

import pytest
from support.command_line import optsched
from support.compilers import EXAMPLE_IR, EXAMPLE_MIR, llc22, script, triton

from optsched import Launch, load
from optsched.apply.mir import llvm_orders, proposals, stress_test
from optsched.final import score_assembly
from optsched.formats.mir import parse_mir
from optsched.llvm.ir import compile_ir
from optsched.llvm.mir_runs import SKIP_SCHEDULER, stock_assembly
from optsched.machine import load_machine
from optsched.program.mir import mir_regions
from optsched.timing.order import time_order

QUICK = "--time-limit=0.1", "--workers=1", "--deterministic"
# At its own four waves the example is limited by memory, and no order changes that.
ONE_WAVE = "--lds=90000"

# Each instruction as early as it can follow what it reads, so that every latency is waited out.
HASTY = """
class Hasty:
    def order(self, region):
        order = []
        def place(index):
            if index not in order:
                for edge in region.edges_into[index]:
                    place(edge.before)
                order.append(index)
        for index in sorted(range(region.size), key=lambda each: region.timings[each].slot != "matrix"):
            place(index)
        return order
"""


@pytest.fixture
def hasty(tmp_path):
    llc22()
    (tmp_path / "hasty.py").write_text(HASTY)
    return f"--strategy={tmp_path / 'hasty.py'}:Hasty"


def apply(path, output, *options):
    run = optsched("apply", path, "-o", output, *QUICK, "--format=json", *options)
    assert run.status == 0, run.err
    return run


def remark(assembly, name):
    return int(re.search(rf"; {name}: (\d+)", assembly)[1])


def without_flags(path):
    return Counter(re.sub(r"\b(killed|undef|dead) ", "", path.read_text()).strip().splitlines())


@pytest.mark.parametrize("compiler", [llc22, triton])
def test_the_result_compiles_to_the_faster_assembly_that_it_reports(tmp_path, monkeypatch, compiler):
    monkeypatch.setattr(stress_test, "ALL_SCALINGS", ())  # so short a search finds nothing that wins under all of them
    found, source, output = compiler(), tmp_path / "in.mir", tmp_path / "new folder/é.mir"
    source.write_text(compile_ir(EXAMPLE_IR, [found]).mir)
    report = apply(source, output, ONE_WAVE).json
    before = stock_assembly(found, source.read_text(), "gfx950")
    after = found.run(output, ".mir", [*report["flags"], "-verify-machineinstrs"])
    cycles = [score_assembly(each, launch=Launch(lds_bytes=90000))[0].final.cycles for each in (before, after)]
    assert (report["verdict"], report["warnings"]) == ("faster", [])
    assert [report["kernels"][0][each]["loops"][0]["final"]["cycles"] for each in ("before", "after")] == cycles
    assert cycles[1] < cycles[0]
    assert remark(after, "ScratchSize") == 0
    assert without_flags(output) == without_flags(source)


def test_without_a_compiler_it_writes_the_best_order_and_says_that_it_is_unchecked(tmp_path):
    output = tmp_path / "out.mir"
    run = apply(EXAMPLE_MIR, output, f"--llc={script(tmp_path / 'llc', 'exit 1')}")
    [change] = run.json["regions"]
    [written] = mir_regions(parse_mir(output.read_text(), output), load_machine)
    assert run.json["verdict"] == "unchecked"
    assert "not been verified" in run.err
    assert time_order(written.region, range(written.region.size)).cycles == change["cycles"][1] < change["cycles"][0]


def test_a_strategys_order_is_written_even_if_it_is_worse_but_not_in_silence(tmp_path, hasty):
    run = optsched("apply", EXAMPLE_MIR, "-o", tmp_path / "out.mir", hasty, ONE_WAVE, "--llc=llc-22", "--details")
    assert run.status == 0
    assert "WORSE" in run.out
    assert "is slower at" in run.out
    assert "compile it with" not in run.out


def test_a_strategy_orders_the_cold_regions_too(tmp_path):
    apply(EXAMPLE_MIR, output := tmp_path / "out.mir", "--strategy=source", "--llc=none")
    given, written = (
        [[each.text for each in region.instructions] for region in load(path, all_regions=True, llc="none")]
        for path in (EXAMPLE_MIR, output)
    )
    assert len(given) > 1 and written == given


def test_a_gain_for_one_wave_that_the_cu_does_not_have_is_not_claimed(tmp_path):
    run = optsched(
        "apply", EXAMPLE_MIR, "-o", tmp_path / "out.mir", *QUICK, "--llc", f"{llc22().name} -misched-cluster"
    )
    assert "No order that was tried is faster" in run.out and "measured error" in run.out
    assert " ".join(["-misched-cluster -O3 -mcpu=gfx950", *SKIP_SCHEDULER]) in run.out


def test_it_falls_back_to_llvms_order_where_ours_loses(tmp_path, monkeypatch, hasty):
    slow = tuple(apply(EXAMPLE_MIR, tmp_path / "a.mir", hasty).json["regions"][0]["order"])
    monkeypatch.setattr(proposals.Proposer, "propose", lambda self: slow)
    report = apply(EXAMPLE_MIR, tmp_path / "b.mir").json
    assert report["regions"][0]["chosen"].lower().startswith("llvm")


def test_llcs_second_scheduler_is_left_on_where_the_result_would_otherwise_lose(tmp_path, monkeypatch):
    monkeypatch.setattr(llvm_orders, "OTHER_STRATEGIES", ())
    monkeypatch.setattr(proposals.Proposer, "propose", lambda self: None)
    real = f'{llc22().command[0]} "$@"'
    slower = f"""case "$*" in *post-misched=false*) {real} | sed -E 's/^.v_mfma.*/&\\n&\\n&\\n&/';; *) {real};; esac"""
    report = apply(EXAMPLE_MIR, tmp_path / "out.mir", f"--llc={script(tmp_path / 'llc', slower)}").json
    assert report["verdict"] != "worse"
    assert "-enable-post-misched=false" not in report["flags"]


def test_a_register_limit_is_met_in_the_final_assembly(tmp_path):
    llc22()
    met = apply(EXAMPLE_MIR, tmp_path / "a.mir", "--max-vector=108").json
    assert met["kernels"][0]["before"]["vgprs"] > 108 >= met["kernels"][0]["after"]["vgprs"]


def test_nothing_is_written_if_the_verifier_objects(tmp_path):
    objects = 'case "$*" in *verify-machineinstrs*) echo "*** Bad machine code" >&2; exit 1;; esac'
    llc = script(tmp_path / "llc", f'{objects}\nexec {llc22().command[0]} "$@"')
    output = tmp_path / "out.mir"
    output.write_text("kept")
    run = optsched("apply", EXAMPLE_MIR, "-o", output, "--strategy=min-reg", f"--llc={llc}")
    assert (run.status, output.read_text()) == (2, "kept")
    assert "Bad machine code" in run.err


def test_it_never_writes_over_its_input(tmp_path):
    source = tmp_path / "in.mir"
    source.write_text(EXAMPLE_MIR.read_text())
    (tmp_path / "link.mir").symlink_to(source)
    for output in (source, tmp_path / "link.mir", tmp_path / "absent/../in.mir"):
        run = optsched("apply", source, "-o", output, *QUICK)
        assert (run.status, "never writes over" in run.err) == (2, True)
    assert source.read_text() == EXAMPLE_MIR.read_text()


@pytest.mark.parametrize(
    ("path", "options", "said"),
    [
        (EXAMPLE_MIR.parents[2] / "pyproject.toml", [], "needs assembly, MIR or LLVM IR"),
        (EXAMPLE_MIR.with_name("absent.mir"), [], "cannot be read"),
        (EXAMPLE_MIR, ["--strategy=llvm-coexec"], "llvm-coexec"),
        (EXAMPLE_MIR, ["--strategy=nonsense"], "nonsense"),
    ],
)
def test_bad_requests_write_nothing(tmp_path, path, options, said):
    run = optsched("apply", path, "-o", tmp_path / "out.mir", *options)
    assert run.status == 2
    assert said in run.err
    assert not list(tmp_path.iterdir())


def test_ir_is_held_against_its_own_compilation(tmp_path):
    [stock] = score_assembly(llc22().run(EXAMPLE_IR, ".ll", ["-O3", "-mcpu=gfx950"]))
    [kernel] = apply(EXAMPLE_IR, tmp_path / "out.mir", "--llc=llc-22", "--strategy=llvm-max-ilp").json["kernels"]
    assert (kernel["before"]["vgprs"], kernel["before"]["loops"][0]["cycles"]) == (stock.vgprs, stock.loops[0].cycles)


def test_each_kernel_of_a_file_is_judged_by_itself(tmp_path):
    text = EXAMPLE_IR.read_text()
    kernel = re.search(r"(?ms)^define .*?^}", text)[0]
    twin = re.sub(r",? !dbg !\d+|, !llvm.loop !\d+", "", kernel).replace("@mfma_gemm(", "@twin(")
    source = tmp_path / "two.ll"
    source.write_text(text.replace(kernel, f"{kernel}\n{twin}"))
    report = apply(source, tmp_path / "out.mir", ONE_WAVE, f"--llc={llc22().name}").json
    loops = {
        each["after"]["name"]: [each[x]["loops"][0]["final"]["cycles"] for x in ("before", "after")]
        for each in report["kernels"]
    }
    assert list(loops) == ["mfma_gemm", "twin"]
    assert all(after < before for before, after in loops.values())


def test_an_interrupted_search_writes_the_best_so_far(tmp_path, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(proposals.Proposer, "propose", interrupt)
    run = optsched("apply", EXAMPLE_MIR, "-o", tmp_path / "out.mir", "--format=json")
    assert (run.status, run.json["interrupted"]) == (130, True)
    assert without_flags(tmp_path / "out.mir") == without_flags(EXAMPLE_MIR)


def test_a_limit_that_no_order_meets_is_given_its_proof_and_no_hope_of_more_time(tmp_path):
    llc22()
    said = optsched("apply", EXAMPLE_MIR, "-o", tmp_path / "out.mir", *QUICK, "--max-vector=40").out
    assert "WORSE" in said and "over the limit of 40" in said
    assert "No order of mfma_gemm.bb6 fits: every order needs at least" in said
    assert "--time-limit" not in said
