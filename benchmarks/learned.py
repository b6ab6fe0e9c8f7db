"""How `learned` does on kernels of the corpus: its cycle gap, or the code that its orders compile to.

    python benchmarks/learned.py gap split=test
    python benchmarks/learned.py compiled split=test
    python benchmarks/learned.py parts split=train --every 2

Each compilation is by LLVM 24, and nothing is chosen by its result. `learned` orders every region, and is compiled with
LLVM's schedulers off. LLVM's strategies start from the same MIR, and keep the scheduler that follows allocation.
`parts` compiles `learned` with each of its parts taken away, and not trained again.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec import structs
from tabulate import tabulate

import optsched
from heuristics.learned import Learned
from optsched.analysis.resampling import Estimate, function_of, geometric_mean_of, mean_of
from optsched.analysis.runner import run_solves
from optsched.analysis.tune.corpus import Corpus
from optsched.apply.mir.requirements import loop_slowdown, paired_loops
from optsched.apply.mir.rewrite import reordered
from optsched.core.region import Order, Region
from optsched.core.rematerialisation import restored
from optsched.corpus import Kernel, kernels
from optsched.corpus.selection import path_of
from optsched.final import KernelScore
from optsched.inputs.adjust import retimed
from optsched.inputs.compiled import load_mir
from optsched.inputs.options import LoadOptions
from optsched.llvm.columns import DEFAULT, OTHER_STRATEGIES, STOCK
from optsched.llvm.compiler import chosen_llc
from optsched.llvm.finishing import finish_ir, finish_mir
from optsched.llvm.ir import compile_ir
from optsched.llvm.mir_runs import KEEP_ORDER, readable, run_mir, spilled_registers
from optsched.report.cells import percent
from optsched.running.cache import default_cache
from optsched.running.options import RunOptions
from optsched.strategy import Strategy, load_strategies, run_strategy

SHIPPED = "Triton's own build, from IR"


class Code(NamedTuple):
    score: KernelScore
    spilled: int


@dataclass(frozen=True)
class WithLlvmsTable(Learned):
    def order(self, region: Region) -> Order:
        return super().order(retimed(region, LoadOptions(machine="llvm")))


def without_parts() -> dict[str, Strategy]:
    weights = Learned().weights
    zeros = (0.0,) * len(weights["height"])
    heights = tuple(map(sum, zip(weights["height"], weights["previous"], strict=True)))
    margins = dict.fromkeys(("vector_margin", "vgpr_margin", "sgpr_margin", "sgprs"), zeros)
    return {
        "learned": Learned(),
        "LLVM's machine table": WithLlvmsTable(),
        "heights for the last pass's cycles": Learned(weights | {"height": heights, "previous": zeros}),
        "no edges round the back edge": Learned(weights | {"carried_wait": zeros, "carried_height": zeros}),
        "no room for the allocator": Learned(weights | margins, caution=0),
    }


def with_interval(estimate: Estimate, origin: float = 0) -> str:
    ends = " to ".join(percent(each - origin) for each in estimate.interval or ())
    return f"{percent(estimate.mean - origin)} ({ends})" if ends else percent(estimate.mean - origin)


def gaps(filters: str, strategies: dict[str, Strategy]) -> None:
    results = run_solves(optsched.load(f"corpus:{filters}"), "cycles", RunOptions(cache=default_cache())).regions
    results = [each for each in results if each.solutions["cycles"].value]  # some order is known to fit
    regions = [each.region for each in results]
    scores = {name: Corpus(regions, []).scores(strategy) for name, strategy in strategies.items()}
    best = [
        min([result.solutions["cycles"].value, *(each.cycles for each in scored if each.fits)])
        for result, *scored in zip(results, *scores.values(), strict=True)
    ]
    shared = [number for number in range(len(regions)) if all(each[number].fits for each in scores.values())]
    rows = []
    for name, scored in scores.items():
        found = [scored[number].cycles / best[number] - 1 for number in shared]
        mean = mean_of(found, [function_of(regions[number].origin, regions[number].name) for number in shared])
        fitting = f"{sum(each.fits for each in scored)} of {len(regions)}"
        rows.append((name, with_interval(mean), percent(max(found)), fitting))
    print(tabulate(rows, ["Strategy", "Mean cycle gap", "Worst", "Within the limits"], "github"))
    print(f"The gaps are of the {len(shared)} regions in which every strategy keeps the limits.")


def compilations(kernel: Kernel, strategies: dict[str, Strategy], all_rivals: bool) -> dict[str, Code]:
    compiler, path = chosen_llc("triton").set_up((), default_cache()), path_of(kernel)
    made = compile_ir(path, [compiler])
    mir, regions = load_mir(path, made.mir, LoadOptions(all_regions=True))
    regions = [structs.replace(each, region=restored(each.region)) for each in regions]
    finish = partial(finish_mir, readable(mir.lines), kernel.target)
    texts = {each.name: finish(each, compiler).assembly for each in (DEFAULT, *OTHER_STRATEGIES * all_rivals)}
    if all_rivals:
        texts[SHIPPED] = finish_ir(made.ir, STOCK, compiler).assembly
    for name, strategy in strategies.items():
        plan = {each.region.name: run_strategy(strategy, each.region) for each in regions}
        texts[name] = run_mir(compiler, reordered(mir, regions, plan), kernel.target, KEEP_ORDER)
    return {
        name: Code(optsched.score_assembly(text, launch=kernel.launch)[0], sum(spilled_registers(text).values()))
        for name, text in texts.items()
    }


def comparison(chosen: Sequence[Kernel], codes: dict[Kernel, dict[str, Code]], old: str, new: str) -> list[object]:
    """Of each kernel's hottest loop."""
    pairs = [(codes[kernel][old], codes[kernel][new]) for kernel in chosen]
    speeds = [1 / (1 + loop_slowdown(*paired_loops(before.score, after.score)[0])) for before, after in pairs]
    harmed = sum(
        after.score.occupancy < before.score.occupancy
        or after.spilled > before.spilled
        or after.score.spills > before.score.spills
        for before, after in pairs
    )
    speed = with_interval(geometric_mean_of(speeds, [kernel.function for kernel in chosen]), 1)
    return [len(pairs), speed, sum(each > 1.01 for each in speeds), sum(each < 0.99 for each in speeds), harmed]


