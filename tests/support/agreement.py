"""Holds each strategy's order against the last one, short of rematerialising, in the log of an LLVM."""

import re
import subprocess
from typing import NamedTuple

from optsched.core.errors import IllegalScheduleError
from optsched.formats.mir import parse_mir
from optsched.formats.scheduler_log import read_log
from optsched.inputs.compiled import regions_of
from optsched.inputs.options import LoadOptions
from optsched.program.log_regions import LogIndex, listed_mir, with_logged_dag
from optsched.strategy import load_strategy, run_strategy
from optsched.timing.order import time_order

FLAGS = {
    "min-reg": ["-amdgpu-sched-strategy=iterative-minreg"],
    "coexec": ["-amdgpu-sched-strategy=coexec"],
    "default": [],
}


class Verdict(NamedTuple):
    region: str
    strategy: str
    dag: str  # "LLVM's DAG" or "MIR alone"
    same: bool
    cycles: float | None  # how far ours are from LLVM's; None if its order breaks an edge of ours


def write_log(compiler, source, target, strategy, path):
    flags = [f"-mcpu={target}", "-stop-after=machine-scheduler", "-debug-only=machine-scheduler", *FLAGS[strategy]]
    with path.open("w") as log:
        command = [*compiler.command, *flags, "-o=-", str(source)]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=log, check=True, timeout=600)
    return path


def verdicts(compiler, source, target, folder):
    """For every region of an IR or MIR file. Coexec's log gives LLVM's DAG, as no mutation has touched that one."""
    text = re.sub(r' "amdgpu-sched-strategy"="[^"]*"', "", source.read_text())  # it would outrank the flags
    source = folder / f"input{source.suffix.replace('.llir', '.ll')}"
    source.write_text(text)
    logged = {name: read_log(write_log(compiler, source, target, name, folder / "log")) for name in FLAGS}
    if source.suffix == ".mir":  # LLVM gives a register's unconnected parts new names as it reads them
        mir = listed_mir(logged["coexec"], source)
    else:
        mir = parse_mir(compiler.run(source, ".ll", [f"-mcpu={target}", "-stop-before=machine-scheduler"]), source)
    logs = {name: LogIndex(functions) for name, functions in logged.items()}
    every = regions_of(mir, LoadOptions(target, all_regions=True))
    for found in sorted(every, key=lambda each: -each.instructions[0].line):
        regions = {
            "LLVM's DAG": with_logged_dag(found.region, logs["coexec"].find(found), mutated=False),
            "MIR alone": found.region,
        }
        for name, log in logs.items():
            logged = log.find(found)
            assert logged or found.region.size <= 2, f"LLVM's {name} has no region like {found.region.name}"
            theirs = tuple(range(found.region.size) if logged is None else logged.final_order)
            for dag, region in regions.items():
                ours = run_strategy(load_strategy(name), region)
                cycles = _difference(region, ours, theirs)
                if cycles is None and has_counted_wait(found.function):  # ours has been made safe, and theirs is not
                    ours = tuple(load_strategy(name).schedule(region).order)
                yield Verdict(region.name, name, dag, ours == theirs, cycles)


def has_counted_wait(function):
    texts = (each.text for block in function.blocks for each in block.instructions)
    return any(re.search(r"^S_WAIT(CNT|_\w+CNT)|^INLINEASM.*s_wait", text) for text in texts)


def _difference(region, ours, theirs):
    try:
        return 0.0 if ours == theirs else abs(time_order(region, ours).cycles / time_order(region, theirs).cycles - 1)
    except IllegalScheduleError:
        return None
