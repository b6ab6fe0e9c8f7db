"""In MIR, an order keeps the waits, nops and changes of state that inline assembly hides from the compiler."""

import pytest
from support.mir_text import is_ordered, regions_of

from optsched.core.errors import InputError
from optsched.formats.mir import parse_mir
from optsched.machine import load_machine
from optsched.program.mir.counted import relies_on_order


def statement(text, result="", source="", volatile=True):
    operands = f", 10, def {result}" * bool(result) + f", 9, {source}" * bool(source)
    return f'INLINEASM &"{text}", {int(volatile)}{operands}'


def read(result, **options):
    return statement("ds_read_b32 $0, $1", f"{result}:vgpr_32", "undef %9:vgpr_32", **options)


def wait(count):
    return statement(f"s_waitcnt lgkmcnt({count})")


def use(source, result="%8"):
    return f"{result}:vgpr_32 = V_NOT_B32_e32 {source}, implicit $exec"


def ordered(lines, before, after):
    """In the last region, whose instructions these two number."""
    regions = regions_of("\n".join(lines), all_regions=True)
    return is_ordered(max(regions, key=lambda each: each.instructions[0].line), before, after)


MFMA = statement("v_mfma_f32_4x4x4_16b_f16 $0, v[0:1], v[0:1], 0", "%1:vreg_128")
NOP = statement("s_nop 7")
SCALAR = statement("s_load_dword $0, s[0:1], 0", "%1:sgpr_32")
PLAIN = "%1:vgpr_32 = DS_READ_B32_gfx9 undef %9:vgpr_32, 0, 0, implicit $exec :: (load (s32), addrspace 3)"
ADD = "%3:vgpr_32 = nofpexcept V_ADD_F32_e32 1, undef %9:vgpr_32, implicit $mode, implicit $exec"
BUMP_M0 = statement("s_add_u32 m0, 256, m0")
COMPARE, SELECT = "S_CMP_EQ_U32 0, 1, implicit-def $scc", "%4:sreg_32 = S_CSELECT_B32 0, 1, implicit $scc"
KEPT = {
    "a wait in capitals": ([read("%1"), statement("S_WAITCNT lgkmcnt(0)"), use("%1")], 1, 2),
    "a comparison behind a hidden write of SCC": ([BUMP_M0, COMPARE, SELECT], 0, 1),
    "its reader ahead of one": ([COMPARE, SELECT, BUMP_M0], 1, 2),
    "a write of M0 behind a hidden read": ([statement("global_load_lds_dword v0, s[0:1]"), "$m0 = S_MOV_B32 0"], 0, 1),
    "a use behind its wait": ([read("%1"), wait(0), use("%1")], 1, 2),
    "the same with the builtin": ([read("%1"), "S_WAITCNT 49279", use("%1")], 1, 2),
    "a load that is not volatile ahead of its wait": ([read("%1", volatile=False), wait(0), use("%1")], 0, 1),
    "the second of two waits": ([read("%1"), read("%2"), wait(1), wait(0), use("%2")], 3, 4),
    "a scalar load, which only 0 covers": ([SCALAR, read("%2"), wait(1), wait(0), use("%1")], 3, 4),
    "a copy of the result": ([read("%1"), "%2:vgpr_32 = COPY %1", wait(0), use("%2")], 2, 3),
    "a load of the block before": (["bb.0:", read("%1"), "bb.1:", wait(0), use("%1")], 0, 1),
    "a load of the last iteration": (
        ["bb.0:", wait(0), use("%1"), read("%1"), "S_CBRANCH_SCC1 %bb.0, implicit undef $scc"], 0, 1
    ),
    "a matrix result behind its nop": (["bb.0:", MFMA, "bb.1:", NOP, use("%1.sub0")], 0, 1),
    "a DPP source ahead of its nop": (
        [use("0", "%1"), "S_NOP 1", statement("v_mov_b32_dpp $0, $1 row_shr:1", "%2:vgpr_32", "%1")], 0, 1
    ),
    "arithmetic behind a change of mode": ([statement("s_setreg_imm32_b32 hwreg(1, 23, 1), 1"), ADD], 0, 1),
    "arithmetic ahead of a change of mask": ([ADD, statement("s_mov_b64 exec, -1")], 0, 1),
}  # fmt: skip
FREE = {
    "two writes of SCC that nothing reads": ([BUMP_M0, "%4:sreg_32 = S_ADD_I32 1, 2, implicit-def dead $scc"], 0, 1),
    "a use whose own wait came earlier": ([read("%1"), read("%2"), wait(1), wait(0), use("%1")], 3, 4),
    "other arithmetic": ([read("%1"), wait(0), use("0")], 1, 2),
    "a load that the compiler waits for": ([PLAIN, wait(0), use("%1")], 1, 2),
    "other arithmetic and a nop": ([MFMA, NOP, use("0")], 1, 2),
    "a mask that is put back": ([statement(r"s_mov_b64 exec, 1\0As_mov_b64 exec, -1"), ADD], 0, 1),
}


@pytest.mark.parametrize("case", KEPT)
def test_an_order_keeps(case):
    lines, before, after = KEPT[case]
    assert ordered(lines, before, after)
    assert relies_on_order(parse_mir("\n".join(lines), "k.mir"), load_machine("gfx950"))


@pytest.mark.parametrize("case", FREE)
def test_an_order_need_not_keep(case):
    assert not ordered(*FREE[case])


def test_a_statement_that_waits_for_itself_asks_for_nothing():
    lines = [statement(r"ds_read_b32 $0, v0\0As_waitcnt lgkmcnt(0)", "%1:vgpr_32"), wait(0), use("%1")]
    assert not relies_on_order(parse_mir("\n".join(lines), "k.mir"), load_machine("gfx950"))


@pytest.mark.parametrize(
    "lead", [".Lw${:uid}: ", r"wait_${:uid}:\0A", "1: 2: ", "a : ", "/* all */ ", r"/*\0Anot code\0A*/", r"n = 1\0D"]
)
def test_a_wait_is_seen_behind_any_label_or_comment(lead):
    assert ordered([read("%1"), statement(f"{lead}s_waitcnt /* LDS */ lgkmcnt(0)"), use("%1")], 1, 2)


RAW_WAITS = [f"{each} 0xbf8cc07f" for each in (".long", ".LONG", ".4byte", "1: .long", ".fill 1, 4,")]


@pytest.mark.parametrize("text", [r".rept 2\0Ads_read_b32 v0, v0\0A.endr", *RAW_WAITS])
def test_text_whose_instructions_cannot_be_counted_is_refused(text):
    with pytest.raises(InputError, match=r"k.mir:1.*in inline assembly"):
        regions_of(f"{statement(text)}\n{use('0')}")
