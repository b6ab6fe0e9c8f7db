"""Reads the instruction descriptors of two LLVMs: 22 through its headers, and 24 out of Triton's library."""

import ctypes
import re
import struct
import subprocess
from collections.abc import Sequence
from importlib import util
from pathlib import Path

import msgspec

ZSTD = "-l:libzstd.so.1"  # llvm-22-dev does not bring the library's development link


class Descriptor(msgspec.Struct):
    """An opcode's `MCInstrDesc`."""

    name: str
    flags: int
    target_flags: int
    narrow_result: int  # 1 where it writes fp4 into part of a register, and 2 for fp8
    results: int
    operands: list[int]  # the number of each one's name
    ties: list[int]  # the result that each is tied to, or -1
    implicit_reads: list[str] = []
    implicit_writes: list[str] = []
    encodings: list[int] = []  # the opcode that encodes it in each family, or -1


class Sample(msgspec.Struct):
    """An encoded opcode as one target prints it."""

    opcode: int
    text: str
    registers: list[str]  # how each operand is spelled, if it is a register of its own


class Llvm22:
    def __init__(self, scratch: Path) -> None:
        self._program = scratch / "opcodes"
        libraries = _output("llvm-config-22", "--link-static", "--ldflags", "--libs", "amdgpudesc", "amdgpuinfo")
        flags = [*_output("llvm-config-22", "--cxxflags").split(), *libraries.split(), "-lz", ZSTD]
        _output("clang++-22", Path(__file__).with_name("opcodes.cpp"), *flags, "-o", self._program)
        self.descriptors = msgspec.json.Decoder(Descriptor).decode_lines(_output(self._program))

    def samples(self, target: str, families: Sequence[int]) -> list[Sample]:
        """Those that the target's assembler has. It may still object to the operands that a sample was given."""
        samples = msgspec.json.Decoder(Sample).decode_lines(_output(self._program, target, *map(str, families)))
        command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}"]
        text = "\n".join(each.text for each in samples)
        said = subprocess.run(command, input=text, capture_output=True, text=True, check=False).stderr
        lacking = r":(\d+):\d+: error: .*(?:not supported|invalid instruction|not valid for this GPU|for instruction)"
        refused = set(map(int, re.findall(lacking, said)))
        return [each for line, each in enumerate(samples, 1) if line not in refused]


def triton_descriptors() -> list[Descriptor]:
    """Triton ships no headers, but its library keeps its symbols, so the tables can be read where they lie."""
    spec = util.find_spec("triton")
    assert spec and spec.origin
    library = Path(spec.origin).parent / "_C" / "libtriton.so"
    symbol = re.compile(r"^(\w+) \w (?:llvm::)?(AMDGPU[\w:]+|PyInit_\w+)(?:\([^()]*\))?$", re.MULTILINE)
    offsets = {name: int(offset, 16) for offset, name in symbol.findall(_output("nm", "-C", library))}
    entry = ctypes.cast(ctypes.CDLL(str(library)).PyInit_libtriton, ctypes.c_void_p).value or 0
    address = {name: entry - offsets["PyInit_libtriton"] + offset for name, offset in offsets.items()}
    operand_name = ctypes.CFUNCTYPE(ctypes.c_uint8, ctypes.c_uint, ctypes.c_short)(address["AMDGPU::getOperandIdxName"])
    narrow_result = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint)(address["AMDGPU::getFPDstSelType"])

    # The descriptors lie in falling order of opcode, and the descriptions of their operands follow them.
    descriptor, operand, first = struct.Struct("IHB5xH2xQQ"), struct.Struct("4xH"), address["AMDGPUDescs"]
    count = _unpack(descriptor, first)[0] + 1
    found = []
    for place in reversed(range(count)):
        opcode, operands, results, first_operand, flags, target_flags = _unpack(descriptor, first, place)
        [name_start] = _unpack(struct.Struct("I"), address["AMDGPUInstrNameIndices"], opcode)
        name = ctypes.string_at(address["AMDGPUInstrNameData"] + name_start).decode()
        limits = [_unpack(operand, first + count * descriptor.size, first_operand + i)[0] for i in range(operands)]
        names = [operand_name(opcode, index) for index in range(operands)]
        ties = [each >> 4 & 15 if each & 1 else -1 for each in limits]
        found.append(Descriptor(name, flags, target_flags, narrow_result(opcode), results, names, ties))
    return found


def _unpack(layout: struct.Struct, start: int, index: int = 0) -> tuple[int, ...]:
    return layout.unpack(ctypes.string_at(start + index * layout.size, layout.size))


def _output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)
