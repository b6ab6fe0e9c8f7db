"""The manual's way from HIP source, through `apply`, back into a code object."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support.command_line import optsched
from support.compilers import CASES
from support.rewrites import take_any_order

MANUAL = Path(__file__).parents[3] / "docs/apply.md"
TOOLS = ["clang", "llvm-mc", "ld.lld", "llvm-objdump", "llvm-readelf"]


def run(tool, *arguments):
    return subprocess.run([f"{tool}-22", *arguments], capture_output=True, text=True, check=True).stdout


def vector_mnemonics(text):
    return re.findall(r"^\s+((?:v|ds|global)_\w+)", text, re.MULTILINE)


@pytest.mark.skipif(not all(shutil.which(f"{each}-22") for each in TOOLS), reason="needs clang-22, llvm-22 and lld-22")
def test_the_code_object_holds_the_rewritten_kernels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    take_any_order(monkeypatch)
    shutil.copy(CASES / "k.hip", "kernel.hip")
    [recipe] = re.findall(r"```console\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    for tool, *arguments in map(shlex.split, recipe.splitlines()):
        if tool == "optsched":
            assert optsched(*arguments, "--time-limit", 0.1, "--deterministic").status == 0
        else:
            run(tool, *arguments, *["-nogpulib", "-nogpuinc"] * (tool == "clang"))
    stock, faster = Path("kernel.s").read_text(), Path("faster.s").read_text()
    assert faster != stock
    assert vector_mnemonics(run("llvm-objdump", "-d", "faster.hsaco")) == vector_mnemonics(faster)
    described = run("llvm-readelf", "--dyn-syms", "--notes", "faster.hsaco")
    kernels = re.findall(r"\.amdhsa_kernel (\w+)", stock)
    assert len(kernels) == 2
    assert all(re.search(rf"OBJECT +\w+ +PROTECTED +\d+ {name}\.kd", described) for name in kernels)
    assert re.findall(r"\.vgpr_count: +(\d+)", described) == re.findall(r"\.vgpr_count: +(\d+)", faster)
