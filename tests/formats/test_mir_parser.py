import random

import pytest
from support.mir_text import regions_of
from support.random_mir import random_mir

from optsched.core.errors import InputError
from optsched.core.validation import validate
from optsched.formats.mir import looks_like_mir, parse_mir
from optsched.machine import load_machine
from optsched.program.mir import mir_regions

COMPILED = """\
--- |
  target triple = "amdgpu9.42-amd-amdhsa"
  define amdgpu_kernel void @first() #0 !dbg !1 {
    ret void
  }
  attributes #0 = { nounwind "amdgpu-waves-per-eu"="2" }
  !0 = !DIFile(filename: "caf\\C3\\A9.py", directory: "/src")
  !1 = distinct !DISubprogram(name: "first", scope: !0, file: !0, line: 3)
  !2 = distinct !DILexicalBlock(scope: !1, line: 4)
  !3 = !DILocation(line: 12, column: 1, scope: !2)
...
---
name:            first
exposesReturnsTwice: false
registers:
  - { id: 0, class: vgpr_32, preferred-register: '', flags: [  ] }
  - id: 1
    class: vreg_64_align2
machineFunctionInfo:
  occupancy:       8
body:             |
  bb.0 (%ir-block.0):
    successors: %bb.1(0x80000000)
    liveins: $vgpr0

    %0 = COPY $vgpr0
    undef %1.sub0 = nuw V_ADD_U32_e32 1, %0, implicit $exec, debug-location !3
    DBG_VALUE %0, $noreg, !4, !DIExpression(DW_OP_constu, 1), debug-location !3
    %1.sub1 = V_MOV_B32_e32 0, implicit $exec, debug-location !DILocation(line: 7, scope: !1)

  bb.1."odd: name":
    GLOBAL_STORE_DWORD %1, %0, 0, 0, implicit $exec :: (store (s32) into `ptr addrspace(1) poison`, addrspace 1)
    S_WAITCNT .Vmcnt_0
    S_ENDPGM 0
...
"""
LOOP = """\
bb.4:
  %1:vreg_128_align2 = DS_READ_B128_gfx9 %0, 0, 0, implicit $exec :: (load (s128), addrspace 3)
  %2:vreg_128_align2 = V_MFMA_F32_16X16X32_F16_vgprcd_e64 %1, %1, %2, 0, 0, 0, implicit $mode, implicit $exec
  S_CMP_LG_U32 %9, 0, implicit-def $scc
  S_CBRANCH_SCC1 %bb.4, implicit $scc
  S_BRANCH %bb.5
"""


def everything(text):
    return regions_of(text, target=None, all_regions=True)


def test_a_compilers_file_gives_its_target_text_lines_and_sources():
    region = everything(COMPILED)[0]
    assert (region.name, region.target, region.origin.block) == ("first.bb0", "gfx942", "bb.0")
    assert [each.source for each in region.instructions] == ["", "café.py:12", "café.py:7"]
    assert region.instructions[1].text == "undef %1.sub0 = nuw V_ADD_U32_e32 1, %0, implicit $exec"
    assert all(each.op in COMPILED.split("\n")[each.line - 1] for each in region.instructions)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.rstrip("\n"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("COPY $vgpr0", "COPY /* a, b */ $vgpr0 ; the id, = %7"),
        lambda text: text + "---\n========== SCHEDULING DAG ==========\nregion 0 0\nnode 0 %248 COPY\n",
        lambda text: text + "\n# the end\n\n",
    ],
)
def test_how_a_file_was_saved_changes_nothing(change):
    def essence(regions):
        return [(each.name, each.edges, each.values, [one.line for one in each.instructions]) for each in regions]

    assert looks_like_mir(change(COMPILED).replace("\r", "\n"))
    assert essence(everything(change(COMPILED))) == essence(everything(COMPILED))


def test_a_compilers_file_cut_anywhere_is_refused_or_gives_the_same():
    whole = everything(COMPILED)
    refused = 0
    for length in range(len(COMPILED)):
        try:
            assert everything(COMPILED[:length]) == whole
        except InputError:
            refused += 1
    assert refused > len(COMPILED) - 15


def test_a_file_cut_between_two_functions_says_so():
    text = COMPILED.replace("  attributes", "  define amdgpu_kernel void @second() {\n    ret void\n  }\n  attributes")
    assert "no MIR for second" in everything(text)[0].origin.notes[0]


@pytest.mark.parametrize("text", [LOOP, "body: |\n" + LOOP, LOOP.replace("\n  ", "\n\t")])
def test_a_pasted_loop_is_read_and_what_was_guessed_is_noted(text):
    assert looks_like_mir(text)
    (region,) = regions_of(text)
    assert (region.name, region.size, region.mode) == ("k.bb4", 3, "steady-state")
    assert any("No class is given for 2 of the registers" in note for note in region.origin.notes)
    assert {value.name: value.file for value in region.values}["%9"] == "sgpr"


