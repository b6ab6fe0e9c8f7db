"""Assembly for the long forms of the differential tests: the files that are named, or a sample of the corpus."""

import argparse
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from optsched.corpus import kernels
from optsched.formats.files import read_text
from optsched.llvm.compiler import named_llc


def shipped_parser(description, *, every, first):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("assembly", type=Path, nargs="*")
    parser.add_argument("--every", type=int, default=every)
    parser.add_argument("--first", type=int, default=first)
    return parser


def shipped_assembly(arguments, targets=None):
    """Names and texts. A kernel of the corpus is as its own compiler ships it."""
    if arguments.assembly:
        return ((path.stem, read_text(path)) for path in arguments.assembly)
    chosen = (each for each in kernels()[arguments.first :: arguments.every] if not targets or each.target in targets)
    return ((each.name, named_llc(each.compilers[0]).run(each.ir(), ".ll", each.flags)) for each in chosen)


def print_counts(counts_by_row, title, columns):
    """Also prints their sum, and returns it."""
    total = sum(counts_by_row.values(), Counter())
    rows = [(name, *(counts[each] for each in columns)) for name, counts in [*counts_by_row.items(), ("all", total)]]
    print(tabulate(rows, (title, *columns), "github"))
    return total
