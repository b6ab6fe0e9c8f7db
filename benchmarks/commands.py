"""Times every command and API call on a small kernel, a usual one and one ten times as large.

It prints the tables of docs/commands.md, and needs the `triton` and `tune` extras.
"""

import argparse
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from itertools import cycle
from pathlib import Path
from shutil import rmtree
from statistics import median
from tempfile import TemporaryDirectory

from kernel_files import write_every_form

import optsched
from optsched.corpus import FOLDER

# For each column: the kernel, a part of the corpus, and a number of region files.
SIZES = {
    "Small": ("mfma_gemm_tiles1_depth64.gfx950", "function=linear_attention", 10),
    "Usual": ("gemm_f16_256x256x64_w8_mfma16.gfx950", "kind=moe", 100),
    "Ten times": ("attention_window_f16_128x128x128_s1_mfma16.gfx942", "*", 1000),
}
LIMIT = 0.1  # seconds for each solve
SHORT = 0.5  # seconds; what takes less is run three times
CLOCKS = {"wall": "wall-clock seconds", "cpu": "CPU seconds"}

# A row whose name ends in "cached" is timed on its second run. Every other starts with an empty cache.
# One that takes no input has only the first column.
COMMANDS = {
    "`--help`": "--help",
    "`machine`": "machine gfx950",
    "`corpus`, listed": "corpus --only {part}",
    "`corpus`, written as IR": "corpus out --only {part}",
    "`import`, MIR": "import {mir} -o out",
    "`solve`, region": "solve {region} {limit}",
    "`gap`, no input": "gap",
    "`gap`, region": "gap {region} {limit}",
    "`gap`, assembly": "gap {assembly} {limit}",
    "`gap`, MIR": "gap {mir} {limit}",
    "`gap`, Triton's cache entry": "gap {entry} {limit}",
    "`gap --html`, that entry, cached": "gap {entry} --html out/page.html {limit}",
    "`gap`, many region files, cached": "gap {many} --strategy source --alone --time-limit 0",
    "`frontier`, IR": "frontier {ir} {limit}",
    "`rank`, Triton's cache entry": "rank {entry}",
    "`explain`, region": "explain {region} {limit}",
    "`hints`, IR": "hints {ir} {limit}",
    "`apply`, assembly": "apply {assembly} -o out/best.s {limit}",
    "`apply`, MIR": "apply {mir} -o out/best.mir {limit}",
    "`apply`, IR to assembly": "apply {ir} -o out/best.s {limit}",
    "`compare`, saved results": "compare {saved} {saved}",
    "`compare`, two compilers": "compare triton 'triton -misched=gcn-max-ilp' {ir} {limit}",
    "`reduce`, region": "reduce {region} --strategy source -o out/small.json {limit}",
    "`regrets`, region": "regrets {region} -o out/regrets.csv {limit}",
    "`tune`, region, 5 trials": "tune {region} --trials 5 --held-out 0 -o out/tuned.json {limit}",
    "`export`, region": "export {region} -o model.pb",
    "`calibrate`, trace": "calibrate {trace} --waves 1 -o out/fitted.toml",
}
FIRST_RUNS = {  # in this order, each compiles one more part
    "The CU simulator": ["rank", FOLDER / "examples/gemm.s"],
    "The solver": ["solve", FOLDER / "hip_gemm_64x64x64.gfx950.bb6.json", "--time-limit=0.1"],
    "The search of `apply`": ["gap", FOLDER / "examples/gemm.s", "--lds=90000", "--time-limit=0.1"],
}

Files = dict[str, Path]


