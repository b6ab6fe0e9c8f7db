"""Dask, on loopback only."""

import socket
import subprocess
import sys

import pytest
from support.command_line import optsched as cli
from support.tiny_regions import distinct, two_loads, write

from optsched.running import cluster

# Left alone, Dask learns its own address by routing a socket towards a public host.
WORKER = """
import asyncio, sys, distributed
distributed.utils._get_ip = lambda *_, **__: "127.0.0.1"
async def main():
    address, folder = sys.argv[1:]
    async with distributed.Worker(
        address, host="127.0.0.1", dashboard_address="127.0.0.1:0", nthreads=1, local_directory=folder
    ) as worker:
        await worker.finished()
asyncio.run(main())
"""
KILLS_ONE_WORKER = """
import os, pathlib, signal, beside_it
class Fatal:
    def order(self, region):
        mark = pathlib.Path({mark!r})
        if region.name == "r0004" and not mark.exists():
            mark.touch()
            os.kill(os.getppid(), signal.SIGKILL)  # the worker; a strategy has a process of its own
        return beside_it.in_order(region)
"""


@pytest.fixture
def distributed(monkeypatch):
    module = pytest.importorskip("distributed")
    monkeypatch.setattr(module.utils, "_get_ip", lambda *_, **__: "127.0.0.1")
    return module


@pytest.fixture
def address(distributed, tmp_path):
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as local:
        command = [sys.executable, "-c", WORKER, local.scheduler_address, tmp_path]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        yield local.scheduler_address
        for worker in workers:
            worker.kill()
            worker.wait()


def test_a_lost_worker_loses_no_result_and_the_results_are_cached_here(address, tmp_path, solves):
    folder, mark = write(tmp_path / "regions", *distinct(10)), tmp_path / "killed"
    (tmp_path / "beside_it.py").write_text("def in_order(region): return range(region.size)")
    (tmp_path / "fatal.py").write_text(KILLS_ONE_WORKER.format(mark=str(mark)))
    run = cli("gap", folder, "--cluster", address, f"--strategy={tmp_path}/fatal.py:Fatal", "--format=json")
    assert run.status == 0 and mark.exists()
    regions = run.json["regions"]
    assert [each["solutions"]["cycles"]["value"] for each in regions] == [13 + k for k in range(10)]
    assert all("Fatal" in each["strategies"] for each in regions)
    assert cli("gap", folder).status == 0
    assert not solves


def test_a_scheduler_that_does_not_answer_is_an_error(distributed, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run = cli("solve", write(tmp_path, two_loads()), f"--cluster=tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert run.status == 2
    assert "cannot reach a Dask scheduler" in run.err


def test_without_dask_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    run = cli("solve", write(tmp_path, two_loads()), "--cluster=tcp://127.0.0.1:1")
    assert run.status == 2
    assert 'pip install ".[cluster]"' in run.err
