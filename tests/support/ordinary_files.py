"""One kernel in the forms that people have it in, and what must be the same for all of them."""

import shutil
import subprocess

import pytest
from support.compilers import CASES

import optsched

LOOP = (CASES / "loop.s").read_text()
HOST = """struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
"""


def tool(name, *arguments, **options):
    program = shutil.which(f"{name}-22") or pytest.skip(f"needs {name}-22")
    return subprocess.run([program, *arguments], check=True, capture_output=True, text=True, **options).stdout


def problems(path, **options):
    """Each region's instructions, with all that its timing depends on."""
    return [
        (
            [each.text for each in region.instructions if "branch" not in each.op],
            region.timings,
            region.edges,
            region.loop,
            region.code and (region.target, region.code.launch),
        )
        for region in optsched.load(path, **options)
    ]


def written(folder, text, name="k.s"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name
