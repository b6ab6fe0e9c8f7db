"""`solve --engine cp-sat`."""

import json

import pytest
from support import brute_force
from support.command_line import optsched as run
from support.random_regions import random_region

import optsched


def solutions(folder, objective, *options):
    done = run("solve", str(folder), "--objective", objective, "--format", "json", "--workers", "1", *options)
    assert done.status == 0, done.err
    return {each["name"]: each["solutions"][objective] for each in json.loads(done.out)["regions"]}


@pytest.mark.parametrize("plain", [[], ["--plain"]])
@pytest.mark.parametrize("objective", ["cycles", "registers"])
def test_it_finds_what_brute_force_finds(objective, plain, tmp_path):
    regions = [random_region(seed, 5, loop=seed % 3 == 0) for seed in range(12)]
    for region in regions:
        optsched.save(region, tmp_path / f"{region.name}.json")
    found = solutions(tmp_path, objective, "--engine", "cp-sat", *plain)
    for region in regions:
        best = (brute_force.fewest_cycles if objective == "cycles" else brute_force.fewest_registers)(region)
        solution = found[region.name]
        assert (solution["status"], solution["value"]) == ("infeasible" if best is None else "optimal", best)


@pytest.mark.parametrize("plain", [[], ["--plain"]])
def test_its_bound_allows_for_the_compiler_as_the_searchs_does(plain, tmp_path):
    region = optsched.build(
        name="copies",
        opcodes={"COPY": optsched.Timing("valu", 1, 1)},
        instructions=[{"op": "COPY"}, {"op": "COPY", "freedom": "removal"}],
    )
    optsched.save(region, tmp_path / "copies.json")
    found = solutions(tmp_path, "cycles", "--engine", "cp-sat", *plain)["copies"]
    assert (found["status"], found["lower_bound"], found["value"]) == ("bounded", 1, 2)
    assert (found["by_reordering"], found["allows_for"]) == ("optimal", ["removal"])


@pytest.mark.parametrize("options", [["--plain"], ["--engine", "cp-sat", "--cache"], ["--engine", "glpk"]])
def test_options_that_do_not_go_together_are_refused(options):
    assert run("solve", "regions/examples/gemm.mir", *options).status == 2
