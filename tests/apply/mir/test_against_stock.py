"""What is written, when a candidate is worse than the shipped code, does not compile, or starts differently."""

import gzip
import re
import shlex
import subprocess

import pytest
from support.command_line import optsched
from support.compilers import CASES, EXAMPLE_IR, EXAMPLE_MIR, llc22, script, triton
from support.rewrites import take_any_order

from optsched import score_assembly
from optsched.apply.check import check_rewrite
from optsched.apply.mir import finish, judge, llvm_orders, proposals, requirements, search
from optsched.corpus import kernels
from optsched.llvm.compiler import CompilerError
from optsched.llvm.ir import compile_ir

QUICK = "--time-limit=0.01", "--workers=1", "--deterministic"
PRELOAD = "-amdgpu-kernarg-preload-count=8"


@pytest.fixture(autouse=True)
def _few_candidates(monkeypatch):
    monkeypatch.setattr(llvm_orders, "OTHER_STRATEGIES", ())
    monkeypatch.setattr(proposals.Proposer, "propose", lambda self: None)


def apply(path, output, *options):
    run = optsched("apply", path, "-o", output, *QUICK, "--format=json", *options)
    assert run.status == 0, run.err
    return run.json


def preloaded(assembly):
    return int(re.search(r"kernarg_preload_length (\d+)", assembly)[1])


def llc_that_edits(folder, edit):
    """It changes only what it makes from MIR."""
    real = f'{llc22().command[0]} "$@"'
    return script(folder / "llc", f"""case "$*" in *input.mir) {real} | sed -E '{edit}';; *) {real};; esac""")


def test_the_printed_command_keeps_the_users_flags_and_so_the_preloading(tmp_path):
    llc = f"--llc={llc22().name} {PRELOAD} -enable-misched=true"
    said = optsched("apply", CASES / "preload.ll", "-o", tmp_path / "out.mir", *QUICK, llc).out
    command = shlex.split(re.search(r"(?m)^llc-22 .*", said)[0])
    assert preloaded(subprocess.check_output([*command, "-o=-"], text=True)) == 7


def test_a_compiler_that_loses_the_preloading_gives_way_to_the_stock_code(tmp_path):
    llc, output = llc_that_edits(tmp_path, "s/preload_length 7/preload_length 0/"), tmp_path / "out.s"
    report = apply(CASES / "preload.ll", output, f"--llc={llc} {PRELOAD}")
    assert (report["made_from"], preloaded(output.read_text())) == ("stock", 7)
    assert "preload_length, where the stock code has 7" in report["notes"][0]


def test_a_result_that_is_worse_than_stock_is_not_written(tmp_path, monkeypatch):
    llc = llc_that_edits(tmp_path, r"s/^.v_mfma.*/&\n&\n&/")
    options = f"--llc={llc}", "--lds=90000"
    said = optsched("apply", EXAMPLE_IR, "-o", tmp_path / "out.mir", *QUICK, *options).out
    apply(EXAMPLE_IR, tmp_path / "own.mir", f"--llc={llc22().name}", "--strategy=llvm-default", "--all-regions")
    assert (tmp_path / "out.mir").read_text() == (tmp_path / "own.mir").read_text()
    assert (tmp_path / "out.mir").read_text().strip() != compile_ir(EXAMPLE_IR, [llc22()]).mir.strip()
    assert "Keep the stock" in said and "even in LLVM's order" in said and "compile it with" not in said

    take_any_order(monkeypatch)
    report = apply(EXAMPLE_IR, tmp_path / "out.s", *options)
    stock, written = llc22().run(EXAMPLE_IR, ".ll", ["-O3", "-mcpu=gfx950"]), (tmp_path / "out.s").read_text()
    assert (report["made_from"], report["finished"]) == ("stock", True)
    assert written != stock and check_rewrite(stock, written, "gfx950") == []


