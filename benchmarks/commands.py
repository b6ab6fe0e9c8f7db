"""Times each command and API call on a small input, a usual one and ten times that, for docs/commands.md.

Usage: python benchmarks/commands.py DUMP [NAME...]

DUMP is MIR of about 400 KB with one function. The names choose rows; by default it times them all.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tabulate import tabulate

import optsched
from optsched.corpus import FOLDER

LONG_SECONDS = 2.5
LIMIT = ["--time-limit", "1"]
COMMANDS = {
    "import": ["import", "{input}", "-o", "{out}"],
    "solve": ["solve", "{input}", *LIMIT],
    "gap": ["gap", "{input}", "--no-cache", *LIMIT],
    "gap, cached": ["gap", "{input}", *LIMIT],
    "gap --html, cached": ["gap", "{input}", "--html", "{out}/page.html", *LIMIT],
    "frontier": ["frontier", "{input}", *LIMIT],
    "explain": ["explain", "{input}", "--no-cache", *LIMIT],
    "reduce": ["reduce", "{input}", "--no-cache", "-o", "{out}/small.json", *LIMIT],
    "apply": ["apply", "{mir}", "-o", "{out}/best.mir", *LIMIT],
    "compare": ["compare", "{saved}", "{saved}"],
}
CALLS: dict[str, Callable[[Path, list[optsched.Region]], object]] = {
    "load()": lambda path, _: optsched.load(path),
    "score()": lambda _, regions: [optsched.score(each, range(each.size)) for each in regions],
    "solve()": lambda _, regions: [optsched.solve(each, time_limit=1) for each in regions],
    "gap()": lambda _, regions: optsched.gap(regions, time_limit=1),
    "sweep(), 2 values": lambda _, regions: optsched.sweep(regions, "lds.latency", [16, 32], time_limit=1),
}


def tenfold(text: str) -> str:
    """The dump with ten copies of its function, under different names."""
    start = re.search(r"^---\nname: +(\S+)$", text, re.MULTILINE)
    assert start, "not a dump"
    module, name = text[: start.start()], start[1]
    body = text[start.start() : text.index("\n...\n", start.start()) + 5]
    definition = re.search(rf"^ *define [^\n]*@{name}\(.*?^ *}}\n", module, re.MULTILINE | re.DOTALL)
    assert definition, "the dump lacks its IR"
    # A subprogram of debug information belongs to one function.
    copies = "".join(definition[0].replace(f"@{name}(", f"@{name}{k}(", 1) for k in range(10))
    module = re.sub(r"(?<=\S),? !dbg !\d+", "", module.replace(definition[0], copies))
    return module + "".join(
        re.sub(r",? debug-location !\d+", "", body).replace(name, f"{name}{k}", 1) for k in range(10)
    )


def run(arguments: list[str], output: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak megabytes, of the whole process."""
    began = time.perf_counter()
    with output.open("w") as file:
        process = subprocess.Popen(
            [sys.executable, "-m", "optsched", *arguments], stdout=file, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    seconds = float("nan") if status else time.perf_counter() - began
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def typical(measure: Callable[[], tuple[float, ...]]) -> tuple[float, ...]:
    """The median of three runs, or one run if it is long. The first figure of a run is its seconds."""
    first = measure()
    return first if first[0] > LONG_SECONDS else sorted([first, measure(), measure()])[1]


def time_command(arguments: list[str], output: Path) -> str:
    return "{:.2f} / {:.2f} s, {:.0f} MB".format(*typical(lambda: run(arguments, output)))


def time_call(call: Callable[[Path, list[optsched.Region]], object], path: Path) -> str:
    regions = optsched.load(path)

    def measure() -> tuple[float, float]:
        began, used = time.perf_counter(), time.process_time()
        call(path, regions)
        return time.perf_counter() - began, time.process_time() - used

    return "{:.3f} / {:.3f} s".format(*typical(measure))


def main(dump: Path, chosen: list[str], folder: Path) -> None:
    os.environ["OPTSCHED_CACHE"] = str(folder / "cache")
    small, large, output = folder / "small.json", folder / "large.mir", folder / "output"
    # A child's peak memory is at least its parent's, so every command is run before any solve in this process.
    alone = [[name, time_command(name.split(), output)] for name in ("--help", "machine gfx950")]
    optsched.save(min(optsched.load(FOLDER / "examples/gemm.mir"), key=lambda each: abs(each.size - 50)), small)
    large.write_text(tenfold(dump.read_text()))
    rows = {name: [name] for name in (*COMMANDS, *CALLS) if not chosen or name in chosen}
    for path, mir in (small, FOLDER / "examples/gemm.mir"), (dump, dump), (large, large):
        run(["gap", str(path), "--format=json", *LIMIT], folder / "saved.json")
        names = {"input": path, "mir": mir, "out": folder / "out", "saved": folder / "saved.json"}
        for name in rows.keys() & COMMANDS.keys():
            rows[name].append(time_command([each.format(**names) for each in COMMANDS[name]], output))
    for name in rows.keys() & CALLS.keys():
        rows[name] += [time_call(CALLS[name], path) for path in (small, dump, large)]
    print(tabulate([*alone, *rows.values()], ["", "small", "usual", "ten times"], "github"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), sys.argv[2:], Path(scratch))
