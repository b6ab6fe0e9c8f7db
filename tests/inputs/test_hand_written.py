"""Assembly that needs an assembler, demangled names, and MIR and IR as LLVM's developers have them."""

import gzip

import pytest
from support.command_line import optsched as cli
from support.compilers import CASES, EXAMPLE_MIR, llc22
from support.ordinary_files import LOOP, problems, tool, written

import optsched
from optsched.core.errors import InputError
from optsched.machine import load_machine

READ = "ds_read_b64 v[10:11], v1 offset:512"
STEP = """.macro STEP to, sum, place
    ds_read_b64 v[\\to:\\to+1], v1 offset:\\place
    s_waitcnt lgkmcnt(0)
    v_mfma_f32_16x16x16_f16 a[\\sum:\\sum+3], v[\\to:\\to+1], v[\\to:\\to+1], a[\\sum:\\sum+3]
.endm
"""
LINES = LOOP.splitlines(keepends=True)
IN_STEPS = "".join([*LINES[:8], "STEP 8, 0, 0\nSTEP 10, 4, 512\n", *LINES[14:]])


@pytest.fixture(scope="module")
def plain():
    return problems(CASES / "loop.s")


@pytest.fixture
def assembler():
    tool("llvm-mc", "--version")


def lines_of(path):
    [region] = optsched.load(path)
    return {each.text: each.line for each in region.instructions}


@pytest.mark.parametrize("name", ["macro.s", "set_sym.s", "explorer.s"])
def test_the_same_loop_however_it_is_written(name, plain, assembler):
    assert problems(CASES / name) == plain


@pytest.mark.parametrize(
    "instead",
    [
        f".if 0\nv_nop\n.elseif 2 > 1\n{READ}\n.else\nv_nop\n.endif",
        f".IFNDEF absent\n{READ}\n.ENDIF",
        ".irp place, 512\nds_read_b64 v[10:11], v1 offset:\\place\n.endr",
        f".rept 0\nv_nop\n.endr\n/* two\nlines */ {READ}",
        ".set place, (3 > 2) & 512\nds_read_b64 v[10:11], v1 offset:place",
        ".long 0xd8ec0200, 0x0a000001",
        ".8BYTE 0x0a000001d8ec0200",
        ".fill 1, 4, 0xd8ec0200\n.dc.l 0x0a000001",
        f".pushsection .rodata\n.long 5\n.popsection\n.p2align 2 /* not\nv_mov_b32 v1, 0\n*/\n{READ}",
        f'.macro SAY\n.print "here"\n.endm\nSAY\n{READ}',
        f"# if the tile is whole, include the rest\n{READ}",
    ],
)
def test_whatever_llvm_mc_accepts(instead, tmp_path, plain, assembler):
    path = written(tmp_path, LOOP.replace(READ, instead))
    assert problems(path) == plain
    place = next(at for at, line in enumerate(instead.split("\n"), 12) if "ds_read" in line or "d8ec" in line)
    assert lines_of(path)[READ] == place


def test_a_branch_by_offset_and_a_comment_in_latin_1(tmp_path, plain, assembler):
    text = LOOP.replace("scc1 .LBB0_1", "scc1 -17 ; \xe9t\xe9")
    assert problems(written(tmp_path, text.encode("latin-1"))) == plain


def test_lines_are_those_of_the_users_file(tmp_path, plain, assembler):
    written(tmp_path, STEP, "steps.inc")
    path = written(tmp_path, '.include "steps.inc"\n' + IN_STEPS.replace("STEP 10, 4, 512", "STEP 10, 4, 512 ; second"))
    assert problems(path) == plain
    lines = lines_of(path)
    assert (lines["ds_read_b64 v[8:9], v1"], lines[READ], lines["v_add_f32_e32 v4, v20, v4"]) == (10, 11, 13)
    ours, theirs = (
        cli("gap", each, "--format", "json", "--deterministic").json["regions"][0] for each in (path, CASES / "loop.s")
    )
    assert [row["line"] for row in ours["assembly"].pop("listing")][:8] == [9, 10, 10, 10, 11, 11, 11, 12]
    del theirs["assembly"]["listing"]
    assert (ours["assembly"], ours["final"]) == (theirs["assembly"], theirs["final"])
    assert optsched.rank(path).kernels[0].throughput == optsched.rank(CASES / "loop.s").kernels[0].throughput


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("s_cbranch_scc1 .LBB0_1", ".set top, .LBB0_1\ns_cbranch_scc1 top"),
        (".LBB0_1:", "other:\n.LBB0_1 = ."),
        (".LBB0_1", "again?"),
    ],
)
def test_a_branch_to_a_place_with_two_names(old, new, tmp_path, plain, assembler):
    assert problems(written(tmp_path, LOOP.replace(old, new))) == plain


