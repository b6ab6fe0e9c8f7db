"""Compiles a kernel's source as its author would, with Triton or clang."""

import importlib
import re
import subprocess
import sys
from typing import NamedTuple

from building.recipes import SOURCES, Recipe
from optsched.core.code import Launch
from optsched.llvm.compiler import named_llc
from optsched.machine import load_machine

# The options that Triton takes from its environment, and not from the launch.
_KNOBS = ("use_block_pingpong", "use_async_copy")
_CDNA = {"gfx942": 3, "gfx950": 4}


class Compiled(NamedTuple):
    ir: str
    assembly: str
    launch: Launch


def compile_source(recipe: Recipe) -> Compiled:
    return (_with_triton if recipe.source.endswith(".py") else _with_clang)(recipe)


def _wave_size(target: str) -> int:
    return load_machine(target).registers.lanes


def _with_triton(recipe: Recipe) -> Compiled:
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.experimental.gluon._runtime import GluonASTSource

    if str(SOURCES) not in sys.path:
        sys.path.append(str(SOURCES))
    function = getattr(importlib.import_module(recipe.source.removesuffix(".py")), recipe.function)
    constants = recipe.constants | ({"CDNA": _CDNA[recipe.target]} if "CDNA" in function.arg_names else {})
    signature = dict(zip(function.arg_names, recipe.types + ["constexpr"] * len(constants), strict=True))
    # What a launch would find: aligned tensors of under 2 GB, and sizes that are multiples of 16.
    facts = {
        (index,): [["tt.divisibility", 16], *([["tt.pointer_range", 32]] if kind.startswith("*") else [])]
        for index, kind in enumerate(recipe.types)
        if kind != "fp32"
    }
    source_type = GluonASTSource if recipe.language == "gluon" else triton.compiler.ASTSource
    options = {"enable_fp_fusion": True} | {key: value for key, value in recipe.options.items() if key not in _KNOBS}
    with triton.knobs.amd.scope():
        for knob in _KNOBS:
            if knob in recipe.options:
                setattr(triton.knobs.amd, knob, recipe.options[knob])
        gpu = GPUTarget("hip", recipe.target, _wave_size(recipe.target))
        kernel = triton.compile(source_type(function, signature, constants, facts), gpu, options)
    return Compiled(kernel.asm["llir"], kernel.asm["amdgcn"], Launch(kernel.metadata.num_warps, kernel.metadata.shared))


def _with_clang(recipe: Recipe) -> Compiled:
    if recipe.language == "hip":
        flags = ["-xhip", "--offload-device-only", f"--offload-arch={recipe.target}", "-nogpuinc", "-fuse-cuid=none"]
    else:
        flags = ["-cl-std=CL2.0", "--target=amdgcn-amd-amdhsa", f"-mcpu={recipe.target}"]
        flags += ["-mllvm", "-amdgpu-internalize-symbols"]  # as a linked program does, or the kernel is kept twice
    flags += [f"-D{recipe.function.upper()}", *(f"-D{name}={value}" for name, value in recipe.constants.items())]
    flags += ["-nogpulib", "-O3", "-gline-tables-only", "-fdebug-compilation-dir=.", "-S", "-o-", recipe.source]
    ir = subprocess.check_output(["clang-22", "-emit-llvm", *flags], cwd=SOURCES, text=True)
    # Not clang's own assembly: that can differ by a few swaps, since text does not keep the order of a value's uses.
    assembly = named_llc("llc-22").run(ir, ".ll", ["-O3", f"-mcpu={recipe.target}"])
    threads = stated(assembly, ".max_flat_workgroup_size")
    launch = Launch(threads // _wave_size(recipe.target), stated(assembly, ".group_segment_fixed_size"))
    return Compiled(ir, assembly, launch)


def stated(assembly: str, key: str) -> int:
    """A number from the kernel's metadata. One that the target does not have is 0."""
    found = re.search(rf"{re.escape(key)}:\s+(\d+)", assembly)
    return int(found[1]) if found else 0
