from importlib.metadata import version

import pytest
from support.command_line import optsched
from support.compilers import EXAMPLE_MIR

SHARED = ["--format=json", "--time-limit=0.3", "--workers=1", "--jobs=1", "--seed=3", "--max-vector=256"]
SHARED += ["--target=gfx950", "--machine=llvm"]


@pytest.mark.parametrize(
    ("command", "key"),
    [
        ("gap", "regions"),
        ("solve", "regions"),
        ("frontier", "regions"),
        ("import -o out", "regions"),
        ("apply -o out.mir --strategy source", "regions"),
        ("explain --strategy source", "instructions"),
        ("regrets", "regions"),
        ("reduce -o out.json --strategy source", "kept"),
    ],
)
def test_one_set_of_options_serves_every_command(command, key, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = optsched(*command.split(), EXAMPLE_MIR, *SHARED)
    assert run.status == 0, run.err
    assert run.json[key]


def test_an_option_that_does_nothing_is_still_checked(tmp_path):
    run = optsched("import", EXAMPLE_MIR, "-o", tmp_path, "--jobs=0")
    assert run.status == 2
    assert "--jobs must be from 1" in run.err


def test_the_version_is_the_installed_one():
    assert optsched("--version")[:2] == (0, f"optsched {version('optsched')}\n")
