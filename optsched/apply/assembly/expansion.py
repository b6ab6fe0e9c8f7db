"""Assembly with macros, repeats, conditionals or includes, as llvm-mc writes it out."""

from pathlib import Path

from optsched.core.errors import InputError
from optsched.formats.assembly.directives import UnexpandedError, declared_target
from optsched.inputs.options import LoadOptions
from optsched.llvm.assembler import expanded
from optsched.llvm.preprocessor import preprocessed
from optsched.llvm.tools import tools

EXPANDED = (
    "It has macros or the like, so it was read as llvm-mc expands it. Any rewrite, and each line number, is of that. "
    "If your build defines symbols with -D or --defsym, expand the file with those first."
)


def expansion_of(lines: list[str], error: UnexpandedError, loading: LoadOptions, path: str) -> str:
    """`error` is what reading the lines gave."""
    source = preprocessed(lines, loading.target, Path(path), loading.llc)
    if not (target := loading.target or declared_target(source.lines)):
        raise InputError("to expand this, llvm-mc needs the target; give --target", path, error.line)
    refusals = []
    for program in tools("llvm-mc", loading.llc):
        try:
            return expanded(program, target, source.lines, Path(path))
        except InputError as refusal:
            refusals.append(UnexpandedError(refusal.cause, path, refusal.line and source.numbers[refusal.line - 1]))
    raise next((each for each in refusals if each.line), [*refusals, error][0])
