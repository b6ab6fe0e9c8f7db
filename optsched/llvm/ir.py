"""LLVM IR, compiled to the MIR that the machine scheduler is given."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from optsched.core.errors import InputError
from optsched.core.region import Origin
from optsched.corpus.selection import kernel_named, names_corpus
from optsched.formats.bundles import for_one_gpu
from optsched.formats.files import read_text, suffix_of
from optsched.formats.launch_file import FROM_TRITON, entry_beside
from optsched.formats.mir.target import target_in_commands
from optsched.isa.names import GPU, gpu_flags, with_features
from optsched.llvm.compiler import INSTALL_ADVICE, USUAL_LEVEL, Compiler, CompilerError, first_that_works
from optsched.llvm.triton_llc import NO_FUSION

T = TypeVar("T")

TRIPLE = re.compile(r'^\s*target triple = "([^"]+)"', re.MULTILINE)
_TARGET_CPU = re.compile(rf'"target-cpu"="({GPU})"')
_FEATURES = re.compile(r'"target-features"="([^"]*)"')
TO_MIR = "-stop-before=machine-scheduler"
_KERNEL = re.compile(r"^define [^@\n]*\bamdgpu_kernel\b", re.MULTILINE)


class Ir(NamedTuple):
    source: str | Path  # bitcode stays a file
    target: str | None  # unknown only for bitcode, whose MIR then names it
    flags: tuple[str, ...]
    notes: tuple[str, ...] = ()  # what the user should know of how it was read

    @property
    def text(self) -> str:
        """Empty for bitcode."""
        return self.source if isinstance(self.source, str) else ""

    def compile(self, compiler: Compiler, flags: Sequence[str] = ()) -> str:
        return compiler.run(self.source, ".ll" if self.text else ".bc", [*self.flags, *flags])


class CompiledIr(NamedTuple):
    mir: str
    target: str | None
    compiler: Compiler
    origin: Origin  # the compiler's version and flags
    ir: Ir


def read_ir(path: Path, target: str | None = None) -> Ir:
    """A file, or a kernel of the corpus. `target` is for IR that does not name one."""
    if suffix_of(path) == ".bc":
        if not path.is_file():
            raise InputError("cannot be read: no such file", path)
        return Ir(path, target, (USUAL_LEVEL, *(gpu_flags(target) if target else [])))
    notes: list[str] = []
    text = kernel_named(path).ir() if names_corpus(path) else for_one_gpu(read_text(path), target, path, notes)
    target = _in_modes(_ir_target(text, path, target), text)
    entry = entry_beside(path)
    unfused = [NO_FUSION] if entry is not None and not entry.enable_fp_fusion else []
    return Ir(text, target, (*target_flags(text, target), *unfused), tuple(notes))


def compile_ir(path: Path, compilers: Sequence[Compiler], target: str | None = None) -> CompiledIr:
    """MIR from the first compiler that can read the file."""
    ir = read_ir(path, target)
    compiler, mir = first_to_read(path, ir, compilers, lambda each: ir.compile(each, [TO_MIR]))
    # llc leaves out, without a word, a function that asks for a feature which the GPU lacks.
    if mir.startswith("--- |") and mir.count("\nname:") < max(len(_KERNEL.findall(ir.text)), 1):
        raise InputError(f'{compiler} drops code whose "target-features" do not suit {ir.target or "its GPU"}', path)
    origin = Origin(compiler=str(compiler), flags=(*ir.flags, TO_MIR))
    if ir.target is None and (named := _TARGET_CPU.search(mir)):
        # The head of the assembly names the GPU of the flags, not of the functions.
        ir = read_ir(path, _in_modes(named[1], mir))
    return CompiledIr(mir, ir.target, compiler, origin, ir)


def first_to_read(
    path: Path, ir: Ir, compilers: Sequence[Compiler], job: Callable[[Compiler], T]
) -> tuple[Compiler, T]:
    try:
        return first_that_works(suited(compilers, ir.text), job)
    except CompilerError as error:
        raise InputError(f"this is LLVM IR, and {error}\n{INSTALL_ADVICE}", path) from None


def functions_of(text: str) -> list[str]:
    """The names of the kernels that this IR defines."""
    return re.findall(rf'{_KERNEL.pattern}[^@\n]*@"?([^"(\n]+)', text, re.MULTILINE)


def is_from_triton(text: str) -> bool:
    """For IR or MIR."""
    return FROM_TRITON in text or 'source_filename = "LLVMDialectModule"' in text


def suited(compilers: Sequence[Compiler], text: str) -> Sequence[Compiler]:
    """Triton's own first for its kernels. An older llc may read them too, but its code is not what users get."""
    return sorted(compilers, key=lambda each: not each.in_triton) if is_from_triton(text) else compilers


def target_flags(text: str, target: str) -> list[str]:
    """The flags that choose the GPU for this IR or MIR.

    A file's own triple stands, so that an llc older than the file refuses it and a newer LLVM gets its turn.
    """
    return [USUAL_LEVEL, *([] if TRIPLE.search(text) else ["-mtriple=amdgcn-amd-amdhsa"]), *gpu_flags(target)]


def _in_modes(target: str, text: str) -> str:
    features = _FEATURES.search(text)
    return with_features(target, features[1]) if features else target


def _ir_target(text: str, path: Path, given: str | None) -> str:
    if not re.search(r"^\s*define\b", text, re.MULTILINE):
        raise InputError("this LLVM IR defines no function", path)
    triple = TRIPLE.search(text)
    if triple and not triple[1].startswith(("amdgcn", "amdgpu")):
        raise InputError(f"this LLVM IR is for {triple[1]}, not for an AMD GPU", path)
    if named := _TARGET_CPU.search(text):
        return named[1]
    if triple and (version := re.match(r"amdgpu(\d+)\.(\w\w)", triple[1])):
        return f"gfx{version[1]}{version[2]}"
    if chosen := given or target_in_commands(text.splitlines()):
        return chosen
    # Triton and clang's -save-temps leave the kernel's assembly beside its IR.
    for beside in (path.with_suffix(".amdgcn"), path.with_suffix(".s")):
        if beside.is_file() and (named := re.search(rf'\.amdgcn_target\s+"\S*?-({GPU})', read_text(beside))):
            return named[1]
    raise InputError("this LLVM IR does not name its GPU: give --target, such as --target gfx950", path)