def test_a_candidate_that_does_not_compile_is_dropped(tmp_path, monkeypatch):
    def every_load_first(self):
        return tuple(
            sorted(
                range(self.region.size), key=lambda index: "DS_READ" not in self.region.instructions[index].op.upper()
            )
        )

    def run_mir(*arguments):
        try:
            return real(*arguments)
        except CompilerError as error:
            failures.append(error)
            raise

    real, failures, source = judge.run_mir, [], tmp_path / "in.mir"
    source.write_bytes(gzip.decompress((CASES / "spill_candidate.mir.gz").read_bytes()))
    monkeypatch.setattr(proposals.Proposer, "propose", every_load_first)
    monkeypatch.setattr(judge, "run_mir", run_mir)
    monkeypatch.setattr(search, "ROUNDS", 1)
    report = apply(source, tmp_path / "out.mir", f"--llc={llc22().name}")
    assert failures
    assert (report["verdict"], report["made_from"]) == ("same", "orders")


def test_the_compilations_do_not_grow_with_the_regions(tmp_path, monkeypatch):
    regions, runs, real = 40, [], judge.run_mir
    lines = ["# RUN: llc -mcpu=gfx942\n---\nname: k\ntracksRegLiveness: true\nbody: |\n  bb.0:"]
    lines += ["    %0:vgpr_32 = V_MOV_B32_e32 0, implicit $exec\n  bb.1:"]
    for number in range(1, 2 * regions + 1):
        lines += [f"    %{number}:vgpr_32 = V_ADD_U32_e32 {number}, %0, implicit $exec"]
        lines += [f"    SCHED_BARRIER 0\n    S_NOP 0, implicit %{number - 1}, implicit %{number}"] * (1 - number % 2)
    lines += ["    S_CBRANCH_SCC1 %bb.1, implicit undef $scc\n  bb.2:\n    S_ENDPGM 0\n..."]
    (source := tmp_path / "in.mir").write_text("\n".join(lines))

    def last_two_swapped(self):
        *others, first, second = range(self.region.size)
        return (*others, second, first) if not self.region.edges_into[second] else None

    monkeypatch.setattr(proposals.Proposer, "propose", last_two_swapped)
    monkeypatch.setattr(judge, "run_mir", lambda *arguments: runs.append(1) or real(*arguments))
    report = apply(source, tmp_path / "out.mir", f"--llc={llc22().name}")
    assert len(report["regions"]) >= regions
    assert search.GROUPS <= len(runs) < regions / 2


def test_code_from_tritons_other_build_gets_the_shipped_prologue(tmp_path, capfd):
    shipping, [kernel] = triton("triton"), kernels("cross_entropy_bf16_4096.gfx1250")
    assemble = pytest.importorskip("triton.backends.amd.compiler").assemble_amdgcn
    report = apply(f"corpus:{kernel.name}", tmp_path / "out.s", "--strategy=llvm-default")
    written, [shipped] = (
        (tmp_path / "out.s").read_text(),
        score_assembly(shipping.run(kernel.ir(), ".ll", kernel.flags)),
    )
    assert (report["made_from"], "as shipped" in report["stock"]) == ("orders", True)
    assert (written.count("global_prefetch_b8"), report["kernels"][0]["after"]["sgprs"]) == (1, shipped.sgprs)
    assert assemble(written, "gfx1250", "") and "prologue" not in capfd.readouterr().err


def test_assembly_is_refused_where_it_could_not_stand_for_the_shipped_code(tmp_path):
    dump = tmp_path / "gemm_1f3c.txt"
    dump.write_text(re.sub(r'source_filename = ".*"', 'source_filename = "LLVMDialectModule"', EXAMPLE_MIR.read_text()))
    for suffix in (".llir", ".amdgcn"):
        (tmp_path / "gemm").with_suffix(suffix).write_text("kept")
    for arguments, said in (
        ((dump, "-o", tmp_path / "out.s"), ".llir"),
        ((EXAMPLE_MIR, "-o", tmp_path / "out.s", "--llc=none"), "no assembly can be written"),
        ((tmp_path / "gemm.llir", "-o", tmp_path / "gemm.amdgcn"), "never writes over"),
    ):
        run = optsched("apply", *arguments)
        assert (run.status, said in " ".join(run.err.split())) == (2, True)
    assert not (tmp_path / "out.s").exists()


