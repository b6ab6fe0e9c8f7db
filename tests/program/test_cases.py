"""Inputs on which the first release gave an unsafe order or a false proof."""

import gzip
import re
from pathlib import Path

import pytest
from support.command_line import optsched
from support.compilers import llc22
from support.mir_text import is_ordered, regions_of

from optsched.core.validation import validate

CASES = Path(__file__).parents[1] / "cases"


def gap(name, *options):
    run = optsched("gap", CASES / name, "--format", "json", "--time-limit", "2", *options)
    assert run.status == 0, run.err
    return run.json["regions"][0]


def unpacked(name):
    regions = regions_of(gzip.decompress((CASES / name).read_bytes()).decode(), None, all_regions=True)
    return {each.name.rpartition(".")[2]: validate(each) for each in regions}


def test_apply_keeps_what_a_counted_wait_covers(tmp_path):
    llc22()
    run = optsched("apply", CASES / "counted_wait.ll", "-o", tmp_path / "o.mir", "--time-limit", "1", "--llc", "llc-22")
    assert run.status == 0, run.err
    found = re.findall(r"GLOBAL_LOAD_LDS|GLOBAL_LOAD_DWORD|INLINEASM &\"s_waitcnt", (tmp_path / "o.mir").read_text())
    assert found == ["GLOBAL_LOAD_LDS", "GLOBAL_LOAD_DWORD", 'INLINEASM &"s_waitcnt']


def test_a_release_keeps_its_wait():
    timing = gap("release.s")["assembly"]
    assert timing["cycles"] == 218
    assert timing["reordered"] >= timing["bound"] >= 210


def test_an_addition_that_leaves_scc_alone_may_move():
    assert gap("scc_bound_a.s")["assembly"]["bound"] <= gap("scc_bound_b.s")["assembly"]["cycles"] == 29


def test_the_second_result_of_a_division_step_is_kept():
    order = gap("div_scale_f64.s")["solutions"]["cycles"]["order"]
    assert order.index(3) < order.index(4)


@pytest.mark.parametrize("profile", ["coexec", "llvm"])
def test_gfx90a_has_its_wait_states(profile):
    timing = gap("dpp_gfx90a.s", "--machine", profile)["assembly"]
    # The branch is one of the two wait states that the first addition needs.
    assert (timing["cycles"], timing["reordered"], timing["bound"]) == (13, 13, 12)


def test_a_nop_by_symbol_has_its_length():
    assert gap("nop_sym.s")["assembly"]["cycles"] == 216


def test_a_change_of_rounding_mode_does_not_hold_back_an_lds_read():
    assert gap("mode.mir")["solutions"]["cycles"]["lower_bound"] <= 48


def test_the_halves_of_a_register_are_written_in_either_order():
    pairs = 0
    for region in unpacked("half_registers.mir.gz").values():
        writers = {}
        for index, instruction in enumerate(region.instructions):
            if half := re.match(r"(?:undef )?(%\d+\.(?:sub\d+_)?)(lo|hi)16", instruction.text):
                writers.setdefault(half[1], {})[half[2]] = index
        both = {tuple(sorted(each.values())) for each in writers.values() if len(each) == 2}
        assert not [edge for edge in region.edges if edge[:2] in both and edge.kind != "data"]
        assert sum(edge[:2] in both for edge in region.edges) <= len(both) // 2
        pairs += len(both)
    assert pairs > 10


def test_lds_stores_that_cannot_alias_are_free():
    regions = unpacked("lds_stores.mir.gz")
    for region, first, second in (regions["bb4"], 108, 109), (regions["bb0"], 54, 57):
        assert {region.instructions[each].op for each in (first, second)} == {"DS_WRITE_B128_gfx9"}
        assert not is_ordered(region, first, second)


def test_a_load_with_no_memory_operand_is_carried():
    assert gap("carried.mir", "--strategy", CASES / "carried_all.json")["strategies"]["carried_all"]["order"] == [
        1,
        3,
        2,
        0,
    ]
