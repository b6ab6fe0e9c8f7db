import pytest
from support.command_line import optsched
from support.compilers import EXAMPLE_IR, EXAMPLE_MIR, llc22, script, triton
from support.random_mir import random_mir

from optsched.core.errors import InputError
from optsched.formats.mir import parse_mir
from optsched.llvm.columns import DEFAULT, OTHER_STRATEGIES, has_coexec, parse_columns
from optsched.llvm.compiler import named_llc
from optsched.llvm.ir import compile_ir
from optsched.llvm.mir_runs import readable, tagged
from optsched.llvm.orders import with_real_orders
from optsched.machine import load_machine
from optsched.program.mir import mir_regions


def recorded(text, compilers, columns=()):
    mir = parse_mir(text, "k.mir")
    return with_real_orders(
        mir, mir_regions(mir, load_machine), compilers, [DEFAULT, *OTHER_STRATEGIES, *parse_columns(columns)]
    )[:2]


@pytest.mark.parametrize(
    ("name", "strategy"), [("default", ""), ("min-reg", "iterative-minreg"), ("max-ilp", "max-ilp")]
)
def test_orders_are_those_of_a_compilation_from_ir(name, strategy):
    compiler = llc22()
    [located], notes = recorded(EXAMPLE_MIR.read_text(), [compiler])
    flags = ["-O3", "-stop-after=machine-scheduler", f"-amdgpu-sched-strategy={strategy}"]
    [function] = parse_mir(compiler.run(EXAMPLE_IR, ".ll", flags), "scheduled").functions
    [block] = [each for each in function.blocks if each.number == located.block.number]

    def shape(instruction):
        return instruction.opcode, [each.register for each in instruction.operands]

    order = located.region.orders[f"llvm-{name}"]
    theirs = [shape(each) for each in block.instructions if each.opcode != "KILL"]
    assert [shape(located.instructions[index]) for index in order] == theirs[: len(order)]
    assert located.region.origin.compiler == str(compiler)
    assert not notes


def test_coexec_is_claimed_only_where_it_exists():
    assert not has_coexec(llc22())
    assert has_coexec(triton())
    [old], notes = recorded(EXAMPLE_MIR.read_text(), [llc22()], ["mine=-amdgpu-sched-strategy=coexec"])
    assert list(old.region.orders) == ["llvm-default", "llvm-min-reg", "llvm-max-ilp"]
    assert notes == [f"k.mir: mine is left out. {llc22()}: it has no coexec"]


def test_a_functions_own_strategy_does_not_pass_for_the_default():
    text = compile_ir(EXAMPLE_IR, [triton()]).mir
    asking = text.replace("attributes #0 = {", 'attributes #0 = { "amdgpu-sched-strategy"="coexec"')
    [plain], [asked] = (recorded(each, [triton()], ["own=-O3"])[0] for each in (text, asking))
    assert plain.region.orders["own"] == plain.region.orders["llvm-default"] != plain.region.orders["llvm-coexec"]
    assert asked.region.orders == plain.region.orders | {"own": plain.region.orders["llvm-coexec"]}


def test_every_kind_of_instruction_can_be_followed_through_several_functions():
    regions, notes = recorded(random_mir(range(12), loop=True, control=3), [triton()])
    assert not notes
    assert all(sorted(each.region.orders["llvm-default"]) == list(range(each.region.size)) for each in regions)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("S_BARRIER", "S_BARRIER cfi-type 4"),
        ("S_BARRIER debug-location !3", "S_BARRIER cfi-type 4 debug-location !3"),
        ("ATOMIC_FENCE 5, 2, mmra !1, debug-location !3", "ATOMIC_FENCE 5, 2, cfi-type 4, debug-location !3"),
        ("S_NOP 0 ; a :: b", "S_NOP 0, cfi-type 4 ; a :: b"),
        ('INLINEASM &"a ; b :: c", 1 /* x; */', 'INLINEASM &"a ; b :: c", 1 /* x; */, cfi-type 4'),
    ],
)
def test_the_tag_follows_the_operands(line, expected):
    assert (
        tagged(parse_mir(f"name: f\nbody: |\n  bb.0:\n    {line}\n...\n", "k.mir")).split("\n")[3].strip() == expected
    )


def test_wave32_vcc_is_widened_only_where_it_is_implied():
    lines = ["S_CBRANCH_VCCNZ %bb.1, implicit killed $vcc_lo", "$vcc_lo = COPY %1", "S_NOP 0, implicit $vcc_lo"]
    assert readable(lines).splitlines() == ["S_CBRANCH_VCCNZ %bb.1, implicit killed $vcc", *lines[1:]]


def test_a_patched_llc_is_a_column_and_a_broken_one_is_a_note(tmp_path):
    patched = script(tmp_path / "patched llc", f'exec {llc22().command[0]} -misched=gcn-iterative-minreg "$@"')
    broken = script(tmp_path / "broken", "kill -ABRT $$")
    columns = f"--compiler=new='{patched}'", f"--compiler=bad={broken}"
    run = optsched("gap", EXAMPLE_MIR, "--llc=llc-22", *columns, "--time-limit=0", "--workers=1", "--format=json")
    strategies = run.json["regions"][0]["strategies"]
    assert run.status == 0
    assert strategies["new"]["order"] == strategies["llvm-min-reg"]["order"] != strategies["llvm-default"]["order"]
    assert "bad" not in strategies
    assert any("bad is left out" in note and "signal 6" in note for note in run.json["notes"])


@pytest.mark.parametrize("body", ["kill -SEGV $$", "echo nonsense"])
def test_regions_survive_a_compiler_that_fails(tmp_path, body):
    [located], [note] = recorded(EXAMPLE_MIR.read_text(), [named_llc(str(script(tmp_path / "llc", body)))])
    assert located.region.orders == {}
    assert "left out" in note


@pytest.mark.parametrize("texts", [["mine"], ["=-O3"], ["a='"], ["default=-O3"], ["a=-O3", "a=-O2"], ["a=/absent/llc"]])
def test_a_malformed_column_is_refused(texts):
    with pytest.raises(InputError):
        parse_columns(texts)
