"""`-o` onto what is not a plain file."""

import os
import stat
from threading import Thread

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
