"""Finds which GPU a function was compiled for."""

import re
from collections.abc import Iterable, Iterator

from optsched.core.errors import InputError
from optsched.formats.mir.syntax import Function, MirFile
from optsched.isa.names import GPU, find_target, with_features


def target_of(mir: MirFile, function: Function, given: str | None = None) -> str | None:
    """Unless it is `given`: from the function's attributes, the triple, or a test's `RUN:` lines."""
    triple, attributes = mir.module.triple, function.ir.attributes
    if not given and triple and not triple.startswith(("amdgcn", "amdgpu")):
        raise InputError(f"this is MIR for {triple}, not for an AMD GPU", mir.path)
    first_lines = mir.lines[: mir.functions[0].line + 10]
    target = given or attributes.get("target-cpu") or target_in_commands([f"RUN: -mtriple={triple}", *first_lines])
    return target and with_features(target, attributes.get("target-features", ""))


def target_in_commands(lines: Iterable[str]) -> str | None:
    """From a test's `RUN:` lines. Of several GPUs, it is the first that is known."""
    named = list(_in_commands(line for line in lines if "RUN:" in line))
    return next(filter(find_target, named), named[0] if named else None)


def _in_commands(commands: Iterable[str]) -> Iterator[str]:
    for text in commands:
        features = ",".join(re.findall(r"-mattr[= ](\S+)", text))
        if found := re.search(rf"-mcpu[= ]({GPU}|\w+)", text):
            yield with_features(found[1], features)
        elif found := re.search(r"-mtriple[= ]amdgpu([0-9]+)\.(\w+)", text):
            yield with_features(f"gfx{found[1]}{found[2]}", features)