def compiled(chosen: Sequence[Kernel], strategies: dict[str, Strategy], all_rivals: bool) -> None:
    codes = {kernel: compilations(kernel, strategies, all_rivals) for kernel in chosen}
    columns = ["Kernels", "Speed", "Faster", "Slower", "Lose a wave or gain a spill"]
    rivals = [name for name in codes[chosen[0]] if name not in strategies]
    rows = [[new, old, *comparison(chosen, codes, old, new)] for new in strategies for old in rivals]
    rows += [[new, DEFAULT.name, *comparison(chosen, codes, DEFAULT.name, new)] for new in rivals[1:]]
    print(tabulate(rows, ["Orders", "Against", *columns], "github"))
    groups: dict[str, list[Kernel]] = {}
    for kernel in chosen:
        default = codes[kernel][DEFAULT.name].score.final
        waves = f"waves: {default.waves if default.waves < 3 else '3 or more'}"
        for group in (waves, f"kind: {kernel.kind}", f"target: {kernel.target}"):
            groups.setdefault(group, []).append(kernel)
    first = next(iter(strategies))
    rows = [[group, *comparison(members, codes, DEFAULT.name, first)] for group, members in sorted(groups.items())]
    print(f"\n{tabulate(rows, [f'{first} against {DEFAULT.name}', *columns], 'github')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["gap", "compiled", "parts"])
    parser.add_argument("filters", help="as after `corpus:`")
    parser.add_argument("strategies", nargs="*", default=["learned", "coexec-tuned"], help="names, or files")
    parser.add_argument("--every", type=int, default=1, help="compile every Nth kernel only")
    given = parser.parse_args()
    strategies = without_parts() if given.measure == "parts" else load_strategies(given.strategies)
    if given.measure == "gap":
        gaps(given.filters, strategies)
    else:
        compiled(kernels(given.filters)[:: given.every], strategies, given.measure == "compiled")


if __name__ == "__main__":
    main()
