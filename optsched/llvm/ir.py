"""LLVM IR, compiled to the MIR that the machine scheduler is given."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.core.region import Origin
from optsched.corpus.selection import kernel_named, names_corpus
from optsched.formats.files import read_text
from optsched.formats.launch_file import FROM_TRITON
from optsched.llvm.compiler import INSTALL_ADVICE, Compiler, CompilerError, first_that_works

TRIPLE = re.compile(r'^\s*target triple = "([^"]+)"', re.MULTILINE)
_KERNEL = re.compile(r"^define [^@\n]*\bamdgpu_kernel\b", re.MULTILINE)


class CompiledIr(NamedTuple):
    mir: str
    target: str | None  # unknown only for bitcode, whose MIR then names it
    compiler: Compiler
    origin: Origin  # the compiler's version and flags
    assembly: Callable[[], str]  # compiles the same IR to the end


def compile_ir(path: Path, compilers: Sequence[Compiler], target: str | None = None) -> CompiledIr:
    """MIR from the first compiler that can read the file. `target` is for IR that does not name one."""
    source: str | Path
    if path.suffix == ".bc":
        if not path.is_file():
            raise InputError("cannot be read: no such file", path)
        source, suffix, flags = path, ".bc", ["-O3", *([f"-mcpu={target}"] if target else [])]
    else:
        source, suffix = kernel_named(path).ir() if names_corpus(path) else read_text(path), ".ll"
        target = _ir_target(source, path, target)
        flags = target_flags(source, target)
        if FROM_TRITON in source:  # an older llc may read it too, but its code is not what Triton's users get
            compilers = sorted(compilers, key=lambda each: not each.in_triton)
    to_mir = (*flags, "-stop-before=machine-scheduler")
    try:
        compiler, mir = first_that_works(compilers, lambda each: each.run(source, suffix, to_mir))
    except CompilerError as error:
        raise InputError(f"this is LLVM IR, and {error}\n{INSTALL_ADVICE}", path) from None
    # llc leaves out, without a word, a function that asks for a feature which the GPU lacks.
    kernels = len(_KERNEL.findall(source)) if isinstance(source, str) else 0
    if mir.startswith("--- |") and mir.count("\nname:") < max(kernels, 1):
        raise InputError(f'{compiler} drops code whose "target-features" do not suit {target or "its GPU"}', path)
    origin = Origin(compiler=str(compiler), flags=to_mir)
    return CompiledIr(mir, target, compiler, origin, lambda: compiler.run(source, suffix, flags))


def target_flags(text: str, target: str) -> list[str]:
    """The flags that choose the GPU for this IR or MIR.

    A file's own triple stands, so that an llc older than the file refuses it and a newer LLVM gets its turn.
    """
    return ["-O3", *([] if TRIPLE.search(text) else ["-mtriple=amdgcn-amd-amdhsa"]), f"-mcpu={target}"]


def _ir_target(text: str, path: Path, given: str | None) -> str:
    if not re.search(r"^\s*define\b", text, re.MULTILINE):
        raise InputError("this LLVM IR defines no function", path)
    triple = TRIPLE.search(text)
    if triple and not triple[1].startswith(("amdgcn", "amdgpu")):
        raise InputError(f"this LLVM IR is for {triple[1]}, not for an AMD GPU", path)
    if named := re.search(r'"target-cpu"="(gfx\w+)"', text):
        return named[1]
    if triple and (version := re.match(r"amdgpu(\d+)\.(\w\w)", triple[1])):
        return f"gfx{version[1]}{version[2]}"
    if given:
        return given
    # Triton and clang's -save-temps leave the kernel's assembly beside its IR.
    for beside in (path.with_suffix(".amdgcn"), path.with_suffix(".s")):
        if beside.is_file() and (named := re.search(r'\.amdgcn_target\s+"\S*?-(gfx\w+)', read_text(beside))):
            return named[1]
    raise InputError("this LLVM IR does not name its GPU: give --target, such as --target gfx950", path)