@pytest.mark.parametrize("switch", [".section .rodata\n.long 5\n.text", ".text 1\nv_nop\n.text 0"])
def test_a_loop_is_not_lost_to_a_change_of_section(switch, tmp_path, plain, assembler):
    path = written(tmp_path, LOOP.replace(".type k,@function", "").replace(READ, f"{switch}\n{READ}"))
    assert problems(path) == plain
    with pytest.raises(InputError, match=r"k.s:1\d: .*llvm-mc \(`apt install llvm-22`\)"):
        optsched.load(path, llc="none")


def test_data_at_the_head_of_a_pasted_loop_is_code(tmp_path):
    with pytest.raises(InputError, match=r"k.s:2: unknown opcode .long"):
        optsched.load(written(tmp_path, "top:\n.long 0x7e020302\nv_mov_b32 v3, v1\ns_cbranch_scc1 top"), llc="none")


def test_the_preprocessor_is_run_for_the_files_gpu(tmp_path, plain, assembler):
    tool("clang", "--version")
    written(
        tmp_path, '#pragma once\n#include "more.h"\n#define READ(to) ds_read_b64 v[to:to+1], v1 offset:PLACE', "k.h"
    )
    written(tmp_path, f"#ifdef __gfx942__\n#define PLACE 512 // it's in bytes\n#endif\n{LINES[0]}", "more.h")
    skipped = "#if PLACE > 512\n" + "v_nop\n" * 20 + "#endif\n"
    path = written(tmp_path, '#include "k.h"\n' + "".join(LINES[1:]).replace(READ, skipped + "READ(10) ; it's"), "k.S")
    assert problems(path) == plain
    assert lines_of(path)[READ] == 34
    assert cli("apply", path, "-o", tmp_path / "out.s", "--time-limit", 0).status == 0


def test_a_condition_in_prose_is_a_comment(tmp_path, plain):
    assert problems(written(tmp_path, LOOP.replace(READ, f"# if (lane > 0) skip it\n{READ}")), llc="none") == plain


@pytest.mark.parametrize("form", ["# if (lane > 0)\n{}\n# endif", "#if 0\n{}\n#endif", "#ifdef WIDE\n{}\n#endif"])
def test_conditions_that_may_be_comments_drop_no_code_unless_the_name_says_so(form, tmp_path, plain, assembler):
    tool("clang", "--version")
    text, output = LOOP.replace(READ, f"{form.format('v_mov_b32 v3, 0')}\n{READ}"), tmp_path / "out.s"
    for command in (["gap"], ["apply", "-o", output]):
        assert "end its name in `.S`" in " ".join(cli(*command, written(tmp_path, text)).err.split())
    assert not output.exists()
    assert problems(written(tmp_path, text, "other.S")) == plain


def test_high_registers_need_no_comments(tmp_path, assembler):
    text = (
        '.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"\ns_set_vgpr_msb 0x40\nv_mov_b32 v1, v2\nv_mov_b32 v3, v4\ns_endpgm'
    )
    assert lines_of(written(tmp_path, text))["v_mov_b32_e32 v257, v2"] == 3


def test_with_no_target_the_instructions_decide(tmp_path, assembler):
    [region] = optsched.load(written(tmp_path, STEP + IN_STEPS.partition("\n")[2]))
    assert region.target == "gfx942" and "names no target" in region.origin.notes[0]


@pytest.mark.parametrize(
    ("text", "llc", "says"),
    [
        (STEP + IN_STEPS.replace("STEP 10", "STEP 999"), None, r"k.s:15: llvm-mc\S* cannot expand it: register index"),
        ('\n.include "absent.inc"\n' + LOOP, None, "k.s:2: .*absent.inc"),
        (".macro A\nA\n.endm\nA\n" + LOOP, None, "k.s:4: .*nested more than"),
        (STEP + IN_STEPS.replace("vmcnt", 'vm"cnt'), None, "k.s:16: .*cannot expand it"),
        (STEP + IN_STEPS, "none", "k.s:1: `.macro` needs an assembler.*install llvm-mc"),
        (STEP + "#define N 4\n" + IN_STEPS, "none", "k.s:6: `#define` needs a preprocessor.*install clang"),
        ('\n#include "absent.h"\n' + LOOP, None, r"k.s:2: (clang\S* cannot preprocess it: 'absent.h'|.*install clang)"),
        ("#define G __gfx90a__\n" + "".join(LINES[1:]), None, "k.s:1: .*(give --target|install clang)"),
    ],
    ids=range(8),
)
def test_what_cannot_be_expanded_is_named(text, llc, says, tmp_path, assembler):
    with pytest.raises(InputError, match=says):
        optsched.load(written(tmp_path, text), llc=llc)


