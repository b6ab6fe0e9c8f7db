import random
import re
import shutil
from pathlib import Path

import pytest
from support.assembly import random_lines
from support.compilers import llc22
from support.llvm_isa import needs_llvm_tables
from support.mutants import wanted_by_llvm
from support.padding_oracle import Oracle
from support.reordered_files import repadded
from support.rewrites import ONE_WAVE, rewritten, serial_reads, small_kernel, take_any_order

import optsched
from optsched.apply.assembly import run, stress_test
from optsched.apply.assembly.counts import raised_counts
from optsched.apply.assembly.search.tables import RegisterCounts
from optsched.apply.check import check_rewrite
from optsched.llvm.assembler import find_assembler
from optsched.program.assembly.padding.waits import WaitWriter
from optsched.report.rewritten import in_one_line

SERIAL = small_kernel(serial_reads())
PACKED = " | ".join(
    f"v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15] | v_pk_mul_f32 v[{n}:{n + 1}], v[{n}:{n + 1}], v[0:1]"
    for n in (4, 6, 10)
)
needs_assembler = pytest.mark.skipif(not shutil.which("llvm-mc-22"), reason="needs llvm-mc-22")


def final_of(text):
    return optsched.score_assembly(text, launch=ONE_WAVE)[0].final


def mnemonics(text):
    loop = text[text.index(".Lloop:") : text.index("s_cbranch_scc1")]
    return [line.split()[0] for line in loop.splitlines()[1:] if not re.match(r"\s*(s_waitcnt|s_nop|$)", line)]


def test_renaming_lifts_a_false_dependence_and_the_counts_follow():
    text, applied = rewritten(SERIAL)
    [loop] = applied.loops
    assert check_rewrite(SERIAL, text, "gfx942") == []
    assert (applied.verdict, loop.renamed > 0, loop.least_gain > 0) == ("faster", True, True)
    assert final_of(text).cycles == loop.after.cycles < 0.7 * final_of(SERIAL).cycles
    assert final_of(text).waves == loop.before.waves
    assert f".vgpr_count: {loop.after.registers}\n" in text
    assert loop.after.registers > loop.before.registers


def test_registers_stay_within_a_limit_and_within_the_occupancy():
    assert rewritten(SERIAL, max_vector=28).applied.loops[0].after.registers == 28
    crowded = small_kernel(serial_reads(12)).replace("v11", "v47").replace(" 12\n", " 48\n").replace(" 28\n", " 64\n")
    text = rewritten(crowded, optsched.Launch(4, 0)).text
    assert optsched.score_assembly(text)[0].occupancy == 8


def test_only_the_loop_and_the_counts_change():
    text = rewritten(SERIAL).text
    counts = re.compile(r"(next_free_vgpr|accum_offset|num_vgpr,|gpr_count:) \d+")
    for part in (lambda x: x[: x.index(".Lloop:")]), (lambda x: counts.sub("", x[x.index("global_store") :])):
        assert part(text) == part(SERIAL)


def test_a_file_saved_on_windows_gets_the_same_order_and_keeps_its_endings():
    def saved(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    assert rewritten(saved(SERIAL)).text == saved(rewritten(SERIAL).text)


@pytest.mark.parametrize(("total", "offset"), [(64, 64), (128, 64)])
def test_registers_that_the_descriptor_has_to_spare_are_used(total, offset):
    roomy = SERIAL.replace("free_vgpr 28", f"free_vgpr {total + 16}").replace("offset 12", f"offset {offset}")
    roomy = roomy.replace(".vgpr_count: 28", f".vgpr_count: {offset + 16}")
    text, applied = rewritten(roomy)
    assert applied.loops[0].after.cycles == rewritten(SERIAL).applied.loops[0].after.cycles
    assert check_rewrite(roomy, text, "gfx942") == []
    assert final_of(text).registers == applied.loops[0].after.registers


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ("free_vgpr 28", "free_vgpr 20 + 8"),
        (".vgpr_count: 28", ".vgpr_count: 0x1c"),
        (".vgpr_count: 28", ".more: 0, .vgpr_count: 28 }"),
    ],
)
def test_counts_that_cannot_be_raised_stay_true(plain, other):
    applied = rewritten(SERIAL.replace(plain, other)).applied
    assert applied.loops[0].after.registers == 28
    assert "No register can be added to k" in applied.warnings[0]


def test_the_start_and_the_return_of_a_called_function_are_left_alone():
    lines = [".type f,@function", "f:", "s_waitcnt vmcnt(0) lgkmcnt(0)", "v_mul_f32 v0, v0, v0", "s_setpc_b64 s[30:31]"]
    text, applied = rewritten(called := "\n".join(lines), target="gfx942")
    assert text == called
    assert "its waits are for its caller too" in applied.loops[0].reason


