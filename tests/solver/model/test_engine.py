"""`solve --engine cp-sat` and `export`."""

import json

import pytest
from ortools.sat.python import cp_model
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


@pytest.mark.parametrize("objective", ["cycles", "registers"])
def test_an_exported_file_has_the_same_optimum(objective, tmp_path):
    for seed in range(6):
        region = random_region(seed, 5, loop=seed % 2 == 0)
        optsched.save(region, tmp_path / "region.json")
        done = run("export", str(tmp_path / "region.json"), "--objective", objective, "-o", str(tmp_path / "m.pb.txt"))
        assert done.status == 0, done.err
        read, solver = cp_model.CpModel(), cp_model.CpSolver()
        read.proto.parse_text_format((tmp_path / "m.pb.txt").read_text())
        solver.parameters.num_workers, solver.parameters.catch_sigint_signal = 1, False
        found = solver.objective_value if solver.solve(read) == cp_model.OPTIMAL else None
        assert found == (brute_force.fewest_cycles if objective == "cycles" else brute_force.fewest_registers)(region)


def test_an_export_never_replaces_its_input(tmp_path):
    optsched.save(random_region(0, 3), path := tmp_path / "region.json")
    before = path.read_bytes()
    assert run("export", str(path), "-o", str(path)).status == 2
    assert path.read_bytes() == before
