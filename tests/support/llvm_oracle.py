"""Holds our DAG, latencies and pressure against the debug log of an LLVM built with assertions."""

import subprocess
from collections import Counter

from support.mir_text import descendants

from optsched.core.llvm_occupancy import llvm_peak
from optsched.core.validation import validate
from optsched.formats.mir import parse_mir
from optsched.formats.scheduler_log import read_log
from optsched.isa.names import gpu_flags
from optsched.llvm.orders import with_real_orders
from optsched.machine import load_machine
from optsched.program.log_regions import LogIndex
from optsched.program.mir import mir_regions

BINDING = ("data", "physical", "anti", "output", "barrier", "memory")
# This scheduler changes no latency, and adds no edge but those of hints.
LOG_FLAGS = ["-stop-after=machine-scheduler", "-misched=gcn-max-ilp", "-debug-only=machine-scheduler"]


def scheduler_log(compiler, source, target, folder):
    """The functions that LLVM logs while it schedules an IR or MIR file."""
    path = folder / "scheduler.log"
    with path.open("w") as log:
        command = [*compiler.command, *gpu_flags(target), *LOG_FLAGS, "-o=-", str(source)]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=log, check=True, timeout=600)
    return read_log(path)


def broken_edges(text, compiler):
    """Counts over the orders of each of the compiler's schedulers, and a line for each that breaks an edge of ours."""
    mir = parse_mir(text, "kernel.mir")
    found, *_ = with_real_orders(mir, mir_regions(mir, load_machine, all_regions=True), [compiler])
    counts, lines = Counter(regions=len(found)), []
    for region in (validate(each.region) for each in found):
        llvms = descendants(region.size, [edge for edge in region.llvm.edges if edge.after < region.size])
        for name, order in region.orders.items():
            place = {index: number for number, index in enumerate(order)}
            broken = [edge for edge in region.edges if place[edge.before] > place[edge.after]]
            # The edges that we add on purpose are not in our view of LLVM.
            mistaken = [edge for edge in broken if llvms[edge.before] >> edge.after & 1]
            counts["orders"] += 1
            counts["orders that break an edge"] += bool(broken)
            counts["of them only one that LLVM lacks"] += bool(broken and not mistaken)
            for before, after, *_ in mistaken[:1]:
                lines.append(f"{region.name}: {name}: {region.describe(before)} -> {region.describe(after)}")
    return counts, lines


def compare(found, functions):
    """Counts over all regions, and a line for each difference."""
    index, counts, differences = LogIndex(functions), Counter(), []
    counts["regions in the log"] = sum(len(function.regions) for function in functions)
    for each in found:
        region, logged = each.region, index.find(each)
        assert logged, f"LLVM has no region like {region.name}"
        size, ours = region.size, descendants(region.size, region.edges)
        # sched_group_barrier and iglp_opt add edges that are requests.
        asks = any(one.op in ("SCHED_GROUP_BARRIER", "IGLP_OPT") for one in region.instructions)
        theirs = [edge for edge in logged.edges if not asks or edge.kind in BINDING or edge.after == size]
        inside = [edge for edge in theirs if edge.after < size]
        unsafe = [edge for edge in inside if not ours[edge.before] >> edge.after & 1]
        mine, logs = Counter(region.llvm.edges), Counter(theirs)
        peak = tuple(llvm_peak(region, range(size)))
        counts.update(
            {
                "regions": 1,
                "LLVM's edges": len(theirs),
                "not implied": len(unsafe),
                "same kind and latency": (mine & logs).total(),
                "extra edges": (mine - logs).total(),
                "LLVM's pairs": sum(map(int.bit_count, descendants(size, inside))),
                "our pairs": sum(map(int.bit_count, ours)),
                "same peak": peak == logged.peak,
            }
        )
        for what, edges in (("not implied", unsafe), ("only LLVM's", logs - mine), ("only ours", mine - logs)):
            ops = [*(one.op for one in region.instructions), "exit"]
            differences += [f"{region.name}: {what}: {edge} {ops[edge.before]} -> {ops[edge.after]}" for edge in edges]
        if peak != logged.peak:
            differences.append(f"{region.name}: peak {peak}, LLVM's {logged.peak}")
    return counts, differences
