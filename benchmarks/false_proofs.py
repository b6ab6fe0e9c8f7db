"""Holds optsched's bounds and its proofs that nothing fits against the code that a real LLVM makes.

PYTHONPATH=tests python benchmarks/false_proofs.py [--random N] [--llc LLC] [--as-given] [MIR, IR or corpus:FILTERS ...]
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import chain, product
from pathlib import Path

from support.compiled_oracle import check
from support.crowded_mir import TARGETS, crowded_mir
from tabulate import tabulate

from optsched.core.errors import OptschedError
from optsched.corpus.selection import kernels_named, names_corpus, path_of
from optsched.formats.files import read_text
from optsched.inputs.folders import IR_SUFFIXES
from optsched.llvm.compiler import Compiler, find_compilers
from optsched.llvm.ir import compile_ir

KERNELS_IN_A_FILE = 10  # a compiler that fails on one takes the others of that run with it


def random_files(seeds: range, compilers: list[Compiler]) -> Iterator[tuple[str, str, list[Compiler]]]:
    for compiler, target, start in product(compilers, TARGETS, range(0, len(seeds), KERNELS_IN_A_FILE)):
        yield f"{target} under {compiler}", crowded_mir(seeds[start : start + KERNELS_IN_A_FILE], target), [compiler]


def real_files(paths: list[Path], compilers: list[Compiler]) -> Iterator[tuple[str, str, list[Compiler]]]:
    for path in paths:
        for file in map(path_of, kernels_named(path)) if names_corpus(path) else [path]:
            if not names_corpus(file) and file.suffix not in IR_SUFFIXES:
                yield str(file), read_text(file), compilers
                continue
            try:
                compiled = compile_ir(file, compilers)
            except OptschedError as error:
                print(error, file=sys.stderr)
            else:
                yield str(file), compiled.mir, [compiled.compiler]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", type=Path)
    parser.add_argument("--random", type=int, default=0, help="random kernels for each target and compiler")
    parser.add_argument("--seed", type=int, default=0, help="that of the first random kernel")
    parser.add_argument("--llc")
    parser.add_argument("--time-limit", type=float, default=0.3)
    parser.add_argument("--as-given", action="store_true", help="allow for no freedom, as release 0.1.0 did")
    arguments = parser.parse_args()
    compilers = find_compilers(arguments.llc)
    totals: Counter[str] = Counter({"false claims": 0})
    seeds = range(arguments.seed, arguments.seed + arguments.random)
    for name, text, readers in chain(random_files(seeds, compilers), real_files(arguments.inputs, compilers)):
        try:
            counts, faults = check(readers, text, name, arguments.time_limit, (1, 2), arguments.as_given)
        except OptschedError as error:
            counts, faults = Counter({"files not read": 1}), []
            print(error, file=sys.stderr)
        totals.update(counts + Counter({"false claims": len(faults)}))
        for fault in faults:
            print(fault, flush=True)
    print(tabulate(sorted(totals.items())))
    sys.exit(bool(totals["false claims"]))


if __name__ == "__main__":
    main()
