"""No process and no temporary folder outlives a run that is ended by a signal."""

import os
import signal
import subprocess
import sys
import time

import pytest
from support.compilers import CASES, script

PRELUDE = """
import os, sys, time
from pathlib import Path
from optsched.llvm.compiler import first_that_works, named_llc, run_together
from optsched.running.processes import run_in_processes
def compile_twice(_=None):
    run_together([lambda: first_that_works([named_llc("./llc")] * 2, lambda each: each.run("", ".ll", []))])
"""
PROGRAMS = {
    "compiler": ("compile_twice()", 1),
    "workers": ("list(run_in_processes(compile_twice, 2, 2))", 2),
    "strategy": (
        "from optsched.formats.region_file import read_region\n"
        "from optsched.strategy import load_strategy, run_strategy\n"
        f"run_strategy(load_strategy('mine.py:Mine'), read_region(Path({str(CASES / 'tiny.json')!r})))",
        1,
    ),
}


def is_running(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("name", PROGRAMS)
def test_nothing_is_left(name, number, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    (started := tmp_path / "started").touch()
    script(tmp_path / "llc", f"sleep 100 &\necho $! >> '{started}'\nwait")
    (tmp_path / "mine.py").write_text("import os\nclass Mine:\n    def order(self, region): os.system('./llc')")
    program, count = PROGRAMS[name]
    environment = {**os.environ, "TMPDIR": str(temporary), "PYTHONPATH": str(CASES.parents[1])}
    handled = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"  # a background job ignores it
    with subprocess.Popen([sys.executable, "-c", handled + PRELUDE + program], cwd=tmp_path, env=environment) as run:
        assert eventually(lambda: len(started.read_text().split()) == count)
        run.send_signal(number)
        assert run.wait(60) == -number
    assert not any(temporary.iterdir())
    assert eventually(lambda: not any(map(is_running, started.read_text().split())))
