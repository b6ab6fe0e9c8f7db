"""Holds the padding writer against LLVM's passes for waits and hazards, on random orders of real and random loops.

    python benchmarks/padding.py [--every N] [--first K] [--orders N] [--random N] [--target T] [ASSEMBLY...]

Without files it takes every Nth kernel of the corpus, from the Kth, as its compiler ships it. Each loop is given to
llc-22 and to the LLVM in Triton. A fault is a place where one of them wants more than we wrote. It needs llvm-22-dev.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from tabulate import tabulate

from optsched.corpus import kernels
from optsched.final.loops import machine_for
from optsched.formats.assembly import parse_assembly
from optsched.formats.files import read_text
from optsched.llvm.compiler import CompilerError, named_llc, triton_llvm
from optsched.machine import TARGETS, load_machine
from optsched.program.assembly.hot import hot_parts
from optsched.program.assembly.padding import Padder

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.llvm_isa import assembled
from support.padding_oracle import Oracle, loop_lines, random_orders
from support.random_assembly import random_loops

MAX_INSTRUCTIONS = 2500  # in a loop
COLUMNS = (
    "loops",
    "loops left out",
    "orders",
    "orders that LLVM changed",
    "faults",
    "our waits",
    "LLVM's waits",
    "our nops",
    "LLVM's nops",
)


def oracles(machine, modes, **options):
    """llc-22 has older figures for gfx1250 than the LLVM that its users have."""
    compilers = [triton_llvm()] if machine.target == "gfx1250" else [named_llc("llc-22"), triton_llvm()]
    return [Oracle(each, machine, modes, **options) for each in compilers]


def real_loops(name, text):
    listing = parse_assembly(text, name)
    machine = machine_for(listing, None, None)
    for function in listing.functions:
        for body in (part.body for part in hot_parts(function, machine, name)[:1]):
            if body.loop and len(body.steps) <= MAX_INSTRUCTIONS:
                yield from ((oracle, loop_lines(body)) for oracle in oracles(machine, body.modes))


def check(name, oracle, lines, orders):
    """A loop is left out if LLVM will not take it as MIR, or changes more than its padding."""
    try:
        known = assembled(lines, oracle.machine.target).keys() >= set(lines)
        [written] = oracle.padded_by_llvm([lines]) if known else [None]
        if not written:
            return Counter({"loops left out": 1})
        body = oracle.body(written)
        chosen = list(random_orders(body, oracle.machine, orders, name))
        counts, faults = oracle.check(body, chosen)
    except CompilerError as error:
        print(f"{name}: {oracle.compiler}: {error}"[:200])
        return Counter({"loops left out": 1})
    for fault in faults[:2]:
        print(f"{name}: {oracle.compiler}: {fault}")
    padder = Padder(body, oracle.machine)
    list(map(padder.pad, chosen))  # as in a search, it has met most pairs of instructions before
    began = time.process_time()
    counts["instructions"] = sum(len(order) for order in chosen if padder.pad(order))
    return counts + Counter(loops=1, faults=len(faults), seconds=time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("assembly", type=Path, nargs="*")
    for option, default in ("--every", 3), ("--first", 1), ("--orders", 10), ("--random", 0):
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("--target", action="append")
    arguments = parser.parse_args()
    targets = arguments.target or TARGETS
    texts = ((str(path), read_text(path)) for path in arguments.assembly)
    if not arguments.assembly and not arguments.random:
        chosen = [each for each in kernels()[arguments.first :: arguments.every] if each.target in targets]
        texts = ((each.name, named_llc(each.compilers[0]).run(each.ir(), ".ll", each.flags)) for each in chosen)
    total = defaultdict(Counter)
    for name, text in texts:
        for oracle, lines in real_loops(name, text):
            total[oracle.machine.target, oracle.compiler.name] += check(name, oracle, lines, arguments.orders)
    seeds = range(arguments.first, arguments.first + arguments.random)
    for target in targets if seeds else ():
        for seed, lines in zip(seeds, random_loops(target, seeds, 24), strict=True):
            for oracle in oracles(load_machine(target), frozenset({"xnack"}), copies_alias=True):
                total[target, oracle.compiler.name] += check(f"seed {seed}", oracle, lines, arguments.orders)
    rows = [(*key, *(counts[each] for each in COLUMNS)) for key, counts in sorted(total.items())]
    print(tabulate(rows, ("Target", "Against", *COLUMNS), "github"))
    every = sum(total.values(), Counter())
    print(f"Padding takes {every['seconds'] / max(every['instructions'], 1) * 500_000:.1f} ms for 500 instructions.")


if __name__ == "__main__":
    main()
