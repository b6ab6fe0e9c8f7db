import contextlib
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.assembly import MFMA, looped, regions_of, written

from optsched.core.errors import InputError
from optsched.core.validation import validate

GEMM = (Path(__file__).parents[2] / "regions" / "examples" / "gemm.s").read_text()
ADD = "v_add_f32 v0, v0, v1"


def figures(text, **options):
    return [
        (each.target, each.timings, each.edges, each.loop, written(each).cycles, written(each).usage)
        for each in regions_of(text, None, **options)
    ]


def test_a_compilers_file():
    [region] = regions_of(GEMM, None)
    assert re.fullmatch(r"mfma_gemm\.bb\d+", region.name)
    assert (region.machine, region.origin.loop_depth, region.origin.notes) == ("gfx950/hardware", 1, ())
    first = region.instructions[0]
    assert first.op in GEMM.split("\n")[first.line - 1]
    assert any(each.source.startswith("mfma_gemm.hip:") for each in region.instructions)
    assert written(region).usage.occupancy == int(re.search(r"; Occupancy: (\d+)", GEMM)[1])


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\t", "    ").replace("\n", " \n\n"),
        lambda text: re.sub(";.*", "", text),
        lambda text: text.replace("\ts_waitcnt", "// why: é\n/* several\n s_nop 9: lines */ s_waitcnt"),
        lambda text: text.replace(", ", ","),
        lambda text: re.sub(r"(\.LBB\w+:).*\n(?:\s*[.;][a-z ].*\n)*(?=\t[sv]_)", r"\1", text),
    ],
)
def test_the_way_it_is_saved_changes_nothing(change):
    assert figures(change(GEMM)) == figures(GEMM)


@pytest.mark.skipif(not shutil.which("llvm-objdump-22"), reason="needs LLVM 22")
@pytest.mark.parametrize("flags", [[], ["--symbolize-operands"], ["-l", "--no-leading-addr"]])
def test_a_disassembly_gives_the_same_loop(flags, tmp_path):
    assemble = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx950", "-filetype=obj", "-o", tmp_path / "k.o"]
    subprocess.run(assemble, input=GEMM, text=True, check=True)
    dump = subprocess.run(
        ["llvm-objdump-22", "-d", *flags, tmp_path / "k.o"], capture_output=True, text=True, check=True
    )
    assert [each[:5] for each in figures(dump.stdout)] == [each[:5] for each in figures(GEMM)]


def test_a_file_cut_short_is_refused_or_noted_or_the_same():
    whole = figures(GEMM)
    for length in random.Random(0).sample(range(len(GEMM)), 60):
        with contextlib.suppress(InputError):
            cut = GEMM[:length]
            assert figures(cut) == whole or "cut short" in str(regions_of(cut)[0].origin.notes)


def test_several_functions_and_every_block():
    twice = GEMM + GEMM.replace("mfma_gemm", "other").replace("BB0_", "BB1_")
    assert [each.origin.function for each in regions_of(twice)] == ["mfma_gemm", "other"]
    assert [each.mode for each in regions_of(GEMM, all_regions=True)][:2] == ["steady-state", "one-pass"]
    assert regions_of(GEMM, one_pass=True)[0].mode == "one-pass"


@pytest.mark.parametrize(
    ("line", "target"),
    [
        (MFMA, "gfx950"),
        ("v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], 0", "gfx942"),
        ("v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], 0", "gfx90a"),
        ("ds_load_b32 v0, v1", "gfx1250"),
    ],
)
def test_a_pasted_block_has_its_target_told_and_says_so(line, target):
    [region] = regions_of(line, None)
    assert (region.target, region.mode) == (target, "one-pass")
    assert "names no target" in region.origin.notes[0]


def test_only_innermost_loops_are_hot_unless_they_spin_inside_matrix_code():
    def nested(outer, inner):
        return regions_of(f"top:\n{outer}\n1:\n{inner}\ns_cbranch_vccz 1b\ns_cbranch_scc1 top\ns_endpgm")

    assert [(each.size, each.origin.loop_depth) for each in nested(ADD, MFMA)] == [(1, 2)]
    assert [(each.size, each.origin.loop_depth) for each in nested(MFMA, ADD)] == [(1, 2), (3, 1)]


def test_a_loop_of_several_blocks_takes_its_matrix_instructions_and_keeps_blocks_apart():
    text = looped("s_cbranch_vccz .Lelse", ADD, ADD, "s_branch .Ljoin", ".Lelse:", MFMA, ".Ljoin:", "s_mov_b32 s0, 0")
    [region] = regions_of(text)
    assert [each.op for each in region.instructions] == ["s_cbranch_vccz", MFMA.split()[0], "s_mov_b32"]
    assert [edge[:2] for edge in region.edges if edge.after == edge.before + 1] == [(0, 1), (1, 2)]
    assert written(region).cycles == 5 + 1 + 1 + 5
    assert len(region.code.ways[0].blocks) > 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("; nothing\n", "no instruction"),
        (looped(ADD, "v_frobnicate_f32 v0, v1"), "k.s:3: unknown opcode v_frobnicate_f32"),
        (looped(ADD, ".long 0xdeadbeef"), r"k.s:3: unknown opcode \.long"),
        (looped("v_dual_mov_b32 v0, 0 :: v_dual_nonsense v1, 0"), "unknown opcode v_dual_nonsense"),
        (looped("v_add_f32 v[base+1], v0, v1"), "k.s:2: cannot read the operand `v.base"),
        (looped("v_add_f32 v99999, v0, v1"), "no register"),
        (looped(ADD, "s_waitcnt vmcnt(N)"), "k.s:3: cannot read the counts"),
        (".rept 4\n" + ADD + "\n.endr", "k.s:1: `.rept` needs an assembler"),
        (ADD + "\ns_branch 65534", "needs the addresses"),
        ('.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"\n' + ADD, "k.s: the target 'gfx1030' is not supported"),
        (ADD + " /* never closed", "cut short"),
        (ADD + " " * 200_000 + "x", "over the limit"),
        (
            "".join(f"L{i}:\n{ADD}\n" for i in range(99)) + "".join(f"s_cbranch_scc1 L{98 - i}\n" for i in range(99)),
            "nested over the limit",
        ),
    ],
    ids=range(13),
)
def test_bad_assembly_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        regions_of(text)


@pytest.mark.parametrize("seed", range(30))
def test_damage_gives_a_sound_region_or_a_clear_error(seed):
    rng, lines = random.Random(seed), GEMM.split("\n")
    for _ in range(3):
        place = rng.randrange(len(lines))
        lines[place] = lines[place][: rng.randrange(30)] + rng.choice(lines)[rng.randrange(30) :]
    try:
        regions = regions_of("\n".join(lines), all_regions=True)
    except InputError as error:
        assert error.file is not None
    else:
        assert all(written(validate(each)).cycles > 0 for each in regions)
