"""Finds which GPU a function was compiled for."""

import re

from optsched.core.errors import InputError
from optsched.formats.mir.syntax import Function, MirFile


def target_of(mir: MirFile, function: Function) -> str | None:
    """From the function's attributes, the triple, or a test's `RUN:` line."""
    triple = mir.module.triple
    if triple and not triple.startswith(("amdgcn", "amdgpu")):
        raise InputError(f"this is MIR for {triple}, not for an AMD GPU", mir.path)
    if cpu := function.ir.attributes.get("target-cpu"):
        return cpu
    first_lines = (line for line in mir.lines[: mir.functions[0].line + 10] if "RUN:" in line)
    for text in (f"-mtriple={triple}", *first_lines):
        if found := re.search(r"-mcpu[= ](\w+)", text):
            return found[1]
        if found := re.search(r"-mtriple[= ]amdgpu([0-9]+)\.(\w+)", text):
            return f"gfx{found[1]}{found[2]}"
    return None
