"""Assembly in any form, as text that our own reader takes. LLVM's tools do what that reader cannot."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from optsched.core.errors import InputError
from optsched.final.loops import GUESSES
from optsched.formats.assembly import is_trace
from optsched.formats.assembly.directives import UnexpandedError, declared_target
from optsched.formats.assembly.disassembly import is_disassembly
from optsched.inputs.gathering import UnknownKindError
from optsched.inputs.options import LoadOptions
from optsched.llvm.code_objects import NoGpuCodeError, disassembled
from optsched.llvm.expansion import expansion
from optsched.llvm.preprocessor import preprocessed

T = TypeVar("T")

_UNDECODED = re.compile(r"\s*\.long (0x\w+)")
_INSTALL_ADVICE = "With llvm-mc (`apt install llvm-22`), whatever assembles is read"


def machine_code_text(content: bytes, path: Path, options: LoadOptions, notes: list[str]) -> str:
    try:
        return disassembled(content, path, options.target, options.llc, notes)
    except NoGpuCodeError as error:
        raise UnknownKindError(*error.args) from None


def read_with_assembler(text: str, path: Path, options: LoadOptions, read: Callable[[str], T]) -> T:
    """What `read` makes of the text: as it stands, or else as llvm-mc expands it, or else as it assembles."""
    try:
        return read(text)
    except InputError as error:
        failure = error
    lines = text.split("\n")
    if failure.line is None or is_trace(text):
        raise failure
    if is_disassembly(lines):
        if word := _UNDECODED.match("".join(lines[failure.line - 1 : failure.line])):
            cause = f"llvm-objdump could not decode {word[1]}; use the one that came with the compiler, or its assembly"
            raise InputError(cause, path, failure.line)
        raise failure
    source = preprocessed(lines, options.target, path, options.llc)
    has_macros = isinstance(failure, UnexpandedError) or source.lines is not lines
    target = declared_target(source.lines) or options.target
    try:
        expanded = expansion(source, [target] if target else list(dict.fromkeys(GUESSES)), path, options.llc)
    except InputError as refusal:
        raise (refusal if has_macros else failure) from None
    if expanded is None:
        if isinstance(failure, UnexpandedError) and source.lines is lines:
            raise failure
        cause = "once preprocessed, it needs an assembler" if has_macros else failure.cause
        raise type(failure)(f"{cause}. {_INSTALL_ADVICE}", path, failure.line)
    try:
        return read(expanded.text)
    except InputError as error:
        failure = error if has_macros else failure
    with suppress(InputError):
        return read(expanded.through_machine_code(path, options.llc))
    raise failure