def calls(files: Files, part: str) -> dict[str, Callable[[], object]]:
    """Those of docs/api.md, on one column's inputs."""
    [region], text = optsched.load(files["region"]), files["assembly"].read_text()
    trace = optsched.load(files["trace"], waves=1)[0]
    results, stored = optsched.gap(region, time_limit=LIMIT), optsched.gap(optsched.load(f"corpus:{part}"), ["source"])
    regrets = optsched.regrets(region, time_limit=LIMIT)
    keys = {key: getattr(region, key) for key in ("name", "opcodes", "values", "instructions", "edges", "queues")}
    tiles, source = round(region.size**0.5), optsched.load_strategy("source")
    limit, brief = {"time_limit": LIMIT}, optsched.SolveOptions(time_limit=LIMIT)
    sides = "triton", "triton -misched=gcn-max-ilp"
    return {
        "`load`, region": lambda: optsched.load(files["region"]),
        "`load`, assembly": lambda: optsched.load(files["assembly"]),
        "`load`, MIR, no LLVM": lambda: optsched.load(files["mir"], llc="none"),
        "`load`, corpus": lambda: optsched.load(f"corpus:{part}"),
        "`build`": lambda: optsched.build(**keys),
        "`gemm`, `attention`": lambda: (optsched.gemm(tiles, tiles), optsched.attention(tiles // 3, tiles // 3)),
        "`save`": lambda: optsched.save(region, "saved.json"),
        "`solve`": lambda: optsched.solve(region, **limit),
        "`best_known`": lambda: optsched.best_known(region),
        "`regrets`, `regret_rows`": lambda: (optsched.regrets(region, **limit), list(optsched.regret_rows(regrets))),
        "`Model`, with its `solve`": lambda: optsched.Model(region).solve(**limit),
        "`score`, an order": lambda: optsched.score(region, range(region.size)),
        "`score`, `coexec`": lambda: optsched.score(region, "coexec"),
        "`gap`": lambda: optsched.gap(region, **limit),
        "`frontier`": lambda: optsched.frontier(region, **limit),
        "`rank`": lambda: optsched.rank(files["entry"]),
        "`sweep`, two values": lambda: optsched.sweep(region, "lds.latency", [16, 32], **limit),
        "`apply_assembly`": lambda: optsched.apply_assembly(text, seconds=LIMIT),
        "`apply_file`, assembly": lambda: optsched.apply_file(files["assembly"], "best.s", options=brief),
        "`tune`, 5 trials": lambda: optsched.tune(region, trials=5, held_out=0, **limit),
        "`tune_compiled`, 2 trials": lambda: optsched.tune_compiled("triton", files["ir"], trials=2, held_out=0),
        "`standings`, `breakdown`, corpus": lambda: (optsched.standings(stored), optsched.breakdown(stored)),
        "`rows`, `render`, corpus": lambda: (optsched.rows(stored), optsched.render(stored)),
        "`score_assembly`": lambda: optsched.score_assembly(text),
        "`calibrate`": lambda: optsched.calibrate(trace),
        "`load_results`": lambda: optsched.load_results(files["saved"]),
        "`results_page`": lambda: optsched.results_page(results),
        "`compare_results`, corpus": lambda: optsched.compare_results(stored, stored),
        "`compare_strategies`, corpus": lambda: optsched.compare_strategies(stored, "source", "llvm-default"),
        "`compare_compilers`": lambda: optsched.compare_compilers(*sides, files["ir"], **limit),
        "`explain_gap`": lambda: optsched.explain_gap(region, "source", source, options=brief),
        "`reduce_region`": lambda: optsched.reduce_region(region, source, options=brief),
        "`busiest_resource`": lambda: optsched.busiest_resource(region),
        "`load_machine`, `load_strategy`": lambda: (
            optsched.load_machine(region.target, settings=["lds.latency=20"]),
            optsched.load_strategy("learned"),
        ),
    }


def write_inputs(size: str, folder: Path) -> Files:
    kernel, _, count = SIZES[size]
    files = write_every_form(kernel, folder) | {"saved": folder / "saved.json", "many": folder / "many"}
    files["saved"].write_text(optsched.render(optsched.gap(optsched.load(files["region"]), time_limit=0), "json"))
    bundled = [each for each in optsched.load(*sorted(FOLDER.glob("*.json")), one_pass=True) if each.size < 100]
    for number, region in zip(range(count), cycle(bundled)):
        distinct = region.replace(name=f"loop{number}", limits={"vector": 512 + number})  # so that none shares a result
        optsched.save(distinct, files["many"] / f"{number}.json")
    return files


def run(arguments: Sequence[object], clock: str, **environment: str) -> tuple[float, float]:
    """The seconds of a whole process, and its peak megabytes."""
    command, began = [sys.executable, "-m", "optsched", *map(str, arguments)], time.perf_counter()
    with Path("errors").open("w") as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise optsched.OptschedError(Path("errors").read_text())
    return usage.ru_utime + usage.ru_stime if clock == "cpu" else seconds, usage.ru_maxrss / 1024


def cell(measure: Callable[[], float], digits: int) -> str:
    try:
        first = measure()
        return f"{first if first > SHORT else median([first, measure(), measure()]):.{digits}f}"
    except optsched.OptschedError as error:
        print(error, file=sys.stderr)
        return "failed"


def command_row(name: str, inputs: dict[str, Files], clock: str) -> list[str]:
    peaks = [0.0]

    def measure(size: str) -> float:
        words = {**inputs[size], "part": SIZES[size][1]}
        line = COMMANDS[name].format(
            limit=f"--time-limit {LIMIT}", **{k: shlex.quote(str(v)) for k, v in words.items()}
        )
        rmtree("out", ignore_errors=True)
        with TemporaryDirectory() as cache:
            for _ in range(1 + name.endswith("cached")):
                seconds, peak = run(shlex.split(line), clock, OPTSCHED_CACHE=cache)
        peaks.append(peak)
        return seconds

    cells = [
        cell(partial(measure, size), 2) if "{" in COMMANDS[name] or not at else "" for at, size in enumerate(inputs)
    ]
    return [name, *cells, f"{max(peaks):.0f}"]


def seconds_of(call: Callable[[], object], clock: str) -> float:
    def now() -> float:
        return time.process_time() + sum(os.times()[2:4]) if clock == "cpu" else time.perf_counter()

    began = now()
    call()
    return now() - began


def call_row(name: str, sized: Sequence[Callable[[], object]], clock: str) -> list[str]:
    sized[0]()  # a first call also imports what it needs
    return [name, *(cell(partial(seconds_of, call, clock), 3) for call in sized)]


def print_table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Row by row, as they are measured."""
    for number, row in enumerate(rows):
        if number == 0:
            print(f"\n| {' | '.join(heads)} |\n|---|{'--:|' * (len(heads) - 1)}")
        print(f"| {' | '.join(row)} |", flush=True)


def time_first_runs(clock: str) -> None:
    environment = {"NUMBA_CACHE_DIR": str(Path("numba").resolve()), "OPTSCHED_CACHE": "cache"}
    os.environ.pop("NUMBA_CACHE_LOCATOR_CLASSES", None)  # it would override the folder
    rows = ([name, f"{run(words, clock, **environment)[0]:.0f}"] for name, words in FIRST_RUNS.items())
    print_table([f"Compiled once, in {CLOCKS[clock]}", "Time"], rows)


def time_all(words: Sequence[str], sizes: Sequence[str], clock: str) -> None:
    def chosen(names: Iterable[str], table: str) -> list[str]:
        return [
            name for name in names if not words or any(word in f"{table} {name.replace('`', '')}" for word in words)
        ]

    # A child's peak memory is at least its parent's, so this process stays small until the commands have run.
    with ProcessPoolExecutor(1) as apart:
        inputs = dict(zip(sizes, apart.map(write_inputs, sizes, map(Path, sizes)), strict=True))
    run(FIRST_RUNS["The search of `apply`"], clock, OPTSCHED_CACHE="cache")  # compiles all three, if need be
    rows = (command_row(name, inputs, clock) for name in chosen(COMMANDS, "command"))
    print_table([f"Command, in {CLOCKS[clock]}", *sizes, "Most MB"], rows)
    if words and all(word.startswith("command") for word in words):
        return
    columns = [calls(inputs[size], SIZES[size][1]) for size in sizes]
    rows = (call_row(name, [each[name] for each in columns], clock) for name in chosen(columns[0], "call"))
    print_table([f"Call, in {CLOCKS[clock]}", *sizes], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="only the rows that hold one of these, as in: gap 'command apply' call"
    )
    parser.add_argument("--size", action="append", choices=SIZES, help="only this column; may be repeated")
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu suits a busy machine")
    parser.add_argument("--first-run", action="store_true", help="time only what is compiled once after an install")
    given = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode compiled
    with TemporaryDirectory() as folder, chdir(folder):
        if given.first_run:
            time_first_runs(given.clock)
        else:
            time_all(given.words, given.size or list(SIZES), given.clock)


if __name__ == "__main__":
    main()