CALLER = """
target triple = "amdgcn-amd-amdhsa"
define internal void @callee() noinline norecurse "target-cpu"="gfx942" {
  call void asm sideeffect "v_mov_b32 v40, 0", "~{v40}"()
  ret void
}
define amdgpu_kernel void @caller(ptr addrspace(1) %p) "target-cpu"="gfx942" {
  %x = load volatile float, ptr addrspace(1) %p
  call void @callee()
  store volatile float %x, ptr addrspace(1) %p
  ret void
}
"""


def test_a_called_function_saves_the_registers_in_which_its_caller_keeps_values(tmp_path):
    (source := tmp_path / "calls.ll").write_text(CALLER)
    report = apply(source, mir := tmp_path / "out.mir", f"--llc={llc22().name}", "--strategy=default")
    callee, caller = llc22().run(mir, ".mir", report["flags"]).split("\ncaller:")
    assert "v40" in caller and re.search(r"(v_accvgpr_read_b32|scratch_load_dword) v40", callee)
    assert "-enable-ipra=false" in apply(mir, tmp_path / "again.mir", "--llc=none")["warnings"][-1]


def test_the_users_level_of_optimisation_and_features_stand():
    own = llc22().set_up(["-O2", "-mattr=+xnack", "-filetype=obj"])
    assert own.with_own_flags(["-O3", "-mattr=+cumode"]) == ("-O2", "-mattr=+xnack", "-mattr=+cumode")


@pytest.mark.parametrize(
    "words", [("apply", EXAMPLE_IR, "-o", "out.s"), ("gap", EXAMPLE_IR), ("gap", EXAMPLE_IR.with_suffix(".mir"))]
)
def test_another_gpu_in_the_users_flags_is_refused(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    run = optsched(*words, f"--llc={llc22().name} -mcpu gfx942")
    assert (run.status, "-mcpu=gfx942, but the input is for gfx950" in run.err) == (2, True)


def test_the_inputs_own_gpu_in_the_users_flags_is_taken():
    run = optsched("gap", EXAMPLE_IR, f"--llc={llc22().name} -mcpu=gfx950", "--strategy=source", "--time-limit=0")
    assert (run.status, run.err, "llvm-default" in run.out) == (0, "", True)


def test_a_level_at_which_llvm_runs_no_scheduler_is_refused(tmp_path):
    run = optsched("apply", EXAMPLE_IR, "-o", tmp_path / "out.s", "--llc=-O0")
    assert (run.status, "no scheduler" in run.err) == (2, True)


@pytest.mark.parametrize("name", ["out.mir", "out.s"])
def test_code_that_loses_with_the_assumed_figures_moved_is_not_written(tmp_path, monkeypatch, name):
    def fastest_on_the_usual_figures(self, function, kernel):
        return requirements.Rank(log_cycles=0 if kernel.score == self.stock[function].score else -1)

    monkeypatch.setattr(requirements.Requirements, "_rank", fastest_on_the_usual_figures)
    monkeypatch.setattr(finish, "_after_assembly_pass", lambda judge, finalist, last_pass: finalist)
    llc = llc_that_edits(tmp_path, r"s/^.v_mfma.*/&\n\ts_nop 15/")
    report = apply(EXAMPLE_IR, tmp_path / name, f"--llc={llc}")
    assert report["made_from"] == "stock"
    assert re.search("dropped.* longer with .*(halved|doubled)", report["notes"][0])
