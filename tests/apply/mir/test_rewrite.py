import random
import re

from support.compilers import llc22
from support.random_mir import random_mir
from support.random_regions import random_order

from optsched.apply.mir.rewrite import reordered
from optsched.formats.mir import parse_mir
from optsched.llvm.mir_runs import KEEP_ORDER, run_mir
from optsched.machine import load_machine
from optsched.program.mir import mir_regions

HEAD = "# RUN: llc -mcpu=gfx950\n---\nname: {}\ntracksRegLiveness: true\nbody: |\n  bb.0:\n"
EXEC = "implicit $exec"


def function(lines, name="f"):
    return HEAD.format(name) + "".join(f"    {line}\n" for line in lines) + "...\n"


def rewritten(text, choose):
    mir = parse_mir(text, "k.mir")
    regions = mir_regions(mir, load_machine, target="gfx950", all_regions=True)
    return reordered(mir, regions, {each.region.name: tuple(choose(each.region)) for each in regions})


def test_lines_move_with_their_debug_lines_and_lose_their_kill_flags():
    first = [f"undef %0.sub0:vreg_64_align2 = V_MOV_B32_e32 1, {EXEC}", "DBG_VALUE %0.sub0, $noreg", "; why"]
    second = [f"%0.sub1:vreg_64_align2 = V_MOV_B32_e32 killed $vgpr0, {EXEC}", "DBG_VALUE %0.sub1, $noreg"]
    end = "S_ENDPGM 0, implicit killed %0"
    expected = [
        f"undef {second[0].replace('killed ', '')}",
        second[1],
        first[0].removeprefix("undef "),
        *first[1:],
        end,
    ]
    assert rewritten(function([*first, *second, end]), lambda _: (1, 0)) == function(expected)


def test_the_source_order_changes_nothing_but_tritons_trailer():
    text = random_mir(range(3))
    trailer = "---\n========== SCHEDULING DAG ==========\nregion 0 0\n"
    assert rewritten(text + trailer, lambda region: range(region.size)) == text


def test_a_bundle_moves_whole():
    bundle = [f"BUNDLE implicit-def %0:vgpr_32, {EXEC} {{", f"  %0:vgpr_32 = V_MOV_B32_e32 1, {EXEC}", "}"]
    other, end = f"%1:vgpr_32 = V_MOV_B32_e32 2, {EXEC}", "S_ENDPGM 0, implicit %0, implicit %1"
    assert rewritten(function([*bundle, other, end]), lambda _: (1, 0)) == function([other, *bundle, end])


def reused_tuples(seed):
    """Sums over two tuples that are again and again started afresh with `undef`, and filled in part by part."""
    rng, defined, lines = random.Random(seed), {0: set(), 1: set()}, []
    for step in range(14):
        parts = [f"%{register}.sub{lane}" for register, lanes in defined.items() for lane in sorted(lanes)]
        source = rng.choice([*parts, "%2"])
        register, lane = rng.randrange(2), rng.randrange(4)
        fresh = not defined[register] or rng.random() < 0.3
        defined[register] = {lane} | (set() if fresh else defined[register])
        lines.append(
            f"{'undef ' * fresh}%{register}.sub{lane}:vreg_128_align2 = V_ADD_U32_e32 {step}, {source}, {EXEC}"
        )
        if rng.random() < 0.5:
            lines.append(f"%{10 + step}:vgpr_32 = V_ADD_U32_e32 {20 + step}, %{register}.sub{lane}, {EXEC}")
        if rng.random() < 0.5:
            lines.append(f"S_NOP 0, implicit %{register}" if step % 5 == 0 else f"KILL %{register}")
    lines.insert(rng.randrange(8), "SCHED_BARRIER 0")
    results = [f"%{register}.sub{lane}" for register, lanes in defined.items() for lane in sorted(lanes)]
    results += re.findall(r"(%\d\d):", " ".join(lines))
    end = "S_ENDPGM 0, " + ", ".join(f"implicit {each}" for each in results)
    return function([f"%2:vgpr_32 = V_MOV_B32_e32 0, {EXEC}", *lines, end], f"f{seed}")


def computed(text):
    """What such a function ends with. Reading a part that `undef` discarded raises KeyError."""
    held = {"%2": ()}
    for undef, register, part, number, source in re.findall(
        r"(undef )?(%\d+)(\.sub\d)?:\w+ = V_ADD\S+ (\d+), (\S+),", text
    ):
        value = (*held[source], number)
        assert undef or not part or any(name.startswith(f"{register}.") for name in held), "a first write lacks undef"
        held = {name: each for name, each in held.items() if not (undef and name.startswith(f"{register}."))}
        held[register + part] = value
    return [held[name] for name in re.findall(r"implicit (%[\w.]+)", text.partition("S_ENDPGM")[2])]


def test_any_legal_order_computes_the_same():
    for seed in range(400):
        text, rng = reused_tuples(seed), random.Random(seed)
        assert computed(rewritten(text, lambda region, rng=rng: random_order(rng, region))) == computed(text), seed


def test_any_legal_order_passes_llvms_verifier():
    rng, llc = random.Random(0), llc22()
    # As in a real compilation, this pass first gives unrelated uses of a register their own names.
    text = run_mir(llc, "".join(map(reused_tuples, range(150))), "gfx950", ["-run-pass=rename-independent-subregs"])
    text = rewritten(text, lambda region: random_order(rng, region))
    assert run_mir(llc, text, "gfx950", [*KEEP_ORDER, "-verify-machineinstrs"]).count("s_endpgm") == 150