@pytest.mark.parametrize("header", ["{}:   ; @{}\n", ".globl {}\n{}:\n"])
def test_kernels_with_no_type_are_told_apart(header, tmp_path):
    names = ["void a<2>(float*, int)", "ns::b()"] if "@" in header else ["a", "b"]
    body = "".join(LINES[5:-2])
    text = "".join(header.format(name, name) + body.replace("BB0", f"BB{at}") for at, name in enumerate(names))
    text = (
        text.replace("s_mov_b32 s4, 0", "s_add_u32 s4, s4, int other<1, 2>(int)@rel32@lo+4") if "@" in header else text
    )
    text += ".section .rodata\nns::Tile<2, 4>::size:\n.long 8\n"
    assert [each.origin.function for each in optsched.load(written(tmp_path, text))] == names


def test_the_machine_schedulers_input_as_llc_prints_it(tmp_path):
    regions = optsched.load(CASES / "print_before.txt", target="gfx942", llc="none")
    assert sorted(sum("MFMA" in each.op for each in region.instructions) for region in regions) == [2, 4]
    text = (CASES / "print_before.txt").read_text()
    assert all(each.op in text.split("\n")[each.line - 1] for region in regions for each in region.instructions)
    twice = written(tmp_path, text.replace("Before", "After").replace("V_MFMA", "V_OTHER") + text, "twice.txt")
    assert problems(twice, target="gfx942") == problems(CASES / "print_before.txt", target="gfx942")
    assert "cannot be compiled again" in cli("apply", CASES / "print_before.txt", "-o", tmp_path / "o.mir").err
    with pytest.raises(InputError, match="cut short"):
        optsched.load(written(tmp_path, text[:-400], "short.txt"), target="gfx942")


def test_tabs_in_the_header_of_mir():
    [region] = optsched.load(CASES / "tabs.mir", llc="none")
    assert (region.target, [each.op for each in region.instructions]) == ("gfx942", ["S_MOV_B32", "S_NOT_B32"])


def test_a_loop_for_rdna(tmp_path):
    [region] = optsched.load(CASES / "rdna.s", llc="none")
    assert (region.target, region.loop is not None) == ("gfx1100", True)
    assert [each.op for each in region.instructions].count("global_load_b32") == 2
    latency = load_machine("gfx1100").tables.memory.latency
    assert 2 * latency <= optsched.score(region, range(region.size)).cycles < 3 * latency  # it waits for each load


def test_the_gpu_of_a_test_is_in_its_run_line():
    llc22()
    assert [each.target for each in optsched.load(CASES / "run_line.ll", llc="llc-22")] == ["gfx950"]


@pytest.mark.parametrize("path", [CASES / "loop.s", EXAMPLE_MIR, CASES / "run_line.ll", CASES / "tiny.json"])
def test_any_input_may_be_gzipped(path, tmp_path):
    llc = llc22().name if path.suffix == ".ll" else "none"
    packed = written(tmp_path, gzip.compress(path.read_bytes()), f"{path.name}.gz")
    assert problems(packed, llc=llc) == problems(tmp_path, llc=llc) == problems(path, llc=llc)
    packed.write_bytes(packed.read_bytes()[:-20])
    with pytest.raises(InputError, match=rf"{path.name}\.gz: cannot be read"):
        optsched.load(packed)


def test_apply_reads_and_writes_gzipped_assembly(tmp_path):
    packed = written(tmp_path, gzip.compress(LOOP.encode()), "k.s.gz")
    assert cli("apply", packed, "-o", tmp_path / "out.s.gz", "--time-limit", 0, "--llc", "none").status == 0
    assert sorted(gzip.decompress((tmp_path / "out.s.gz").read_bytes()).split()) == sorted(LOOP.encode().split())


@pytest.mark.parametrize("comment", ["// (a) first:", "/* Tile::load */ // then:", "/* see (b):\n*/", "; f(x):"])
def test_a_comment_that_ends_in_a_colon_makes_no_label_of_its_instruction(comment, tmp_path, plain):
    text = "".join(f"{line.strip()} {comment}\n" if line.startswith(("\tv_", "\ts_")) else line for line in LINES)
    assert problems(written(tmp_path, text), llc="none") == plain


def test_apply_takes_no_raw_instruction_for_a_directive_but_passes_over_padding(tmp_path):
    def applied(text):
        return cli("apply", written(tmp_path, text), "-o", tmp_path / "out.s", "--time-limit", 0, "--llc", "none")

    assert "left alone: line 12" in applied(LOOP.replace(READ, ".4byte 0xd8ec0200, 0x0a000001")).out
    assert applied(LOOP.replace("s_endpgm", "s_endpgm\n.fill 16, 4, 0xbf800000")).status == 0
