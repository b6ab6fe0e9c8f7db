"""By default a terminal's report is a verdict and one table."""

import re

import pytest
from msgspec import structs
from support.command_line import optsched as cli

import optsched
from optsched.report.overview import MOST_ROWS


def tables(report):
    return len(re.findall(r"^-+  -", report, re.MULTILINE))


@pytest.fixture(scope="module")
def results():
    return optsched.gap([optsched.gemm(2, 2, 1)], ["source", "min-reg"], workers=1)


def repeated(results, count):
    [result] = results.regions
    return structs.replace(results, regions=tuple(structs.replace(result, name=f"k{each}") for each in range(count)))


def test_a_run_with_no_input_fits_in_60_lines():
    report = cli("gap", "--time-limit=0", "--jobs=1").out
    lines = report.splitlines()
    assert len(lines) <= 60 and max(map(len, lines)) <= 100 and tables(report) == 1
    assert "faster order than that of llvm-default" in lines[1]
    proved = int(re.search(r"optimum is proved in (\d+) of", report)[1])
    assert proved == len(re.findall(r"^\S+\.bb\d+ +\d+ ", report, re.MULTILINE))  # the rows that show no range


@pytest.mark.parametrize(("count", "heading"), [(1, "order"), (4, "loop"), (MOST_ROWS + 1, "strategy")])
def test_there_is_one_table_however_many_regions(results, count, heading):
    report = optsched.render(repeated(results, count))
    assert tables(report) == 1 and re.search(rf"^{heading}  .*\n-+  -", report, re.MULTILINE)
    assert "min-reg" in report
    assert tables(optsched.render(repeated(results, count), details=True)) >= count


def test_many_frontiers_get_a_row_each():
    result = optsched.frontier(optsched.gemm(1, 1, 1).replace(limits={"vector": 128}), time_limit=0)
    report = optsched.render(repeated(optsched.Results(regions=(result,)), 4))
    assert tables(report) == 1 and len(re.findall(r"^k\d +\S+ +4 +\S+ +5: ", report, re.MULTILINE)) == 4


def test_an_interrupted_run_says_so_first_and_once(results):
    note = "Interrupted: this is the best so far, for 1 of 9 regions."
    cut_short = structs.replace(results, interrupted=True, notes=(note,))
    report, page = optsched.render(cut_short), optsched.results_page(cut_short)
    assert report.startswith(note) and report.count(note) == page.count(note) == 1
    assert page.index(note) < page.index("<section")


def test_explain_has_one_table_and_names_the_largest_prices(tmp_path):
    optsched.save(optsched.gemm(2, 2, 1, loop=True), tmp_path / "gemm.json")
    command = "explain", tmp_path / "gemm.json", "--strategy=min-reg", "--deterministic", "--workers=1"
    report, whole = cli(*command).out, cli(*command, "--details").out
    assert tables(report) == 1 and len(report.splitlines()) <= 45
    assert re.search(r"would save \d+ cycles without", report) and "Pick " in report
    assert not re.search(r" 0 +0 +\+0$", report, re.MULTILINE)
    assert tables(whole) == 2 and "Why it cannot be lower" in whole
