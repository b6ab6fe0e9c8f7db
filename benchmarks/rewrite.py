"""What `apply` gains on the assembly that is shipped, with each result checked again from its text alone.

    python benchmarks/rewrite.py                          the matrix kernels of the corpus's test split
    python benchmarks/rewrite.py --split train --every 4  a quarter of those that the search was tuned on
    python benchmarks/rewrite.py FILE.s...                other assembly
    python benchmarks/rewrite.py --scaling [FILE.s]       the time for 1 to 16 copies of a kernel

The search counts work in place of time, so a run repeats. A kernel's gain is that of its hottest loop.
"""

import argparse
import json
import re
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

import second_simulator
from kernel_files import write_cache_entry

import optsched
from optsched.apply.check import check_rewrite
from optsched.corpus import kernels
from optsched.final import read_loops
from optsched.final.compiled_loop import CompiledLoop
from optsched.formats.launch_file import launch_beside, launch_in_ir
from optsched.llvm.assembler import find_assembler
from optsched.llvm.compiler import named_llc
from optsched.running.cache import default_cache

COPIED = "hip_gemm_128x128x64.gfx950"  # by --scaling, unless it is given a file
FIGURES = ("latency", "bandwidth", "queues", "conflicts")
# Each alone, and then every way to move all four at once.
SCALINGS = [{name: by} for name in FIGURES for by in (0.5, 2)]
SCALINGS += [dict(zip(FIGURES, each, strict=True)) for each in product((0.5, 2), repeat=len(FIGURES))]


def inputs(arguments: argparse.Namespace) -> Iterator[tuple[str, str, optsched.Launch]]:
    for path in arguments.files:
        yield path.name, path.read_text(), launch_beside(path)
    chosen = [] if arguments.files else kernels(f"feature=matrix,target!=gfx1250,split={arguments.split}")
    for kernel in chosen[arguments.first :: arguments.every]:
        compiler, ir = named_llc(kernel.compilers[0]).set_up(cache=default_cache()), kernel.ir()
        yield kernel.name, compiler.run(ir, ".ll", kernel.flags), launch_in_ir(ir)


def loops_of(text: str, launch: optsched.Launch) -> list[CompiledLoop]:
    given = optsched.Launch(launch.workgroup_waves, launch.lds_bytes or None)
    return [CompiledLoop.of(each) for each in read_loops(Path("kernel.s"), text, launch=given)]


def measured(name: str, text: str, launch: optsched.Launch, time_limit: float) -> dict[str, object]:
    began = time.process_time()
    faster, applied = optsched.apply_assembly(text, launch, time_limit, deterministic=True)
    seconds = time.process_time() - began
    row = {"kernel": name, "seconds": seconds, "speed": 1.0, "slowest": 1.0, "one": 1.0, "all": 1.0, "sound": True}
    row |= {"size": applied.loops[0].instructions, "waves": applied.loops[0].before and applied.loops[0].before.waves}
    row["second"] = 1.0
    row["note"] = "; ".join(dict.fromkeys(each.reason for each in applied.loops if each.reason))
    if faster == text:
        return row
    before = loops_of(text, launch)
    after = {each.code.blocks[0].name: each for each in loops_of(faster, launch)}
    pairs = [(each, after.get(each.code.blocks[0].name) or next(iter(after.values()))) for each in before]
    speeds = [new.final().throughput / old.final().throughput for old, new in pairs]
    moved = [
        min(old.cycles(old.figures.scaled(**by)) / new.cycles(new.figures.scaled(**by)) for old, new in pairs)
        for by in SCALINGS
    ]
    target = before[0].machine.target
    assembler = find_assembler(None, target, text.split("\n"))
    sound = not check_rewrite(text, faster, target) and bool(assembler) and not assembler.refusals(faster.split("\n"))
    if before[0].is_loop:
        row["second"] = second_simulator.cycles(pairs[0][0]) / second_simulator.cycles(pairs[0][1])
    alone = 2 * len(FIGURES)
    return row | {
        "speed": speeds[0],
        "slowest": min(speeds),
        "one": min(moved[:alone]),
        "all": min(moved),
        "sound": sound,
    }


def summarise(rows: list[dict]) -> None:
    groups = {"all": rows, "one wave": [], "several waves": [], "400 instructions or more": []}
    for row in rows:
        groups["one wave" if row["waves"] == 1 else "several waves"].append(row)
        groups["400 instructions or more"] += [row] * (row["size"] >= 400)
    for name, some in groups.items():
        if some:
            speed, changed = geometric_mean(each["speed"] for each in some), sum(each["speed"] != 1 for each in some)
            second = geometric_mean(each["second"] for each in some)
            print(
                f"{name}: {len(some)} kernels, {changed} changed, {speed - 1:+.1%}; second simulator {second - 1:+.1%}"
            )
    print(f"median: {median(each['speed'] for each in rows) - 1:+.1%}")
    losses = sorted(each["second"] - 1 for each in rows if each["second"] < 0.98)
    print("over 2 % slower on the second simulator:", ", ".join(f"{each:+.1%}" for each in losses) or "none")
    for key, what in ("slowest", "slowest loop"), ("one", "with one figure moved"), ("all", "with all four moved"):
        print(f"{what}: {min(each[key] for each in rows) - 1:+.1%}")
    print(f"fail the checker or do not assemble: {sum(not each['sound'] for each in rows)}")
    seconds = [each["seconds"] for each in rows]
    print(f"CPU seconds: median {median(seconds):.1f}, most {max(seconds):.1f}")


def scaling(path: Path, time_limit: float) -> None:
    """The copies share one file, as a library's kernels do."""
    text, launch = path.read_text(), launch_beside(path)
    name = optsched.score_assembly(text)[0].name
    code = text[: text.index(".end_amdhsa_kernel")] + ".end_amdhsa_kernel\n"
    code = re.sub(r"^\s*\.(loc|file|cfi_\w+|amdhsa_code_object_version)\b.*\n", "", code, flags=re.MULTILINE)
    for count in 1, 2, 4, 8, 16:
        copies = "".join(code.replace(name, f"{name}{each}").replace(".L", f".L{each}_") for each in range(count))
        began = time.process_time()
        applied = optsched.apply_assembly(copies, launch, time_limit * count, deterministic=True).applied
        changed = sum(each.after is not None for each in applied.loops)
        print(f"{len(applied.loops):3} loops, {changed:3} rewritten: {time.process_time() - began:.1f} CPU seconds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--scaling", action="store_true")
    parser.add_argument("--keep", type=Path, help="add the rows to this file, and sum up all that it holds")
    arguments = parser.parse_args()
    optsched.apply_assembly("v_mov_b32 v0, v1", seconds=0, target="gfx942")  # compiles the search
    if arguments.scaling:
        with TemporaryDirectory() as folder:
            write_cache_entry(COPIED, entry := Path(folder, "entry"))
            scaling(arguments.files[0] if arguments.files else entry / "kernel.amdgcn", arguments.time_limit)
        return
    keep = arguments.keep
    rows = list(map(json.loads, keep.read_text().splitlines())) if keep and keep.exists() else []
    for name, text, launch in inputs(arguments):
        rows.append(row := measured(name, text, launch, arguments.time_limit))
        gains = " ".join(f"{row[key] - 1:+7.1%}" for key in ("speed", "second", "one", "all"))
        print(f"{name:62} {row['size']:5} x{row['waves']} {gains} {row['seconds']:5.1f} s  {row['note']}", flush=True)
        if keep:
            keep.write_text("".join(json.dumps(each) + "\n" for each in rows))
    summarise(rows)


if __name__ == "__main__":
    main()
