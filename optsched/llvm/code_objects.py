"""Machine code as text: a code object, an offload bundle, or a host's object or library that holds some."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from optsched.core.errors import InputError
from optsched.formats.bundles import chosen_gpu
from optsched.isa.names import GPU
from optsched.leftovers import temporary_folder
from optsched.llvm.compiler import NO_COMPILER, UNKNOWN_TARGET
from optsched.llvm.tools import run_tool, tools

_ELF = b"\x7fELF"
_COMPRESSED = b"CCOB"
_BUNDLE = re.compile(rb"__CLANG_OFFLOAD_BUNDLE__|CCOB[\1-\x09]\0")
_BUNDLER = "clang-offload-bundler"
_MACHINE, _AMD_GPU = slice(18, 20), b"\xe0\x00"  # in an ELF header
_OFFLOADING_SECTIONS = (b".hip_fatbin", b".llvm.offloading")
_UNDECODED = "\t.long 0x"
_GPU = slice(48, 49)  # the first byte of the ELF header's flags
_FLAGS = re.compile(rf"^ *Flags: .*?({GPU})(.*)", re.MULTILINE)


class NoGpuCodeError(InputError):
    """A binary for another processor."""


class _CodeObject(NamedTuple):
    file: Path
    gpu: str
    without_xnack: bool
    notes: str  # its metadata, as YAML


def disassembled(content: bytes, path: Path, target: str | None, llc: str | None, notes: list[str]) -> str:
    """The code for one GPU, with its kernel descriptors and metadata. Of several, `target` chooses."""
    with temporary_folder() as folder:
        tool = _Tools(path, llc, folder)
        objects = [_described(each, tool) for each in _unbundled(content, tool)]
        gpu = chosen_gpu(list(dict.fromkeys(each.gpu for each in objects)), target, path, notes)
        alike = [each for each in objects if each.gpu == gpu]
        # A library has a code object for each source file, and may have each again for the other setting of XNACK.
        return "\n".join(_text(each, tool) for each in alike if each.without_xnack == alike[0].without_xnack)


class _Tools(NamedTuple):
    path: Path  # the user's file
    llc: str | None
    folder: Path

    def run(self, name: str, arguments: Sequence[str], expected: str = "") -> str:
        """The output of the first release that succeeds, and prints what is `expected`."""
        complaints = []
        for program in tools(name, self.llc):
            output, said, failure = run_tool([program, *arguments], folder=self.folder)
            text = output.decode(errors="replace")
            if not failure and UNKNOWN_TARGET not in said and re.search(expected, text, re.MULTILINE):
                return text
            cause = re.sub(r"^.*?(error|warning): ('\S+': )?", "", said.strip().partition("\n")[0]) or failure
            complaints.append(f"{program.name} cannot read it: {cause[:200] or 'it may be for a later LLVM'}")
        package = "clang-tools-22" if name == _BUNDLER else "llvm-22"
        advice = f"install it (`apt install {package}`), or put ROCm's `llvm/bin` on the path"
        if self.llc == NO_COMPILER:
            advice = f"leave out `--llc {NO_COMPILER}`"
        raise InputError(complaints[0] if complaints else f"reading this needs {name}; {advice}", self.path)


def _is_code_object(content: bytes) -> bool:
    return content.startswith(_ELF) and content[_MACHINE] == _AMD_GPU


def _unbundled(content: bytes, tool: _Tools) -> list[Path]:
    (file := tool.folder / "input").write_bytes(content)
    if _is_code_object(content):
        return [file]
    if content.startswith(_ELF):
        if not any(name in content for name in _OFFLOADING_SECTIONS):
            raise NoGpuCodeError("this binary holds no code for an AMD GPU", tool.path)
        if _COMPRESSED in content and b".hip_fatbin" in content:
            tool.run("llvm-objcopy", ["--dump-section=.hip_fatbin=bundles", file.name])
            content = (tool.folder / "bundles").read_bytes()
    else:  # llvm-objdump looks for a bundle only within a host's object
        tool.run("llvm-objcopy", ["-Ibinary", "-Oelf64-x86-64", "--rename-section=.data=.hip_fatbin", file.name])
    bundles = [] if content.startswith(_ELF) else list(_bundles(content))
    if any(each.startswith(_COMPRESSED) for each in bundles):  # llvm-objdump 22 extracts the wrong bytes from these
        for number, bundle in enumerate(bundles):
            _unpack(bundle, f"{file.name}.{number}", tool)
    else:
        tool.run("llvm-objdump", ["--offloading", file.name], "^Extracting")
    members = sorted(tool.folder.glob("input.*"), key=lambda each: (len(each.name.split(".")[1]), each.name))
    if found := [each for each in members if _is_code_object(each.read_bytes())]:
        return found
    raise NoGpuCodeError("it holds no machine code for an AMD GPU; if built with -fgpu-rdc, link it first", tool.path)


def _bundles(content: bytes) -> Iterator[bytes]:
    """A library has one for each source file, end to end. From its second version, a compressed one gives its size."""
    found = _BUNDLE.search(content)
    while found:
        start = found.start()
        width = {b"\2": 4, b"\3": 8}.get(content[start + 4 : start + 5], 0)
        size = int.from_bytes(content[start + 8 : start + 8 + width], "little")
        found = _BUNDLE.search(content, min(start + max(size, 1), len(content)))
        yield content[start : start + size if size else found and found.start()]


def _unpack(bundle: bytes, prefix: str, tool: _Tools) -> None:
    (tool.folder / "bundle").write_bytes(bundle)
    common = ["--type=o", "--input=bundle"]
    for number, name in enumerate(sorted(tool.run(_BUNDLER, [*common, "--list"]).split())):
        if "amdgcn" in name:
            tool.run(_BUNDLER, [*common, "--unbundle", f"--targets={name}", f"--output={prefix}.{number}"])


def _described(file: Path, tool: _Tools) -> _CodeObject:
    if file.read_bytes()[_GPU] == b"\0":
        raise InputError("it was built for no particular GPU: give -mcpu to llc or to the assembler", tool.path)
    text = tool.run("llvm-readelf", ["--file-header", "--notes", file.name], _FLAGS.pattern)
    gpu, features = _FLAGS.findall(text)[0]
    metadata = re.search(r"^ *---\n.*?^\.\.\.$", text, re.MULTILINE | re.DOTALL)
    if not metadata and "NT_AMDGPU_METADATA" in text:
        raise InputError("its metadata is damaged", tool.path)
    return _CodeObject(file, gpu, "xnack-" in features, metadata[0] if metadata else "")


def _text(code: _CodeObject, tool: _Tools) -> str:
    flags = [f"--mcpu={code.gpu}", code.file.name]
    if re.search(r"\.wavefront_size: +64", code.notes):
        flags.append("--mattr=+wavefrontsize64")
    code_flags = ["--disassemble", "--line-numbers", "--symbolize-operands", *flags]
    listing = tool.run("llvm-objdump", code_flags)
    if _UNDECODED in listing:  # later releases use halves of registers on GPUs for which earlier ones do not expect it
        with suppress(InputError):
            with_halves = tool.run("llvm-objdump", [*code_flags, "--mattr=+real-true16"])
            listing = min(listing, with_halves, key=lambda each: each.count(_UNDECODED))
    descriptors, symbols = "", tool.run("llvm-objdump", ["--syms", code.file.name])
    if ".kd\n" in symbols:
        descriptors = tool.run("llvm-objdump", ["--disassemble", "--section=.rodata", *flags])
    # The listing is first, so that its lines have the numbers that the user's own run of that command gives.
    declaration = f'.amdgcn_target "amdgcn-amd-amdhsa--{code.gpu}{":xnack-" if code.without_xnack else ""}"'
    return "\n".join([listing, symbols, descriptors, declaration, code.notes, ""])
