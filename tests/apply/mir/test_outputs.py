"""`-o` onto what is not a plain file, or under a name that misleads."""

import os
import stat
from threading import Thread

import pytest
from support.command_line import optsched
from support.compilers import EXAMPLE_MIR


def apply(output):
    run = optsched("apply", EXAMPLE_MIR, "-o", output, "--strategy=default", "--llc=none")
    assert run.status == 0, run.err


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(tmp_path):
    real, link = tmp_path / "real.mir", tmp_path / "link.mir"
    link.symlink_to(real.name)
    apply(link)  # which dangles
    written = real.read_text()
    real.write_text("old")
    real.chmod(0o600)
    apply(link)
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (written, 0o600)
    assert "V_MFMA" in written


def test_a_fifo_is_written_into(tmp_path):
    fifo, received = tmp_path / "fifo", []
    os.mkfifo(fifo)
    reader = Thread(target=lambda: received.append(fifo.read_text()), daemon=True)
    reader.start()
    apply(fifo)
    assert fifo.is_fifo()
    reader.join()
    assert "V_MFMA" in received[0]


@pytest.mark.parametrize(
    ("suffix", "name"),
    [(".ll", "out.ll"), (".mir", "out.bc"), (".mir", "out.hsaco"), (".s", "out.o"), (".s", "out.mir")],
)
def test_a_name_of_another_kind_of_file_is_refused(tmp_path, suffix, name):
    run = optsched("apply", EXAMPLE_MIR.with_suffix(suffix), "-o", tmp_path / name)
    assert (run.status, "end the name in .s" in run.err) == (2, True)
    assert not list(tmp_path.iterdir())
