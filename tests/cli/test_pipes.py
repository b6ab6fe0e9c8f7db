import os
import threading
from pathlib import Path

import pytest
from support.command_line import optsched as cli
from support.compilers import EXAMPLE_IR, EXAMPLE_MIR

import optsched
from optsched.cli import main

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's devices")


@pytest.fixture
def piped():
    reading, writing = os.pipe()

    def through_a_pipe(path):
        def feed():
            with os.fdopen(writing, "wb") as file:
                file.write(path.read_bytes())

        threading.Thread(target=feed, daemon=True).start()
        return f"/dev/fd/{reading}"

    yield through_a_pipe
    os.close(reading)


@pytest.mark.parametrize("path", [EXAMPLE_MIR, EXAMPLE_MIR.with_suffix(".s")], ids=["mir", "assembly"])
def test_a_pipe_gives_the_regions_of_the_file(path, piped):
    (got,), (expected,) = optsched.load(piped(path)), optsched.load(path)
    assert (got.instructions, got.edges, got.limits) == (expected.instructions, expected.edges, expected.limits)


def test_piped_ir_is_refused_with_the_remedy(piped):
    run = cli("solve", piped(EXAMPLE_IR))
    assert run.status == 2
    assert "save it to a file" in run.err


def test_a_full_disk_is_an_error_and_no_traceback(monkeypatch, capsys):
    with Path("/dev/full").open("wb", buffering=0) as full, monkeypatch.context() as patch:
        patch.setattr("sys.stdout.write", lambda text: full.write(text.encode()))
        with pytest.raises(SystemExit, match="2"):
            main(["machine", "gfx950"])
    assert "No space left" in capsys.readouterr().err
