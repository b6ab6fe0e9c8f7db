"""Compiles the kernels, and rewrites the region files: `python regions/rebuild.py [FOLDER]`.

FOLDER, this one by default, holds `kernels/kernels.toml`. Needs clang-22, llc-22 and optsched's `triton` extra; no GPU.
"""

import os
import runpy
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from msgspec import structs

from optsched.formats.region_file import region_text
from optsched.inputs.load import load_regions
from optsched.inputs.options import LoadOptions
from optsched.llvm.compiler import named_llc
from optsched.llvm.ir import compile_ir

HERE = Path(__file__).parent
EXAMPLE = {"source": "mfma_gemm.hip", "constants": {"TILES": 2, "DEPTH": 32}}, "gfx950"


def triton_ir(folder: Path, kernel: dict[str, Any], target: str) -> str:
    import triton
    from triton.backends.compiler import GPUTarget

    function = runpy.run_path(str(folder / kernel["source"]))[kernel["function"]]
    types = kernel["types"].split()
    signature = dict(zip(function.arg_names, types + ["constexpr"] * len(kernel["constants"]), strict=True))
    # What a launch would find: aligned tensors of under 2 GB, and sizes that are multiples of 16.
    facts = {
        (index,): [["tt.divisibility", 16], *([["tt.pointer_range", 32]] if kind.startswith("*") else [])]
        for index, kind in enumerate(types)
        if kind != "fp32"
    }
    source = triton.compiler.ASTSource(function, signature, kernel["constants"], facts)
    gpu = GPUTarget("hip", target, 32 if target == "gfx1250" else 64)
    options = {"enable_fp_fusion": True, **kernel.get("options", {})}
    return str(triton.compile(source, gpu, options).asm["llir"])


def clang_ir(folder: Path, kernel: dict[str, Any], target: str) -> str:
    if kernel["source"].endswith(".hip"):
        flags = ["-xhip", "--offload-device-only", f"--offload-arch={target}", "-nogpuinc", "-fuse-cuid=none"]
    else:
        flags = ["-cl-std=CL2.0", "--target=amdgcn-amd-amdhsa", f"-mcpu={target}"]
    flags += [f"-D{name}={value}" for name, value in kernel.get("constants", {}).items()]
    flags += ["-nogpulib", "-O3", "-gline-tables-only", "-fdebug-compilation-dir=.", "-S", "-emit-llvm", "-o-"]
    return subprocess.check_output(["clang-22", *flags, kernel["source"]], cwd=folder, text=True)


def build(folder: Path, scratch: Path) -> dict[str, str]:
    """The file of each kernel's hottest region on each target, by its name."""
    files = {}
    for kernel in tomllib.loads((folder / "kernels.toml").read_text())["kernel"]:
        for target in kernel["targets"]:
            from_triton = "function" in kernel
            path = scratch / f"{kernel['name']}.{target}.ll"
            path.write_text((triton_ir if from_triton else clang_ir)(folder, kernel, target))
            options = LoadOptions(target=target, llc=None if from_triton else "llc-22")
            region = load_regions([path], options, real_orders=True)[0]
            name = f"{path.stem}.{region.name.rpartition('.')[2]}"
            origin = structs.replace(region.origin, file=f"kernels/{kernel['source']}")
            # The lines were those of MIR that is not kept.
            instructions = tuple(structs.replace(each, line=0) for each in region.instructions)
            files[f"{name}.json"] = region_text(region.replace(name=name, origin=origin, instructions=instructions))
            print(f"{name}: {region.size} instructions, {region.mode}")
    return files


def write_examples() -> None:
    """One kernel as IR, MIR and assembly."""
    path, llc = HERE / "examples/gemm.ll", named_llc("llc-22")
    path.parent.mkdir(exist_ok=True)
    path.write_text(clang_ir(HERE / "kernels", *EXAMPLE))
    path.with_suffix(".mir").write_text(compile_ir(path, [llc]).mir)
    path.with_suffix(".s").write_text(llc.run(path, ".ll", ["-O3", f"-mcpu={EXAMPLE[1]}"]))


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRITON_CACHE_DIR"] = scratch
        os.environ["TRITON_HIP_USE_BLOCK_PINGPONG"] = (
            "0"  # it fixes a loop's order by hand, leaving nothing to schedule
        )
        files = build(folder / "kernels", Path(scratch))
    for stale in folder.glob("*.gfx*.json"):
        stale.unlink()
    for name, text in files.items():
        (folder / name).write_text(text)
    if folder.samefile(HERE):
        write_examples()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else HERE)
