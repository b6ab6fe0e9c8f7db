"""Either build of LLVM inside Triton, behind llc's command line: `triton_llc.py LIBRARY [FLAG...] INPUT`.

This runs as a process of its own, because LLVM aborts on an error and its options last for the life of a process.
It loads one library alone, which takes a tenth of the time of `import triton`. Output goes to standard output.
"""

import ctypes
import importlib.util
import mmap
import struct
import sys
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

# Triton fixes these itself, and its libraries have no such options.
FIXED = ("-O3", "-o=-", "-mtriple=", "-mcpu=", "-mattr=")
NO_FUSION = "-fp-contract=off"  # Triton's `enable_fp_fusion=False`
# Triton sets the start of the pipeline and both schedulers' switches when it reads MIR.
SET_FOR_MIR = ("-start-before=", "-enable-misched=", "-enable-post-misched=")
# What Triton adds for a target when it compiles the code that ships.
SHIPPED_FLAGS = {"gfx1250": ["-amdgpu-anti-hints-for-va-vdst"]}
# llvm::cl::ParseCommandLineOptions
PARSE_OPTIONS = "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamEPNS_3vfs10FileSystemES2_b"
ParseOptions = ctypes.CFUNCTYPE(c_bool, c_int, c_void_p, c_char_p, c_size_t, c_void_p, c_void_p, c_char_p, c_bool)
UNSUPPORTED = "error: this release of Triton cannot be given flags; optsched works with Triton 3.9"


class CodegenOptions(ctypes.Structure):
    """What `triton_amdgpu_compile` takes."""

    _fields_ = (
        ("abi_version", ctypes.c_uint32),
        *((name, c_char_p) for name in ("triple", "processor", "features", "abi", "flags", "disabled_passes")),
        *((name, c_bool) for name in ("fuse", "disable_optimization", "canonicalize_gep", "dump_ir", "timing")),
    )


def set_options(parser: int, flags: list[str]) -> None:
    """Triton's own interface takes only boolean flags, and LLVM's C interface passes over a wrong one in silence."""
    words = [word.encode() for word in ("llc", *flags)]
    # No overview, and no stream for errors, so that it prints them and exits.
    ParseOptions(parser)(len(words), (c_char_p * len(words))(*words), b"", 0, None, None, None, False)


def address_of(library: str, name: str) -> int:
    """Where a function that the library exports has been loaded."""
    function = getattr(ctypes.CDLL(library), name, None) or sys.exit(UNSUPPORTED)
    return ctypes.cast(function, c_void_p).value or 0


def offset_of(library: str, name: str) -> int:
    """Where a function lies in a library, by its ELF symbol table, which also lists those that are not exported."""
    with Path(library).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as elf:
        headers, count = struct.unpack_from("<40xQ12xH", elf)
        sections = list(struct.iter_unpack("<4xI16xQQI20x", elf[headers : headers + 64 * count]))
        for kind, start, size, link in sections:
            if kind == 2:  # SHT_SYMTAB, whose link is the section that holds its names
                names = sections[link][1]
                wanted = elf.find(f"\0{name}\0".encode(), names) + 1 - names
                for symbol, offset in struct.iter_unpack("<I4xQ8x", elf[start : start + size]):
                    if symbol == wanted:
                        return int(offset)
    sys.exit(UNSUPPORTED)


def triple_of(target: str) -> str:
    """gfx942 has the subarchitecture 9.42, and gfx9-4-generic has 9.4."""
    name = target.removeprefix("gfx")
    numbers = name.split("-")[:-1] if name.endswith("-generic") else [name[:-2], name[-2:]]
    return f"amdgpu{'.'.join(numbers)}-amd-amdhsa"


def run_shipping(library: str, flags: list[str], path: str, target: str, features: str, fuse: bool) -> bytes:
    """The build that compiles what Triton's users run. It exports only an entry point for IR."""
    if path.endswith(".mir"):
        sys.exit("error: the LLVM that Triton ships code with cannot read MIR; its other one, triton-mir, can")
    given = {flag.partition("=")[0] for flag in flags}
    flags = [*flags, *(flag for flag in SHIPPED_FLAGS.get(target, ()) if flag not in given)]
    base = address_of(library, "triton_amdgpu_compile") - offset_of(library, "triton_amdgpu_compile")
    set_options(base + offset_of(library, PARSE_OPTIONS), flags)
    options = CodegenOptions(1, triple_of(target).encode(), target.encode(), features.encode(), b"", fuse=fuse)
    source, output, size, error = Path(path).read_bytes(), c_char_p(), c_size_t(), c_char_p()
    results = map(ctypes.byref, (options, output, size, error))
    if ctypes.CDLL(library).triton_amdgpu_compile(source, c_size_t(len(source)), *results):
        sys.exit((error.value or b"").decode(errors="replace").removeprefix("triton-amd-codegen: "))
    return output.value or b""


def run_core(library: str, flags: list[str], path: str, target: str, features: str, fuse: bool) -> bytes:
    """The build behind TRITON_DUMP_MIR and TRITON_SWAP_MIR."""
    spec = importlib.util.spec_from_file_location("libtriton", library)
    assert spec and spec.loader
    triton = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(triton)
    triton.llvm.init_targets()
    set_options(address_of(library, PARSE_OPTIONS), [flag for flag in flags if not flag.startswith(SET_FOR_MIR)])
    if path.endswith(".bc"):
        sys.exit("error: Triton's LLVM reads only textual IR; convert the bitcode with llvm-dis")
    machine = triple_of(target), target, features
    if path.endswith(".mir"):
        schedule = "-enable-misched=false" not in flags
        output: str = triton.llvm.translate_mir_to_asm(path, *machine, [], fuse, False, schedule)
    else:
        output = triton.llvm.translate_to_asm(Path(path).read_text("utf-8"), *machine, [], fuse, False, False)
    return output.encode()


def machine_in(flags: list[str]) -> tuple[str, str]:
    """The GPU and its features. As in llc, lists of features are joined."""
    gpus, features = ([x.removeprefix(key) for x in flags if x.startswith(key)] for key in ("-mcpu=", "-mattr="))
    return "".join(gpus[-1:]), ",".join(features)


def main(library: str, *arguments: str) -> None:
    run = run_shipping if "codegen" in Path(library).name else run_core
    *flags, path = (*arguments, "") if arguments == ("--version",) else arguments  # LLVM prints that, and exits
    for_llvm = [flag for flag in flags if not flag.startswith((*FIXED, NO_FUSION))]
    sys.stdout.buffer.write(run(library, for_llvm, path, *machine_in(flags), fuse=NO_FUSION not in flags))


if __name__ == "__main__":
    main(*sys.argv[1:])
