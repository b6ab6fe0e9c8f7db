"""Any input as the assembly that runs, with no region built: from its files if they have it, or else compiled."""

from pathlib import Path
from typing import NamedTuple

from optsched.core.code import Launch
from optsched.core.errors import InputError
from optsched.corpus.selection import names_corpus
from optsched.formats.assembly import is_assembly
from optsched.formats.bundles import for_one_gpu
from optsched.formats.files import read_bytes, suffix_of
from optsched.formats.launch_file import launch_beside, launch_in_ir
from optsched.formats.mir import looks_like_mir, parse_mir
from optsched.formats.mir.target import target_of
from optsched.formats.triton_ir import useful_share
from optsched.inputs.assembly import machine_code_text
from optsched.inputs.compiled import entry_launch, with_dynamic_lds
from optsched.inputs.configurations import triton_ir_beside
from optsched.inputs.folders import ASSEMBLY_SUFFIXES, IR_SUFFIXES
from optsched.inputs.gathering import UnknownKindError
from optsched.inputs.options import LoadOptions
from optsched.inputs.readers import is_machine_code, looks_like_ir, text_in
from optsched.inputs.sources import Source
from optsched.inputs.toolchain import Toolchain
from optsched.llvm.columns import STOCK
from optsched.llvm.compiler import INSTALL_ADVICE, CompilerError, first_that_works
from optsched.llvm.finishing import Finished, finish_ir, finish_mir
from optsched.llvm.ir import compile_ir, first_to_read, read_ir, suited
from optsched.llvm.mir_runs import readable
from optsched.machine import load_machine


class KernelText(NamedTuple):
    """One configuration, as a file gives it or as a compiler holds it in memory."""

    file: Path
    assembly: str
    entry: Launch  # what Triton's cache entry says: its LDS is the dynamic part
    useful: float = 1.0  # the share of its matrix work that no other wave repeats
    maker: str = ""  # the compiler, if optsched ran one
    ships: bool = True


def kernel_text(source: Source, toolchain: Toolchain, options: LoadOptions, notes: list[str]) -> KernelText:
    path, suffix, target = source.path, suffix_of(source.path), options.target
    if shipped := source.assembly or (path if suffix in ASSEMBLY_SUFFIXES else None):
        text = for_one_gpu(text_in(read_bytes(shipped), shipped), target, shipped, notes)
        return KernelText(shipped, text, launch_beside(shipped), useful_share(triton_ir_beside(shipped)))
    if source.ir or suffix in IR_SUFFIXES or names_corpus(path):
        return _from_ir(source.ir or path, toolchain, target, notes)
    content = b"" if suffix in (".json", ".log") else read_bytes(path)
    if is_machine_code(content):
        text = machine_code_text(content, path, options, notes)
        return KernelText(path, text, launch_beside(path), useful_share(triton_ir_beside(path)))
    text = text_in(content, path)
    if suffix == ".mir" or looks_like_mir(text):
        return _from_mir(path, text, toolchain, target)
    if looks_like_ir(text):
        return _from_ir(path, toolchain, target, notes)
    if is_assembly(text):
        return KernelText(path, for_one_gpu(text, target, path, notes), launch_beside(path))
    raise UnknownKindError("`rank` takes Triton's cache, assembly, code objects, LLVM IR or MIR, and not this", path)


def _from_ir(path: Path, toolchain: Toolchain, target: str | None, notes: list[str]) -> KernelText:
    ir = read_ir(path, target)
    notes += ir.notes
    ir = ir if ir.target else compile_ir(path, toolchain.compilers).ir
    _, done = first_to_read(path, ir, toolchain.compilers, lambda each: finish_ir(ir, STOCK, each))
    entry = launch_in_ir(ir.text)
    entry = launch_beside(path) if entry == Launch() else entry
    return _made(path, done, with_dynamic_lds(entry, [ir.text]) if ir.text else entry)


def _from_mir(path: Path, text: str, toolchain: Toolchain, target: str | None) -> KernelText:
    mir = parse_mir(text, path)
    gpu, compilers = load_machine(target_of(mir, mir.functions[0], target)).target, suited(toolchain.compilers, text)
    try:
        _, done = first_that_works(compilers, lambda each: finish_mir(readable(mir.lines), gpu, STOCK, each))
    except CompilerError as error:
        raise InputError(f"this is MIR, and {error}\n{INSTALL_ADVICE}", path) from None
    return _made(path, done, entry_launch(mir))


def _made(path: Path, done: Finished, entry: Launch) -> KernelText:
    useful = useful_share(triton_ir_beside(path))
    return KernelText(path, done.assembly, entry, useful, str(done.compiler), done.as_triton_would)