@pytest.mark.parametrize("comment", ["/* c = a b, {} */", "# step {}", "/* step {} | v_mov_b32 v0, 0 | .end */"])
def test_comments_of_any_kind_change_nothing_but_move_along(comment):
    reads = serial_reads().replace("ds_read", f"{comment} | ds_read").format(*range(4))
    text = rewritten(small_kernel(reads)).text
    for each in range(4):
        written = comment.format(each).replace(" | ", "\n") + "\n"
        assert re.search(rf"{re.escape(written)}(\s*s_(waitcnt|nop).*\n)*ds_read.* offset:{16 * each}\n", text)
        text = text.replace(written, "")
    assert text == rewritten(SERIAL).text


@pytest.mark.parametrize("directive", [".set", ".EQU"])
def test_a_symbol_that_is_set_again_within_the_loop_keeps_each_value(directive):
    reads = re.sub(r"(ds_read[^|]*offset:)(\d+)", rf"{directive} at, \2 | \1at", serial_reads())
    text = rewritten(small_kernel(reads)).text
    assert re.sub(rf"{directive} at.*\n", "", text) == rewritten(SERIAL).text


def test_small_loops_take_little_of_the_time_and_of_the_report(monkeypatch):
    limits = []
    monkeypatch.setattr(run, "optimise", lambda _, given: limits.append(given.time_limit) or run.Outcome([], "no"))
    retries = [f".Lretry{each}: | v_add_f32 v9, v9, v9 | s_cbranch_vccnz .Lretry{each}" for each in range(12)]
    applied = rewritten(small_kernel(serial_reads(), after=" | ".join(retries)), seconds=1).applied
    assert 0.9 < max(limits) < sum(limits) == pytest.approx(1)
    assert in_one_line(applied).endswith(" and 10 more are each left alone: no")


def test_an_instruction_takes_along_its_comments_and_its_place_in_the_source():
    lines = serial_reads().split(" | ")
    marked = [
        f".loc 1 {n} 0 | ; about {n} | {line} ; is {n}" for n, line in enumerate(lines, 1) if "waitcnt" not in line
    ]
    for place in range(4):
        marked[2 * place] += f" | s_waitcnt lgkmcnt(0) | .Ltmp{place}:"
    text = rewritten(small_kernel(" | ".join(marked))).text
    found = re.findall(r"\.loc 1 (\d+) 0\n; about (\d+)\n(?:\s*s_(?:waitcnt|nop).*\n)*.* ; is (\d+)", text)
    assert len(found) == 8
    assert all(len(set(each)) == 1 for each in found)
    assert [int(each[0]) for each in found] != sorted(int(each[0]) for each in found)
    assert re.findall(r"\.Ltmp(\d):", text) == list("0123")


def test_packed_instructions_are_split_where_that_pays_and_the_bound_allows_for_it():
    before = small_kernel(PACKED)
    text, applied = rewritten(before)
    assert applied.loops[0].split == 3
    assert "v_pk_mul" not in text
    assert check_rewrite(before, text, "gfx942") == []
    assert final_of(before).bound <= final_of(text).cycles < final_of(before).cycles


@pytest.mark.parametrize(
    ("mark", "name"),
    [
        ("s_setprio 1 | ", "s_setprio"),
        ("; sched_barrier mask(0x00000000) | ", "sched_barrier"),
        (";;#ASMSTART | s_mov_b32 s9, 0 | ;;#ASMEND | ", "inline-assembly"),
    ],
)
def test_the_authors_marks_hold_unless_they_are_lifted(mark, name):
    before = small_kernel(serial_reads(between=mark))
    held, lifted = rewritten(before).text, rewritten(before, lift=[name]).text
    assert [x for x in mnemonics(held) if x[:2] != "s_"] == [x for x in mnemonics(before) if x[:2] != "s_"]
    assert final_of(lifted).cycles < 0.7 * final_of(held).cycles
    assert check_rewrite(before, lifted, "gfx942")
    assert not check_rewrite(before, lifted, "gfx942", lifted={name})


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (small_kernel(serial_reads(between="s_setprio 0 | ") + " | s_setprio 0"), "no order that was found is faster"),
        (small_kernel(serial_reads() + " | v_movrels_b32 v9, v10"), "v_movrels_b32"),
        (small_kernel(serial_reads() + " | v_made_up v9"), "v_made_up"),
        (small_kernel(" | ".join(["v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]"] * 60)), "matrix unit"),
        (small_kernel("v_add_f32 v0, v1, v2", target="gfx1250").replace("a0", "v0"), "timed, but not rewritten"),
        (SERIAL.partition("\n")[2], "give --target"),
    ],
    ids=["marks", "opaque", "unknown", "floor", "gfx1250", "no target"],
)
def test_what_cannot_be_improved_comes_back_as_it_was_with_the_reason(text, reason):
    after, applied = rewritten(text)
    assert (after, applied.verdict) == (text, "same")
    assert reason in applied.loops[0].reason


