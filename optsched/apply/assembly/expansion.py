"""Assembly with macros, repeats, conditionals or includes, as llvm-mc writes it out."""

from pathlib import Path

from optsched.core.errors import InputError
from optsched.formats.assembly.parser import PREPROCESSOR, UnexpandedError, declared_target
from optsched.inputs.options import LoadOptions
from optsched.llvm.assembler import expanded
from optsched.llvm.tools import tools

EXPANDED = (
    "It has macros or the like, so it was read as llvm-mc expands it. Any rewrite, and each line number, is of that."
)


def expansion_of(lines: list[str], error: UnexpandedError, loading: LoadOptions, path: str) -> str:
    """`error` is what reading the lines gave."""
    if number := next((number for number, line in enumerate(lines, 1) if PREPROCESSOR.match(line.strip())), 0):
        raise UnexpandedError.at(lines[number - 1].strip(), path, number)  # llvm-mc would take it for a comment
    if not (target := loading.target or declared_target(lines)):
        raise InputError("to expand this, llvm-mc needs the target; give --target", path, error.line)
    refusals = []
    for program in tools("llvm-mc", loading.llc):
        try:
            return expanded(program, target, lines, Path(path))
        except InputError as refusal:
            refusals.append(UnexpandedError(*refusal.args))
    raise next((each for each in refusals if each.line), [*refusals, error][0])
