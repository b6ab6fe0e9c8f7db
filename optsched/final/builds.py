"""A compilation's assembly as the `Build`s that regions keep, and those builds as figures."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec import structs

from optsched.core.code import Build, Code, Launch
from optsched.core.compiled import Compiled
from optsched.core.final import Final
from optsched.core.region import Origin, Region
from optsched.final.code import bodies_of, code_of, keep_links
from optsched.final.compiled_loop import CompiledLoop
from optsched.final.surroundings import Surroundings
from optsched.formats.assembly.syntax import Function
from optsched.machine import Machine
from optsched.machine.loading import saved_machine, saved_text
from optsched.machine.occupancy import allocated_occupancy
from optsched.program.assembly.hot import Part, hot_parts
from optsched.program.assembly.paths import PathChoice
from optsched.program.assembly.region import body_region
from optsched.program.assembly.usage import allocation_of, launch_of


class CompiledKernel(NamedTuple):
    build: Build  # with no code
    parts: Sequence[Part]  # its hot loops, or its largest block

    def with_part(self, part: Part, machine: Machine, around: Surroundings | None = None) -> Build:
        """Code that a better order is to be looked for needs what lies `around` it."""
        code = code_of(part, machine, self.build.allocation, self.build.launch)
        return structs.replace(self.build, code=around.added_to(code) if around else code, is_loop=part.body.loop)


def compiled_kernel(
    function: Function, machine: Machine, maker: str, given: Launch, entry: Launch, choice: PathChoice | None = None
) -> CompiledKernel:
    """`given` and `entry` are as for `launch_of`."""
    launch = launch_of(function, machine, given, entry)
    build = Build(maker=maker, machine=saved_text(machine), allocation=allocation_of(function, machine), launch=launch)
    return CompiledKernel(build, hot_parts(function, machine, maker, choice=choice))


def machine_of_build(build: Build, region: Region) -> Machine:
    return saved_machine(region.machine, build.machine)


def figures_of(build: Build, region: Region) -> Compiled:
    """On the machine of the region that keeps it."""
    machine, allocation = machine_of_build(build, region), build.allocation
    waves = allocated_occupancy(
        machine.tables, allocation, build.launch, bool(build.code and build.code.ping_pong)
    ).waves
    registers = machine.registers.vector_count(allocation.vgprs, allocation.agprs)
    if build.code is None:
        return Compiled(waves, registers, allocation.scratch, build.spills, None)
    one_wave, final = _timed(msgspec.json.encode(build.code), region.machine, build.is_loop)
    final = structs.replace(final, maker=build.maker, ships=build.ships)
    return Compiled(waves, registers, allocation.scratch, build.spills, one_wave, final)


def compiled_loop_of(region: Region) -> CompiledLoop | None:
    """Its own code if it is assembly, and otherwise the stock code that holds it."""
    if region.code is not None:
        return CompiledLoop.of(region)
    build = region.builds.stock if region.builds else None
    return _compiled(build.code, region.machine, build.is_loop) if build and build.code else None


def stock_loop(region: Region) -> Region | None:
    """The compiled loop that holds a region of MIR, as a region of assembly."""
    build = region.builds and region.builds.stock
    if not build or build.code is None:
        return None
    machine = machine_of_build(build, region)
    body = bodies_of(build.code, machine, build.maker, loop=build.is_loop)[0]
    depth = region.origin.loop_depth if build.is_loop else 0
    origin = Origin(build.maker, region.origin.function, build.code.blocks[0].name, depth)
    loop = body_region(body, f"{region.name} as compiled", origin, machine)
    keep_links(build.code, body)
    return loop.replace(code=build.code) if loop.size else None


@lru_cache(maxsize=32)
def _timed(encoded: bytes, machine_name: str, is_loop: bool) -> tuple[float, Final]:
    """The regions of a loop have the same builds, and strategies often end in the same code."""
    compiled = _compiled(msgspec.json.decode(encoded, type=Code), machine_name, is_loop)
    return compiled.on_one_wave(compiled.routes[0]).cycles, compiled.final()


def _compiled(code: Code, machine_name: str, is_loop: bool) -> CompiledLoop:
    machine = saved_machine(machine_name, code.machine)
    return CompiledLoop(code, machine, bodies_of(code, machine, "compiled code", loop=is_loop))
