"""How closely the DAG that optsched builds from MIR follows LLVM's own.

    PYTHONPATH=tests python benchmarks/mir_agreement.py LOGS MIR...

LOGS holds `<kernel>.coexec.log.gz` from `-debug-only=machine-scheduler`; that strategy leaves the DAG as it was
built. Each MIR file, named `<kernel>.*`, is what the same compiler gave just before scheduling.
"""

import argparse
from collections import Counter
from pathlib import Path

from support.llvm_oracle import compare
from tabulate import tabulate

from optsched.formats.files import read_text
from optsched.formats.mir import parse_mir
from optsched.formats.scheduler_log import read_log
from optsched.machine import load_machine
from optsched.program.mir import mir_regions

SUFFIX = ".coexec.log.gz"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", type=Path)
    parser.add_argument("mir", type=Path, nargs="+")
    arguments = parser.parse_args()
    total: Counter[str] = Counter()
    for log in sorted(arguments.logs.glob(f"*{SUFFIX}")):
        for path in (each for each in arguments.mir if each.name.startswith(f"{log.name.removesuffix(SUFFIX)}.")):
            found = mir_regions(parse_mir(read_text(path), path), load_machine, all_regions=True)
            counts, differences = compare(found, read_log(log))
            total.update(counts, files=1)
            for line in differences:
                print(f"{path.name}: {line}")
    print(tabulate(total.items()))


if __name__ == "__main__":
    main()
