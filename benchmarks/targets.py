"""Holds a target that the corpus lacks against llc-22 and the LLVM in Triton.

    python benchmarks/targets.py [--probes N] [--assembly FOLDER] [TARGET...]

Each target gets an OpenCL kernel, and a Triton GEMM and attention unless it names a mode. Their regions are compared
with LLVM 24's own DAG and with the orders of every scheduler. `--assembly` keeps the code, for benchmarks/padding.py,
and the IR, for benchmarks/false_proofs.py.
"""

import argparse
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from optsched.formats.mir import parse_mir
from optsched.llvm.compiler import CompilerError, named_llc, triton_llvm
from optsched.llvm.ir import TO_MIR, target_flags
from optsched.machine import load_machine
from optsched.program.mir import mir_regions

sys.path += [str(Path(__file__).parents[1] / each) for each in ("tests", "regions")]
from building.front_ends import compile_source
from building.recipes import read_recipes
from support.llvm_oracle import broken_edges, compare, scheduler_log
from support.targets import occupancies, tiles_ir

DEFAULT = ("gfx908", "gfx1100", "gfx1201", "gfx1102+wave64+cumode", "gfx1201+wave64")
FROM_TRITON = ("gemm_f16_128x128x32.gfx90a", "attention_f16_128x32x64.gfx90a")
COLUMNS = (
    *("orders", "orders that break an edge", "LLVM's edges", "not implied", "same kind and latency"),
    *("probes", "same occupancy", "fewer for whole workgroups"),
)


def sources(target):
    yield "tiles", tiles_ir(target, 3)
    recipes = {each.name: each for listed in read_recipes().values() for each in listed}
    for name in FROM_TRITON if "+" not in target else ():
        yield recipes[name].function, compile_source(replace(recipes[name], target=target)).ir


def check(path, target):
    counts, text = Counter(), path.read_text()
    for compiler in (named_llc("llc-22"), triton_llvm()):
        try:
            mir = compiler.run(text, ".ll", [*target_flags(text, target), TO_MIR])
        except CompilerError:
            continue  # llc-22 is too old for Triton's IR
        path.with_suffix(f".{compiler.name}.s").write_text(compiler.run(text, ".ll", target_flags(text, target)))
        found, lines = broken_edges(mir, compiler)
        if compiler.in_triton:
            regions = mir_regions(parse_mir(mir, path), load_machine, all_regions=True)
            edges, differences = compare(regions, scheduler_log(compiler, path, target, path.parent))
            found, lines = found + edges, lines + [each for each in differences if "only LLVM's" in each]
        counts += found
        for line in lines[:8]:
            print(f"{path.name}: {compiler.name}: {line}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="*", default=DEFAULT)
    parser.add_argument("--probes", type=int, default=100, help="kernels of random registers, LDS and size")
    parser.add_argument("--assembly", type=Path)
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.assembly or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for target in arguments.targets:
            counts = Counter()
            for name, ir in sources(target):
                (path := folder / f"{name}.{target}.ll").write_text(ir)
                counts += check(path, target)
            for ours, theirs, _ in occupancies(named_llc("llc-22"), target, arguments.probes):
                counts["probes"] += 1
                counts["same occupancy"] += ours.waves == theirs
                counts["fewer for whole workgroups"] += ours.waves < theirs and ours.limit == "the workgroup's size"
            rows.append((target, *map(counts.__getitem__, COLUMNS)))
    print(tabulate(rows, ("Target", *COLUMNS), "github"))


if __name__ == "__main__":
    main()
