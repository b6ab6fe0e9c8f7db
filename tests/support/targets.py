"""A kernel for any target, and occupancy as LLVM reports it."""

import random
import re
import shutil
import subprocess

import pytest
from support.compilers import CASES

from optsched.core.code import Launch
from optsched.formats.assembly import parse_assembly
from optsched.isa.names import gpu_and_features, gpu_flags
from optsched.machine import load_machine
from optsched.machine.occupancy import allocated_occupancy
from optsched.program.assembly.usage import allocation_of, launch_of

_PROBE = """@lds{n} = addrspace(3) global [{lds} x i8] poison
define amdgpu_kernel void @k{n}() "amdgpu-flat-work-group-size"="{threads},{threads}" {{
  call void asm sideeffect "", "{operand}~{{v{vgpr}}},~{{s{sgpr}}},~{{vcc}}{agpr}"({argument})
  ret void
}}
"""


def tiles_ir(target, tiles=2):
    if not shutil.which("clang-22"):
        pytest.skip("needs clang-22")
    gpu, features = gpu_and_features(target)
    flags = [f"-mcpu={gpu}", *(f"-m{each[1:]}" for each in features.split(",") if each), f"-DTILES={tiles}"]
    flags += [f"-DWAVE64={int('wave64' in target)}", "-cl-std=CL2.0", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-O3"]
    flags += ["-mllvm", "-amdgpu-internalize-symbols", "-emit-llvm", "-S", "-o-"]
    return subprocess.check_output(["clang-22", *flags, CASES / "tiles.cl"], text=True)


def occupancies(compiler, target, count):
    """For random kernels that can launch: the waves that we read from the assembly, LLVM's, and what was asked for."""
    rng, registers = random.Random(target), load_machine(target).registers
    kernels = []
    for number in range(count):
        lds = rng.choice([0, 512 * rng.randint(1, 128)])
        kernels.append(
            _PROBE.format(
                n=number,
                lds=lds or 4,
                threads=registers.lanes * rng.choice([1, 2, 3, 4, 4]),
                vgpr=rng.randrange(rng.choice([32, 96, 256])),
                sgpr=rng.randrange(96),
                agpr=f",~{{a{rng.randrange(128)}}}" * (bool(registers.agprs) and rng.random() < 0.5),
                operand="s," * bool(lds),
                argument=f"ptr addrspace(3) @lds{number}" * bool(lds),
            )
        )
    text = compiler.run("".join(kernels), ".ll", ["-mtriple=amdgcn-amd-amdhsa", *gpu_flags(target)])
    listing = parse_assembly(text, "probes.s")
    assert listing.target == target
    machine, stated = load_machine(target), re.findall(r"; Occupancy: (\d+)", text)
    for function, waves, kernel in zip(listing.functions, stated, kernels, strict=True):
        launch = launch_of(function, machine, Launch(), Launch())
        ours = allocated_occupancy(machine.tables, allocation_of(function, machine), launch)
        if ours.workgroups:
            yield ours, int(waves), kernel
