"""What `apply` gains from IR to final assembly, on the corpus's kernels that spill or are near another wave.

    python benchmarks/apply_sweep.py              all that spill, or need at most a tenth fewer registers for a wave
    python benchmarks/apply_sweep.py --every 3    a third of them
    python benchmarks/apply_sweep.py --scaling    the time for a loop of 20, 200 and 1,000 regions

The searches count work in place of time, so a run repeats. Each written file is scored again here, against a fresh
compilation of the shipped code. The exit status is 1 if one is worse, or has lost its argument preloading.
"""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import optsched
from optsched.apply.assembly.run import rewrite_assembly
from optsched.apply.files import Request, apply_file
from optsched.core.final import NOISE
from optsched.corpus import Kernel, kernels
from optsched.formats.launch_file import launch_in_ir
from optsched.inputs.options import LoadOptions
from optsched.llvm.compiler import named_llc
from optsched.machine import load_machine
from optsched.machine.occupancy import occupancy_steps
from optsched.solver.options import SolveOptions

NEAR = 1.1  # times the registers that another wave allows
PRELOADING = re.compile(r"kernarg_preload_length (\d+)")


def cpu_seconds() -> float:
    """The compilers' too."""
    return sum(os.times()[:4])


def has_room_to_win(kernel: Kernel) -> bool:
    limits = occupancy_steps(load_machine(kernel.target).tables, kernel.launch)
    return bool(kernel.spill_bytes) or any(limit < kernel.registers <= NEAR * limit for limit in limits)


def sweep(chosen: list[Kernel], solving: SolveOptions, folder: Path) -> int:
    print("| Kernel | Waves | Scratch bytes | Assembly pass alone | From IR | Made from | CPU seconds |")
    print("|---|--:|--:|--:|--:|---|--:|")
    speeds, faults, output = [], 0, folder / "out.s"
    request = Request(LoadOptions(), solving)
    for kernel in chosen:
        began = cpu_seconds()
        applied = apply_file(Path(f"corpus:{kernel.name}"), output, request)
        seconds = cpu_seconds() - began
        shipped, entry = named_llc(kernel.compilers[0]).run(kernel.ir(), ".ll", kernel.flags), launch_in_ir(kernel.ir())
        passed, _ = rewrite_assembly(shipped, request.loading, request.search, entry=entry)
        written = output.read_text()
        old, alone, new = (optsched.score_assembly(each, entry=entry)[0] for each in (shipped, passed, written))
        speeds.append([each.final.throughput / old.final.throughput for each in (alone, new)])
        is_worse = new.spills > old.spills or new.occupancy < old.occupancy or speeds[-1][1] < 1 - NOISE
        faults += (fault := is_worse or PRELOADING.findall(written) != PRELOADING.findall(shipped))
        cells = (
            kernel.name + " FAULT" * fault,
            *(
                " → ".join(map(str, dict.fromkeys(x)))
                for x in ((old.occupancy, new.occupancy), (old.spills, new.spills))
            ),
            *(f"{100 * (each - 1):+.1f} %" for each in speeds[-1]),
            applied.made_from,
            f"{seconds:.0f}",
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    means = (f"{100 * (geometric_mean(each) - 1):+.1f} %" for each in zip(*speeds, strict=True))
    print(f"| Geometric mean of {len(speeds)} | | | {' | '.join(means)} | | |")
    return 1 if faults else 0


def unrolled(regions: int) -> Iterator[str]:
    """A loop of regions that each have two loads to order."""
    yield "# RUN: llc -mtriple=amdgcn -mcpu=gfx942 %s\n---\nname: k\ntracksRegLiveness: true\nbody: |\n  bb.0:"
    yield from (f"    %{each}:vgpr_32 = V_MOV_B32_e32 0, implicit $exec" for each in (0, 1))
    yield "    %2:sreg_32 = S_MOV_B32 0\n\n  bb.1:"
    for value in range(10, 10 + 2 * regions):
        yield f"    %{value}:vgpr_32 = DS_READ_B32_gfx9 %0, {4 * value}, 0, implicit $exec :: (load (s32), addrspace 3)"
        yield f"    %1:vgpr_32 = nofpexcept V_ADD_F32_e32 %{value}, %1, implicit $mode, implicit $exec"
        yield from ["    SCHED_BARRIER 0"] * (value % 2)
    yield "    %2:sreg_32 = S_ADD_I32 %2, 1, implicit-def dead $scc\n    S_CMP_LT_U32 %2, 64, implicit-def $scc"
    yield "    S_CBRANCH_SCC1 %bb.1, implicit $scc\n\n  bb.2:\n    S_ENDPGM 0, implicit %1\n...\n"


def scaling(solving: SolveOptions, folder: Path) -> int:
    for number, regions in enumerate((2, 20, 200, 1000)):
        (source := folder / "loop.mir").write_text("\n".join(unrolled(regions)))
        began = cpu_seconds()
        apply_file(source, folder / "out.mir", Request(LoadOptions(), solving))
        if number:  # the first run loads the solver
            print(f"{regions} regions: {cpu_seconds() - began:.1f} s of CPU time", flush=True)
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--time-limit", type=float, default=1)
    parser.add_argument("--scaling", action="store_true")
    arguments = parser.parse_args()
    solving = SolveOptions(arguments.time_limit, workers=1, deterministic=True)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.scaling:
            return scaling(solving, Path(folder))
        return sweep(list(filter(has_room_to_win, kernels()))[:: arguments.every], solving, Path(folder))


if __name__ == "__main__":
    sys.exit(main())