def test_an_order_that_loses_with_other_figures_is_not_kept(monkeypatch):
    gain = stress_test.StressTest._gain
    monkeypatch.setattr(
        stress_test.StressTest,
        "_gain",
        lambda self, route, x: -0.03 if x.name == "the queues doubled" else gain(self, route, x),
    )
    text, applied = rewritten(SERIAL)
    assert text == SERIAL
    assert "loses 3.0% with the queues doubled" in applied.loops[0].reason


def test_an_order_that_the_checker_refuses_is_not_written(monkeypatch):
    monkeypatch.setattr(WaitWriter, "counts", lambda *_: {})
    text, applied = rewritten(SERIAL)
    assert text == SERIAL
    assert "the checker could not prove" in applied.loops[0].reason


def two_kernels(other):
    code = SERIAL[: SERIAL.index("\t.amdgpu_metadata")]
    return code + re.sub(r"\bk\b", "j", other[: other.index("\t.amdgpu_metadata")]).replace(".Lloop", ".Lj")


def test_a_kernel_that_is_refused_does_not_hold_back_another():
    # The checker cannot tell where control goes once a label's address is taken.
    before = two_kernels(small_kernel(serial_reads(), before="s_getpc_b64 s[8:9]"))
    text, applied = rewritten(before, seconds=0.4)
    assert [(each.kernel, each.after is not None) for each in applied.loops] == [("k", True), ("j", False)]
    assert text[text.index("j:") :] == before[before.index("j:") :]


@needs_assembler
def test_the_result_assembles_though_another_llvm_wrote_the_input():
    before = two_kernels(SERIAL).replace("amdgcn-amd-amdhsa--", "amdgpu9.42-amd-amdhsa-unknown-") + ".newer_directive\n"
    text, applied = rewritten(before, seconds=0.4, llc=None)
    assert applied.assembler.startswith("llvm-mc")
    assert all(each.after for each in applied.loops)
    assembler = find_assembler(None, "gfx942", before.split("\n"))
    assert assembler.refusals(text.split("\n")) == []
    assert assembler.refusals(text.replace("v[0:1]", "v[1:2]").split("\n"))


@needs_assembler
def test_an_order_that_does_not_assemble_is_not_written(monkeypatch):
    monkeypatch.setattr("optsched.apply.assembly.checking.raised_counts", lambda *_: [(2, "\tv_nonsense")])
    monkeypatch.setattr("optsched.apply.assembly.checking.check_rewrite", lambda *_, **__: [])
    before = two_kernels(SERIAL)
    text, applied = rewritten(before, llc=None)
    assert text == before
    assert "does not assemble" in applied.loops[0].reason


def test_counts_are_raised_only_for_their_own_kernel():
    entry = "  - .agpr_count: 0\n    .args:\n      - .size: 8\n    .symbol: {}.kd\n    .vgpr_count: 10\n"
    text = (
        "".join(f".amdhsa_kernel {x}\n.amdhsa_next_free_vgpr 10\n.end_amdhsa_kernel\n; NumVgprs: 10\n" for x in "ab")
        + f".amdgpu_metadata\namdhsa.kernels:\n{entry.format('a')}{entry.format('b')}.end_amdgpu_metadata"
    )
    raised = raised_counts(text.split("\n"), {"b": RegisterCounts(13, 4)}, optsched.load_machine("gfx942").registers)
    assert dict(raised) == {
        6: ".amdhsa_next_free_vgpr 20",
        8: "; NumVgprs: 13",
        16: "  - .agpr_count: 4",
        20: "    .vgpr_count: 20",
    }


def random_kernel(seed):
    """Its loop has a block that is skipped, an exit in the middle, and loads in flight on the way in and out."""
    rng = random.Random(seed)

    def code(count):
        lines = random_lines(rng, count)
        return " | ".join(repadded([*lines, "s_cbranch_scc1 1"], "gfx950", seed)[:-1])

    skipped = "s_cbranch_vccz .Lskip | v_mov_b32 v1, v2 | .Lskip:"
    loop = f"{code(12)} | {skipped} | {code(12)} | s_cbranch_vccnz .Lout | {code(6)}"
    before = "buffer_load_dword v20, v21, s[0:3], 0 offen | s_cbranch_scc0 .Lout"
    after = f".Lout: | s_waitcnt vmcnt(0) lgkmcnt(0) | {code(6)}"
    text = small_kernel(loop, before, after, "gfx950")
    return text.replace(" 12\n", " 24\n").replace(" 28\n", " 40\n")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("is_pasted", [False, True])
