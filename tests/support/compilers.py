"""Real compilers that skip a test when they are absent, and stand-ins that misbehave."""

import shutil
from pathlib import Path

import pytest

from optsched.corpus import FOLDER
from optsched.llvm.compiler import named_llc, triton_llvm

EXAMPLE_IR, EXAMPLE_MIR = FOLDER / "examples/gemm.ll", FOLDER / "examples/gemm.mir"
CASES = Path(__file__).parents[1] / "cases"


def llc22():
    return named_llc("llc-22") if shutil.which("llc-22") else pytest.skip("needs llc-22")


def triton(build="triton-mir"):
    return triton_llvm(build) or pytest.skip("needs Triton")


def script(path, body, version="99.0.0"):
    """A program that answers `--version` as llc does, and otherwise runs these shell commands."""
    path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo "LLVM version {version}" && exit\n{body}\n')
    path.chmod(0o755)
    return path
