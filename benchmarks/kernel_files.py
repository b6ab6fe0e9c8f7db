"""Writes a kernel of the corpus in each form that optsched reads, as inputs for other benchmarks."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import optsched
from optsched.corpus import Kernel, kernels
from optsched.llvm.compiler import named_llc

EVERY = 20  # kernels of the corpus, for a sample


def write_cache_entry(name: str, folder: Path) -> Kernel:
    """As Triton would: kernel.llir, the kernel.amdgcn that ships, and the launch in kernel.json."""
    [kernel] = kernels(name)
    folder.mkdir(parents=True)
    (folder / "kernel.llir").write_text(kernel.ir())
    (folder / "kernel.amdgcn").write_text(named_llc(kernel.compilers[0]).run(kernel.ir(), ".ll", kernel.flags))
    launch = {"num_warps": kernel.launch.workgroup_waves, "shared": kernel.launch.lds_bytes}
    (folder / "kernel.json").write_text(json.dumps({"arch": kernel.target, **launch}))
    return kernel


def write_every_form(name: str, folder: Path) -> dict[str, Path]:
    """By form: `entry`, `ir`, `mir`, `assembly`, and of its hottest loop a `region` and a `trace`."""
    kernel = write_cache_entry(name, folder / "entry")
    names = {"ir": "ir.ll", "mir": "mir.mir", "region": "region.json", "trace": "code.json", "entry": "entry"}
    files = {form: folder / file for form, file in names.items()} | {"assembly": folder / "entry/kernel.amdgcn"}
    files["ir"].write_text(kernel.ir())
    flags = [*kernel.flags, "-stop-before=machine-scheduler"]
    files["mir"].write_text(named_llc(kernel.compilers[0]).run(kernel.ir(), ".ll", flags))
    optsched.save(optsched.load(f"corpus:{name}")[0], files["region"])
    files["trace"].write_text(_trace(optsched.load(files["assembly"])[0]))
    return files


def hottest_loops(assembly: Sequence[Path]) -> Iterator[tuple[str, optsched.Region]]:
    """Of each file that has a loop, with its name. With no files, of a sample of the corpus as it ships."""
    with TemporaryDirectory() as folder:
        files = {str(path): path for path in assembly}
        for kernel in () if assembly else kernels()[::EVERY]:
            write_cache_entry(kernel.name, Path(folder, kernel.name))
            files[kernel.name] = Path(folder, kernel.name, "kernel.amdgcn")
        for name, path in files.items():
            if (hottest := optsched.load(path)[0]).loop:
                yield name, hottest


def _trace(loop: optsched.Region) -> str:
    """With invented times, since only the time to read and fit it matters. It has no addresses, as rocprofv2's."""
    assert loop.code
    body = [(line.text, 100) for block in loop.code.blocks for line in block.lines]
    rows = [("s_nop 0", 1), *body, ("s_endpgm", 1)]
    return json.dumps({"code": [[text, 0, at, "", 0, 0, hits, 20 * hits] for at, (text, hits) in enumerate(rows)]})
