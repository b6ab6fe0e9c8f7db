"""Two versions of a kernel are compared loop by loop, and the instances of a template are ranked together."""

import pytest
from msgspec import structs
from support.assembly import MFMA
from support.cache_entries import entry
from support.command_line import optsched as cli

import optsched
from optsched.analysis.rank.templates import instance_names

TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx950"\n'


def kernel(name="gemm", **loops):
    """Each loop has so many MFMAs, of 4 cycles each."""
    bodies = (f"{label}:\n" + f"{MFMA}\n" * count + f"s_cbranch_scc1 {label}\n" for label, count in loops.items())
    return f".type {name},@function\n{name}:\n{''.join(bodies)}s_endpgm\n.size {name}, .-{name}\n"


@pytest.mark.parametrize("saved", [False, True])
def test_loops_are_matched_by_their_order_when_an_edit_renumbers_them(tmp_path, saved):
    sides = [tmp_path / "a.s", tmp_path / "b.s"]
    sides[0].write_text(TARGET + kernel(L8=8, L9=20))
    sides[1].write_text(TARGET + kernel(L9=10, L10=20))
    for place, side in enumerate(sides if saved else ()):
        sides[place] = side.with_suffix(".json")
        sides[place].write_text(cli("gap", side, "--time-limit=0", "--format=json").out)
    run = cli("compare", *sides, "--format=json", "--fail-above=30")
    assert {each["region"]: each["change"] for each in run.json["changes"]} == {"gemm.L8": 0.25, "gemm.L9": 0}
    assert run.status == 0 and cli("compare", *sides, "--fail-above=20").status == 1
    assert "OTHER MATRIX WORK in: gemm.L8. " in cli("compare", *sides).out


def test_the_gate_sees_a_lost_loop_and_an_entry_that_cannot_launch(tmp_path):
    fits = entry(tmp_path / "A", shared=1024, amdgcn=TARGET + kernel(L1=8, L2=8))
    lacks = entry(tmp_path / "B", shared=1024, amdgcn=TARGET + kernel(L1=8))
    too_big = entry(tmp_path / "C", shared=200_000, amdgcn=TARGET + kernel("renamed", L1=8, L2=8))
    assert [cli("compare", fits, each, "--fail-above=0").status for each in (fits, lacks, too_big)] == [0, 1, 1]
    assert "cannot launch" in cli("compare", fits, too_big).out


def test_instances_are_ranked_within_their_template_and_named_by_what_differs(tmp_path):
    symbols = "_Z4gemmILi64ELi8EEvPf", "_Z4gemmILi128ELi8EEvPf", "_ZN2ck4attnILb1EEEvPf"
    (tmp_path / "k.s").write_text(TARGET + "".join(kernel(x, **{f"L{at}": 8}) for at, x in enumerate(symbols)))
    groups = {group: {x.name for x in each} for group, each in optsched.rank(tmp_path / "k.s").groups().items()}
    assert groups == {"gemm on gfx950": {"gemm<64>", "gemm<128>"}, "ck::attn on gfx950": {"ck::attn"}}
    assert instance_names(["_Z1kIfEvv", "_Z1kIdEvv", "_Z5plainPf", "main", "_Z99x"]) == {}
    assert "no loop that is timed has a block called L7" in cli("rank", tmp_path / "k.s", "--through=L7").err


def test_a_calibrated_machine_is_refused_for_another_target(tmp_path):
    machine = optsched.load_machine("gfx942")
    fitted = type(machine)(structs.replace(machine.tables, profile="calibrated"), "gfx942/calibrated")
    (tmp_path / "m.toml").write_text(fitted.to_toml())
    (tmp_path / "k.s").write_text(TARGET + kernel(L1=8))
    run = cli("rank", tmp_path / "k.s", "--machine", tmp_path / "m.toml")
    assert run.status == 2 and "was calibrated on gfx942, and this code is for gfx950" in run.err
