"""Compiles the kernels into the corpus, cuts out and solves their regions, and makes the region files and examples.

Needs clang-22, llc-22 and optsched's `triton` extra; no GPU.
"""

import argparse
from pathlib import Path

from building.best import orders_in, store_answers
from building.corpus import build_kernel, store
from building.front_ends import compile_source
from building.recipes import Recipe, read_recipes
from building.regions import compiled_regions, store_regions
from msgspec import structs

from optsched.corpus import FOLDER, kernels
from optsched.formats.region_file import region_text
from optsched.llvm.compiler import named_llc
from optsched.llvm.ir import compile_ir

HELD_OUT = FOLDER.parent / "benchmarks/held_out"
EXAMPLE = "mfma_gemm_tiles2_depth32.gfx950"


def write_corpus(recipes: dict[str, list[Recipe]], functions: list[str]) -> None:
    for function in functions:
        store(function, [build_kernel(recipe) for recipe in recipes[function]], list(recipes))
        print(f"{function}: {len(recipes[function])} kernels", flush=True)


def region_file(recipe: Recipe) -> tuple[Path, str]:
    """The path and the text of the file of a kernel's hottest region."""
    [kernel] = kernels(name=recipe.name)
    region = compiled_regions(kernel)[0]
    name = f"{recipe.region}.{region.name.rpartition('.')[2]}"
    origin = structs.replace(region.origin, file=f"kernels/{kernel.source}")
    # The lines were those of MIR that is not kept.
    instructions = tuple(structs.replace(each, line=0) for each in region.instructions)
    print(f"{name}: {region.size} instructions, {region.mode}", flush=True)
    path = (HELD_OUT if recipe.held_out else FOLDER) / f"{name}.json"
    return path, region_text(region.replace(name=name, origin=origin, instructions=instructions))


def write_regions(recipes: dict[str, list[Recipe]]) -> None:
    files = dict(region_file(recipe) for each in recipes.values() for recipe in each if recipe.region)
    for stale in (*FOLDER.glob("*.gfx*.json"), *HELD_OUT.glob("*.gfx*.json")):
        stale.unlink()
    for path, text in files.items():
        path.write_text(text)


def write_examples(recipe: Recipe) -> None:
    """One kernel as a user would have it: clang's own IR, and its MIR and assembly."""
    path, llc = FOLDER / "examples/gemm.ll", named_llc("llc-22")
    path.write_text(compile_source(recipe).ir)
    path.with_suffix(".mir").write_text(compile_ir(path, [llc]).mir)
    path.with_suffix(".s").write_text(llc.run(path, ".ll", ["-O3", f"-mcpu={recipe.target}"]))


def write_answers(functions: list[str], seconds: float | None, saved_results: list[Path]) -> None:
    offered = orders_in(saved_results)
    for function in functions:
        answers = store_answers(function, seconds, offered).values()
        proved = sum(each.objectives["cycles"].solution.status == "optimal" for each in answers)
        print(f"{function}: cycles proved in {proved} of {len(answers)} regions", flush=True)


def main() -> None:
    recipes = read_recipes()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", nargs="+", choices=recipes, metavar="NAME", help="only these, in the corpus")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--regions", action="store_true", help="keep the IR, and make all that follows from it")
    only.add_argument("--best", action="store_true", help="only the best known schedules, which needs no compiler")
    parser.add_argument("--seconds", type=float, help="search this long wherever the optimum is not proved")
    parser.add_argument(
        "--orders", nargs="+", type=Path, default=[], metavar="FILE", help="take better orders from saved results"
    )
    arguments = parser.parse_args()
    functions = arguments.functions or list(recipes)
    if not (arguments.regions or arguments.best):
        write_corpus(recipes, functions)
    if not arguments.best:
        for function in functions:
            store_regions(function)
    write_answers(functions, arguments.seconds, arguments.orders)
    if not (arguments.functions or arguments.best):
        write_regions(recipes)
        write_examples(next(each for each in recipes["mfma_gemm"] if each.name == EXAMPLE))


if __name__ == "__main__":
    main()
