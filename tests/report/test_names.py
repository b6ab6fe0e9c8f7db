"""Kernels are named by what tells them apart, and registers by their source lines."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

import optsched
from optsched.report.layout import Table, terminal
from optsched.report.names import LONGEST_NAME, short_name, short_names


def mangled(*arguments):
    return (
        "_ZN2ck19kernel_gemm_xdl_v3I" + "".join(f"NS_8SequenceIJLi1ELi0ELi2EEEELi{each}E" for each in arguments) + "v"
    )


def test_long_names_keep_the_numbers_that_differ():
    names = [mangled(4, 4, rows, 4, 4, depth, 4, 4) + ".bb3" for rows in (128, 1280) for depth in (32, 64)]
    short = list(short_names(names).values())
    assert all(each.startswith("_ZN2ck19kernel_gemm") and len(each) <= LONGEST_NAME for each in short)
    kept = [[number for number in ("i128E", "i1280E", "i32E", "i64E") if number in each] for each in short]
    assert kept == [["i128E", "i32E"], ["i128E", "i64E"], ["i1280E", "i32E"], ["i1280E", "i64E"]]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from([1, 16, 160]), max_size=7), min_size=1, max_size=12))
def test_different_names_stay_different(configurations):
    kernels = {mangled(*each) for each in configurations}
    short = short_names(f"{kernel}.bb{block}" for kernel in kernels for block in (1, 12))
    assert len(set(short.values())) == 2 * len(kernels)
    assert all(short[f"{kernel}.bb1"] + "2" == short[f"{kernel}.bb12"] for kernel in kernels)
    assert all(len(each) <= len(name) for name, each in short.items())


def test_a_name_alone_is_cut_only_if_it_is_long():
    assert short_name("gemm.bb4") == "gemm.bb4"
    assert len(short_name(mangled(*range(40)) + ".bb4")) <= LONGEST_NAME


def test_a_report_has_the_short_names_and_json_the_whole():
    names = [mangled(4, 4, 4, rows, 4, 4, 4) for rows in (101, 202, 303, 404)]
    results = optsched.gap([optsched.gemm(1, 1, 1).replace(name=name) for name in names], ["source"], time_limit=0)
    text, saved = optsched.render(results, "markdown"), optsched.render(results, "json")
    assert all(f"Li{rows}E" in text for rows in (101, 202, 303, 404))
    assert all(name in saved and name not in text for name in names)


@pytest.mark.parametrize("has_sources", [True, False])
def test_live_registers_are_named_by_their_lines(has_sources):
    region = optsched.gemm(2, 2, 1)
    code = [
        structs.replace(each, line=place + 1, source=f"k.py:{7 if 'MFMA' in each.op else 3}" * has_sources)
        for place, each in enumerate(region.instructions)
    ]
    results = optsched.gap([region.replace(instructions=tuple(code), limits={"vector": 1})], ["source"], workers=1)
    [result], said = results.regions, " ".join(optsched.render(results).split())
    assert sum(each.width for each in result.live_at_peak) == result.solutions["registers"].value
    for value in result.live_at_peak:
        instruction = code[value.line - 1]
        assert value.name in [region.values[each].name for each in (instruction.uses, instruction.defs)[value.written]]
        assert (value.op, value.source) == (instruction.op, instruction.source)
        assert (f"at {value.source} (" if has_sources else f"L{value.line}") in said
        assert value.name not in said


def test_versions_of_a_kernel_are_told_apart_by_their_files():
    def version(name, file):
        region = optsched.gemm(1, 1, 1)
        return region.replace(name=name, origin=structs.replace(region.origin, file=file))

    regions = version("k.bb6", "work/old/k.ll"), version("k.bb9", "work/new/k.ll"), version("other.bb1", "work/o.ll")
    results = optsched.gap(regions, ["source"], time_limit=0)
    for report in (optsched.render(results), optsched.results_page(results).replace("<wbr>", "")):
        assert all(each in report for each in ("k[old/k.ll].bb6", "k[new/k.ll].bb9", "other.bb1"))
    assert "k[" not in optsched.render(results, "json")


def test_a_name_that_must_wrap_breaks_between_its_parts():
    table = Table(["loop", "wide"], [["paged_decode_attention_f16.bb12", "x" * 76]], "lr")
    assert [line.split()[0] for line in terminal([table]).splitlines()[2:]] == ["paged_decode_", "attention_f16.bb12"]


def test_a_name_is_not_squeezed_by_a_wide_column_of_words():
    row = ["gemm[gfx950 256x64x64 warps=8].bb7", "1" * 53, "matrix unit and vector ALU"]
    lines = terminal([Table(["loop", "cycles", "limited by"], [row], "lrl")]).splitlines()
    assert len(lines) == 4 and max(map(len, lines)) <= 100