def test_in_bare_instructions_unread_results_stay_live():
    (region,) = regions_of("\n".join(LOOP.split("\n")[1:3]))
    assert [value.name for value in region.values if value.live_out] == ["%2"]


def test_each_function_gives_its_own_hot_regions():
    found = regions_of(random_mir([1, 2], loop=True) + random_mir([3], steps=30), target=None)
    assert sorted(each.name for each in found) == ["f1.bb1", "f2.bb1", "f3.bb1"]
    assert [each.origin.loop_depth for each in found] == [1, 1, 0]


def test_a_bundle_is_one_instruction_with_its_lines():
    text = "BUNDLE implicit-def %1:vgpr_32 {\n%1 = COPY %0\n%2:vgpr_32 = COPY internal %1\n}\n%3:vgpr_32 = COPY %2\n"
    (found,) = mir_regions(parse_mir(text, "k.mir"), load_machine, target="gfx950")
    assert [(each.line, each.last_line) for each in found.instructions] == [(1, 4), (5, 5)]
    assert [edge[:3] for edge in validate(found.region).edges] == [(0, 1, "data")]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("%0 = COPY $vgpr0", "%0 = copy $vgpr0", 26, "not a MIR instruction"),
        ("%0 = COPY $vgpr0", "%0 = V_FROB_B32 $vgpr0", 26, "unknown opcode V_FROB_B32"),
        ("%0 = COPY $vgpr0", "%0 = COPY %5", 26, "%5 has no register class"),
        ("%0 = COPY $vgpr0", "%0 = COPY %0 %1", 26, "cannot read the operand"),
        ("%0 = COPY $vgpr0", "%0 = COPY kiled $vgpr0", 26, "'kiled' is no flag"),
        ("%0 = COPY $vgpr0", "%0:gpr64 = COPY $vgpr0", 26, "not an AMDGPU register class"),
        ("%0 = COPY $vgpr0", "%0 = PHI %0, %bb.0", 26, "-stop-before=machine-scheduler"),
        ("%0 = COPY $vgpr0", "BUNDLE {", 31, "not a MIR instruction"),
        ("ret void", "\x1b[32mret void", 4, "control character"),
        ("name:            first", "name: other", 12, "other is not defined"),
        ("%1.sub1 =", "%1.sub2 =", 29, "has no sub2"),
        ("addrspace 1)", "addrspace 1", 32, "brackets"),
        ("%bb.1(", "%bb.7(", 22, "bb.7 is missing"),
        ('bb.1."odd: name"', "bb.0", 31, "bb.0 is defined twice"),
        ("occupancy:       8", "occupancy: [8", 20, "header cannot be read"),
        ("occupancy:       8", "occupancy: " + "[" * 40 + "]" * 40, 13, "limit of 32 levels"),
        ("%0 = COPY $vgpr0", "%0 = COPY " + "$vgpr0, " * 20_000, 26, "limit of 100,000 characters"),
        ("amdgpu9.42", "amdgpu10.30", 12, "gfx1030"),
        ("amdgpu9.42", "amdgcn", 12, "--target"),
        ("amdgpu9.42-amd-amdhsa", "x86_64-linux", None, "not for an AMD GPU"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_is_refused_with_its_line(old, new, line, cause):
    with pytest.raises(InputError) as caught:
        everything(COMPILED.replace(old, new))
    assert cause in caught.value.cause
    assert (caught.value.file, caught.value.line) == ("k.mir", line)


@pytest.mark.parametrize(
    "text", ["", "# nothing\n", "S_ENDPGM 0\n", COMPILED + COMPILED, random_mir([1, 1])], ids=range(5)
)
def test_files_with_nothing_to_schedule_or_with_repeats_are_refused(text):
    with pytest.raises(InputError):
        regions_of(text)


def test_other_kinds_of_input_do_not_look_like_mir():
    ir = "define void @f() {\nbb.1:\n  %1 = add i32 0, 1\n  ret void\n}\n"
    assembly = "; %bb.0:\n.LBB0_1:\n\tv_mov_b32 v0, 0\n---\namdhsa.kernels:\n...\n"
    assert not any(map(looks_like_mir, [ir, assembly, '{"text": "%1 = COPY %0, implicit $exec"}']))


def test_damaged_files_give_an_input_error_or_valid_regions():
    generator = random.Random(0)
    samples = [COMPILED, LOOP, random_mir([5], loop=True)]
    read = 0
    for _ in range(1500):
        text = generator.choice(samples)
        for _ in range(generator.randint(1, 3)):
            at, start = generator.randrange(len(text)), generator.randrange(len(text))
            text = (
                text[:at] + text[start : start + generator.choice([0, 1, 9])] + text[at + generator.choice([0, 1, 6]) :]
            )
        try:
            read += all(validate(region) for region in regions_of(text, all_regions=True))
        except InputError as error:
            assert error.file == "k.mir"
    assert read > 100
