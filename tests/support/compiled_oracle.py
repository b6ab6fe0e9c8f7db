"""Holds our bounds and our proofs that nothing fits against the code that a real LLVM makes."""

import re
from collections import Counter
from math import inf
from pathlib import Path

from optsched.core.pressure import peak_pressure, within_limits
from optsched.core.rematerialisation import restored
from optsched.final.builds import figures_of
from optsched.formats.mir import parse_mir
from optsched.inputs.builds import BuildReader
from optsched.inputs.compiled import load_mir
from optsched.inputs.limits import keeping, under_limit
from optsched.inputs.options import LoadOptions
from optsched.llvm.columns import DEFAULT
from optsched.llvm.compiler import CompilerError
from optsched.llvm.finishing import finish_mir
from optsched.llvm.mir_runs import readable
from optsched.llvm.orders import with_real_orders
from optsched.machine import load_machine
from optsched.solver.allowance import solve_allowing
from optsched.solver.driver import solve
from optsched.solver.options import SolveOptions


def check(compilers, text, name, seconds, more_waves=(1,), as_given=False):
    """Counts of what was checked, and a line for each false claim.

    The file is compiled under each of LLVM's strategies, and then held to so many `more_waves` than it had.
    `as_given` makes no allowance for the compiler's freedom, to show what the check can find.
    """
    mir, found = load_mir(Path(name), text, LoadOptions())
    machine = load_machine(found[0].region.target)
    found, _, columns, _ = with_real_orders(mir, found, compilers)
    runs = {column.name: _attempt(mir, found, column, machine) for column in columns}
    stock = {each.waves for each in runs.get(DEFAULT.name, ())}
    for waves in sorted({now + more for now in stock for more in more_waves}):
        if waves <= machine.registers.max_waves:
            runs[waves] = _attempt(parse_mir(held_to(text, waves), name), found, columns[0], machine)
    counts, faults, kernels = Counter(), [], set()
    for index, located in enumerate(found):
        # Spilled SGPRs take no scratch memory, and only add to the code.
        fitted = {run: results[index] for run, results in runs.items() if results and not results[index].spill_bytes}
        if fitted:
            kernels.add(located.function.name)
            claims = _false_claims(
                located.region, fitted, machine.registers, SolveOptions(seconds, 1), as_given, counts
            )
            faults += [f"{name}: {located.region.name}: {each}" for each in claims]
    return counts + Counter(kernels=len(kernels)), faults


def _attempt(mir, found, column, machine):
    try:
        made = finish_mir(readable(mir.lines), machine.target, column, column.compiler)
    except CompilerError:  # such as too few registers for one instruction
        return []
    builds = BuildReader(mir, found, LoadOptions()).read(made.assembly, "llc").builds
    return [figures_of(each, found[0].region.replace(machine=machine.name)) for each in builds]


def _false_claims(region, fitted, registers, options, as_given, counts):
    solver, whole = solve if as_given else solve_allowing, restored(region)
    fewest = min(each.registers for each in fitted.values())
    counts.update({"register bounds": 1, "compilations without a spill": len(fitted)})
    if (bound := solver(whole, "registers", options).lower_bound) > fewest:
        yield f"at least {bound} registers, but LLVM allocates {fewest}"
    for count, cycles in _best_trades(fitted.values(), is_loop=region.loop is not None):
        limited = whole.replace(limits={"vector": count}) if as_given else under_limit(region, count, registers)
        solution = solver(limited, "cycles", options)
        counts.update({"verdicts on fitting": 1, "cycle bounds": cycles < inf})
        if solution.status == "infeasible":
            yield f"cannot fit {count} registers, but LLVM does"
        elif solution.lower_bound > cycles:
            yield f"at least {solution.lower_bound} cycles in {count} registers, but LLVM's loop takes {cycles:g}"
    limit = region.limits["vector"]
    kept = {run: region.orders[run] for run in fitted.keys() & region.orders if fitted[run].registers <= limit}
    shown = whole if as_given else keeping(region, list(kept.values()), registers)
    counts["rows that keep the limit"] += len(kept)
    for run, order in sorted(kept.items()):
        if not within_limits(peak_pressure(shown, order), shown.limits):
            yield f"{run} is shown over the limit of {limit}, but takes {fitted[run].registers} registers"


def _best_trades(compiled, is_loop):
    """The registers and cycles of each compilation that no other matches in both."""
    best = []
    for count, cycles in sorted((each.registers, (is_loop and each.cycles) or inf) for each in compiled):
        if not best or cycles < best[-1][1]:
            best.append((count, cycles))
    return best


def held_to(text, waves):
    """The MIR with the allocator given only the registers of so many waves."""
    text = re.sub(r' "amdgpu-waves-per-eu"="[^"]*"', "", text)
    return re.sub(r'"amdgpu-flat-work-group-size"="[^"]*"', rf'\g<0> "amdgpu-waves-per-eu"="{waves}"', text)