def test_any_order_that_the_search_reaches_passes_the_checker(monkeypatch, seed, is_pasted):
    take_any_order(monkeypatch)
    before = random_kernel(seed)
    if is_pasted:
        before = before[before.index(".Lloop:") : before.index("s_endpgm")]
    text, applied = rewritten(before, seconds=0.01, seed=seed, target="gfx950")
    assert [each.reason for each in applied.loops] == [""]
    assert text != before


@needs_llvm_tables
def test_llvm_adds_no_padding_on_the_edges_of_a_rewritten_loop(monkeypatch):
    take_any_order(monkeypatch)
    oracle = Oracle(llc22(), optsched.load_machine("gfx950"))
    # Each piece of a random kernel is padded by itself, so nothing may be open where two meet.
    joint = re.compile(r"^(\.L\w+:\n|s_cbranch.*\n|(?=global_store))", re.MULTILINE)
    before = [joint.sub(r"\1s_waitcnt 0\ns_nop 15\ns_nop 3\n", random_kernel(seed)) for seed in range(4)]
    after = [rewritten(each, seconds=0.01).text for each in before]
    assert set(after).isdisjoint(before)
    assert not any(wanted_by_llvm(oracle, after))
    monkeypatch.setattr("optsched.apply.assembly.kernel.EdgePadder.padding", lambda *_: [])
    monkeypatch.setattr("optsched.apply.assembly.checking.check_rewrite", lambda *_, **__: [])
    assert any(wanted_by_llvm(oracle, [rewritten(each, seconds=0.01).text for each in before]))


def test_gap_reports_the_code_that_apply_writes(tmp_path):
    path = Path(tmp_path, "k.s")
    path.write_text(SERIAL)
    launch = {"lds": ONE_WAVE.lds_bytes, "workgroup_waves": 4}
    final = optsched.gap(optsched.load(path, **launch)[0], time_limit=0.2, deterministic=True).regions[0].final
    assert final.best == final_of(rewritten(SERIAL).text).cycles
    assert final.bound <= max(final.floors.values()) <= final.best


def test_gap_shows_no_gain_that_the_checker_refuses(tmp_path):
    path = Path(tmp_path, "k.s")
    path.write_text(two_kernels(small_kernel(serial_reads(), before="s_getpc_b64 s[8:9]")), newline="\r\n")
    regions = optsched.load(path, lds=ONE_WAVE.lds_bytes, workgroup_waves=4)
    taken, refused = (each.final for each in optsched.gap(regions, time_limit=0.2, deterministic=True, jobs=1).regions)
    assert taken.best < taken.cycles
    assert refused.best == refused.cycles


def test_the_counts_cover_a_register_that_is_only_named_as_part_of_a_pair():
    step = (
        "ds_read_b32 v10, v8 offset:{} | s_waitcnt lgkmcnt(0) | v_pk_mul_f32 v[4:5], v[4:5], v[10:11] op_sel_hi:[1,0]"
    )
    before = small_kernel(" | ".join(step.format(4 * each) for each in range(10)))
    text, applied = rewritten(before)
    assert applied.loops[0].after.registers > applied.loops[0].before.registers
    highest = max(map(int, re.findall(r"v\[\d+:(\d+)\]", text)))
    assert f".set k.num_vgpr, {highest + 1}\n" in text


def test_a_block_pays_for_a_wait_that_it_leaves_to_the_edge_out_of_it():
    block = "ds_read_b32 v11, v8 | v_mov_b32 v1, 0 | s_waitcnt lgkmcnt(0) | s_branch .Lloop"
    [first] = [x for x in rewritten(small_kernel("s_barrier", block), all_regions=True).applied.loops if x.loop == "k"]
    assert "waiting for LDS" in (first.after or first.before).spent


@pytest.mark.parametrize("seed", range(3))
def test_loads_from_one_address_keep_their_order(monkeypatch, seed):
    take_any_order(monkeypatch)
    reads = (f"ds_read_b32 v{each}, v8 ; read {each}" for each in range(4))
    users = (f"v_add_f32 v11, v{each}, v11" for each in reversed(range(4)))
    before = small_kernel(" | ".join([*reads, "s_waitcnt lgkmcnt(0)", *users]))
    text = rewritten(before, seconds=0.01, seed=seed).text
    assert text != before
    assert re.findall(r"; read (\d)", text) == list("0123")
