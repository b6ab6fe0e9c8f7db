"""The LLVM inside Triton, behind llc's command line: `triton_llc.py LIBTRITON [FLAG...] INPUT`.

This runs as a process of its own, because LLVM aborts on an error and its options last for the life of a process.
It loads Triton's library alone, which takes a tenth of the time of `import triton`. Output goes to standard output.
"""

import ctypes
import importlib.util
import sys
from pathlib import Path
from typing import Any

# Triton fixes these itself, and its library has no such options.
FIXED = ("-O3", "-o=-", "-mtriple=")
# llvm::cl::ParseCommandLineOptions
PARSE_OPTIONS = "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamEPNS_3vfs10FileSystemES2_b"


def load(library: str) -> Any:
    spec = importlib.util.spec_from_file_location("libtriton", library)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.llvm.init_targets()
    return module


def set_options(library: str, flags: list[str]) -> None:
    """Triton's own interface takes only boolean flags, and LLVM's C interface passes over a wrong one in silence."""
    parse = getattr(ctypes.CDLL(library), PARSE_OPTIONS, None)
    if parse is None:
        sys.exit("error: this release of Triton cannot be given flags; optsched works with Triton 3.9")
    words = [word.encode() for word in ("llc", *flags)]
    # No overview, and no stream for errors, so that it prints them and exits.
    parse(len(words), (ctypes.c_char_p * len(words))(*words), b"", ctypes.c_size_t(0), None, None, None, False)


def main(library: str, *arguments: str) -> None:
    triton = load(library)
    if arguments == ("--version",):
        set_options(library, ["--version"])
    *flags, path = arguments
    own = dict(flag.split("=", 1) for flag in flags if flag.startswith(("-mcpu=", "-mattr=")))
    # Triton sets the start of the pipeline and both schedulers' switches when it reads MIR.
    set_by_triton = (*FIXED, *own, "-start-before=", "-enable-misched=", "-enable-post-misched=")
    set_options(library, [flag for flag in flags if not flag.startswith(set_by_triton)])
    machine = triton.amd.get_target_triple(own["-mcpu"]), own["-mcpu"], own.get("-mattr", "")
    if path.endswith(".bc"):
        sys.exit("error: Triton's LLVM reads only textual IR; convert the bitcode with llvm-dis")
    if path.endswith(".mir"):
        schedule = "-enable-misched=false" not in flags
        output = triton.llvm.translate_mir_to_asm(path, *machine, [], True, False, schedule)
    else:
        output = triton.llvm.translate_to_asm(Path(path).read_text("utf-8"), *machine, [], True, False, False)
    sys.stdout.buffer.write(output.encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
