"""Checks that the instructions which a bound charges for are still in the loop that LLVM finally makes.

python benchmarks/kept_instructions.py [IR or corpus:FILTERS ...]

Each kernel is compiled to the end, and the instructions of each single-block loop are counted by family on both sides.
No solver runs, so this covers many more kernels in its time than false_proofs.py does.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from optsched.core.code import Code
from optsched.core.region import Region
from optsched.corpus.selection import kernels_named, names_corpus, path_of
from optsched.inputs.builds import BuildReader
from optsched.inputs.compiled import load_mir
from optsched.inputs.options import LoadOptions
from optsched.isa.opcodes import mnemonic_of
from optsched.llvm.columns import DEFAULT
from optsched.llvm.compiler import find_compilers
from optsched.llvm.finishing import finish_mir
from optsched.llvm.ir import compile_ir
from optsched.llvm.mir_runs import readable

STILL_ISSUED = (None, "packed-split", "dual-issue")
_MOVE = re.compile(r"copy|(a?v|s)_movk?_|v_accvgpr|v_pk_mov")
_NOT_SCHEDULED = re.compile(r"s_wait|[sv]_nop|s_delay|s_clause|s_set_vgpr|s_c?branch")
_INLINE_TEXT = re.compile(r'INLINEASM &"?\W*(\w*)')


def families(names: Iterator[str]) -> Counter[str]:
    def family(mnemonic: str) -> str:
        return "move" if _MOVE.match(mnemonic) else {"s_": "scalar", "v_": "vector"}.get(mnemonic[:2], "other")

    return Counter(family(mnemonic_of(name)) for name in names if not _NOT_SCHEDULED.match(name.lower()))


def charged(region: Region) -> Iterator[str]:
    """Inline assembly counts as its first instruction."""
    for instruction, timing in zip(region.instructions, region.timings, strict=True):
        if timing.issue and instruction.freedom in STILL_ISSUED:
            inline = _INLINE_TEXT.match(instruction.text)
            yield (inline and inline[1]) or instruction.op


def issued(code: Code) -> Iterator[str]:
    return (half.split()[0] for block in code.blocks for line in block.lines for half in line.text.split("::"))


def loops(file: Path) -> Iterator[tuple[Region, Code]]:
    compiled = compile_ir(file, find_compilers(None))
    mir, found = load_mir(Path(f"{file.name}.mir"), compiled.mir, LoadOptions())
    made = finish_mir(readable(mir.lines), found[0].region.target, DEFAULT, compiled.compiler)
    builds = BuildReader(mir, found, LoadOptions()).read(made.assembly, "llc").builds
    for located, build in zip(found, builds, strict=True):
        if located.region.loop and build and build.code:
            yield located.region, build.code


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", type=Path, default=[Path("corpus:split=test")])
    totals: Counter[str] = Counter()
    for path in parser.parse_args().inputs:
        for file in map(path_of, kernels_named(path)) if names_corpus(path) else [path]:
            for region, code in loops(file):
                copies = [each.freedom in STILL_ISSUED for each in region.instructions if each.op == "COPY"]
                missing = families(charged(region)) - families(issued(code))
                totals.update({"loops": 1, "copies": len(copies), "copies charged": sum(copies)})
                totals["loops that lack an instruction"] += bool(missing)
                if missing:
                    print(f"{file}: {region.name}: the final loop lacks {dict(missing)}", flush=True)
    print(tabulate(totals.items()))
    sys.exit(bool(totals["loops that lack an instruction"]))


if __name__ == "__main__":
    main()
