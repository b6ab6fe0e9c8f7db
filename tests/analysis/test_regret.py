import csv
import io
import json

import pytest
from support.command_line import optsched as run
from support.random_prefixes import QUICK, check_prefix, check_regrets

import optsched


def two_loads(**changes):
    """A load takes 10 cycles, so both should issue before either is used."""
    return optsched.build(
        name="loads",
        opcodes={"LOAD": optsched.Timing("ds", 1, 10), "ADD": optsched.Timing("valu", 1, 1)},
        values=[{"name": name, "file": "vgpr", "width": 1} for name in "ab"],
        instructions=[{"op": op, key: [value]} for value in (0, 1) for op, key in (("LOAD", "defs"), ("ADD", "uses"))],
        edges=[(0, 1, "data", 10), (2, 3, "data", 10)],
        **changes,
    )


def test_a_prefix_gives_what_brute_force_does():
    assert len(set(map(check_prefix, range(150)))) == 4  # both modes, with and without an order that fits


def test_regrets_are_those_of_brute_force():
    assert sum(regret > 0 for seed in range(40) for regret in check_regrets(seed)) > 10


def test_with_too_little_time_the_ranges_still_hold():
    for seed in range(40, 70):
        check_regrets(seed, time_limit=(0, 0.002, 0.01)[seed // 3 % 3])


def test_the_cache_keeps_prefixes_apart(tmp_path):
    for _ in range(2):
        found = [optsched.solve(two_loads(), prefix=each, cache=tmp_path) for each in ([], [2, 3], [0, 1], [2, 0])]
        assert [each.value for each in found] == [12, 22, 22, 12]
        assert [each.order for each in found[1:]] == [(2, 3, 0, 1), (0, 1, 2, 3), (2, 0, 3, 1)]


def test_a_prefix_claims_no_more_than_the_compiler_allows():
    region = two_loads(limits={"vector": 1})
    cheap = region.replace(values=tuple(optsched.Value(name, "vgpr", 1, recomputable=True) for name in "ab"))
    assert optsched.solve(region, prefix=[0, 2], **QUICK).status == "infeasible"
    found = optsched.solve(cheap, prefix=[0, 2], **QUICK)
    assert (found.status, found.by_reordering) == ("unknown", "infeasible")


@pytest.mark.parametrize(
    ("prefix", "message"),
    [
        ([1], "breaks the data edge"),
        ([0, 0], "twice"),
        ([4], "0 to 3"),
        ([-1], "0 to 3"),
        ("ab", "indices"),
        (2, "ind"),
    ],
)
def test_a_bad_prefix_is_refused(prefix, message):
    with pytest.raises(optsched.IllegalScheduleError, match=message):
        optsched.solve(two_loads(), prefix=prefix)


def test_only_the_picks_asked_for_are_looked_at():
    rows = optsched.regret_rows(optsched.regrets(two_loads(), "source", picks=[1], **QUICK))
    assert [(row["instruction"], row["chosen"], row["regret_at_most"]) for row in rows] == [
        (1, True, 10),
        (2, False, 0),
    ]
    with pytest.raises(optsched.InputError, match="no pick 4"):
        optsched.regrets(two_loads(), picks=[4])


def test_the_command_writes_the_data_set(tmp_path):
    optsched.save(two_loads().replace(name="=loads"), path := tmp_path / "loads.json")
    printed = run("regrets", path, "--strategy", "source", "--max-vector", 1)
    rows = list(csv.DictReader(io.StringIO(printed.out)))
    assert printed.status == 0 and {row["region"] for row in rows} == {"'=loads"}
    assert [(row["regret_at_least"], row["proved"]) for row in rows if row["pick"] == "1"] == [
        ("0", "True"),
        ("", "True"),
    ]

    assert run("regrets", path, "--every", 2, "-o", tmp_path / "out.json").status == 0
    (saved,) = json.loads((tmp_path / "out.json").read_text())["regions"]
    assert [each["pick"] for each in saved["decisions"]] == [0, 2] and saved["solution"]["value"] == 12
    assert "not overwritten" in run("regrets", path, "-o", path).err


def test_a_compilers_recorded_order_can_be_followed(tmp_path):
    region = optsched.gemm(1, 2, 1)
    order = optsched.score(region, "min-reg").order
    optsched.save(region := region.replace(orders={"llvm-default": order}), tmp_path / "r.json")
    assert optsched.regrets(region, "llvm-default", picks=[0], time_limit=0.1).order == order
    found = run("regrets", tmp_path / "r.json", "--strategy=llvm-default", "--format=json", "--time-limit=0.1")
    assert found.json["regions"][0]["order"] == list(order)
    assert "also records the orders llvm-default" in run("regrets", tmp_path / "r.json", "--strategy=llvm").err
    with pytest.raises(optsched.InputError, match="picks are places"):
        optsched.regrets(region, picks=3)
