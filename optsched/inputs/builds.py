"""Reads the assembly that was made from a MIR file, and gives each region its part of it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from optsched.core.code import Build, Launch
from optsched.core.errors import InputError
from optsched.final.builds import compiled_kernel
from optsched.final.loops import check_choice
from optsched.final.surroundings import Surroundings
from optsched.formats.assembly import parse_assembly
from optsched.formats.mir.syntax import MirFile, MirRegion
from optsched.inputs.compiled import entry_launch, machine_for
from optsched.inputs.matching import MirLoops
from optsched.inputs.options import LoadOptions
from optsched.llvm.mir_runs import spilled_registers
from optsched.program.assembly.hot import Part
from optsched.program.assembly.paths import PathChoice


class Compilation(NamedTuple):
    builds: list[Build]  # one for each region
    parts: list[Part]  # the hot loops of all the kernels


class BuildReader:
    def __init__(self, mir: MirFile, regions: Sequence[MirRegion], options: LoadOptions) -> None:
        self.machine = machine_for(regions[0].region, options)
        self._path, self._regions, self._options = mir.path, regions, options
        self._entry = entry_launch(mir)
        functions = {each.function.name: each.function for each in regions}
        self._loops = {name: MirLoops(each) for name, each in functions.items()}
        self._choice = PathChoice(tuple(options.through), tuple(options.skip))
        self._known: dict[tuple[str, bool], Compilation] = {}  # by the assembly, and whether it was read as stock

    def read(self, assembly: str, maker: str, *, ships: bool = False, is_stock: bool = False) -> Compilation:
        """Raises InputError if this is not the regions' code. Only stock code keeps what a rewrite needs to know."""
        is_stock &= self._options.may_rewrite
        key = assembly, is_stock or (assembly, True) in self._known
        if key not in self._known:
            self._known[key] = self._read(assembly, maker, is_stock)
        builds, parts = self._known[key]
        return Compilation([structs.replace(each, maker=maker, ships=ships) for each in builds], parts)

    def check_choice(self, stock: Compilation | None) -> None:
        """`--through` and `--skip` name blocks of the stock code."""
        if stock is None and any(self._choice):
            raise InputError("--through and --skip choose a path in compiled code, and none is at hand", self._path)
        check_choice(self._choice, stock.parts if stock else [], self._path)

    def _read(self, assembly: str, maker: str, is_stock: bool) -> Compilation:
        listing, spilled = parse_assembly(assembly, maker), spilled_registers(assembly)
        if listing.target and self._options.machine is None and listing.target != self.machine.target:
            raise InputError(f"its assembly is for {listing.target}")
        functions = {each.name: each for each in listing.functions}
        given = Launch(self._options.workgroup_waves, self._options.lds)
        bare: dict[str, Build] = {}
        by_block: dict[tuple[str, int], Build] = {}
        parts: list[Part] = []
        for name, loops in self._loops.items():
            if name not in functions:
                raise InputError(f"its assembly has no function named {name}")
            kernel = compiled_kernel(functions[name], self.machine, maker, given, self._entry, self._choice)
            kernel = kernel._replace(build=structs.replace(kernel.build, spills=spilled.get(name, 0)))
            around = Surroundings(functions[name], self.machine, maker) if is_stock else None
            by_part = {id(part): kernel.with_part(part, self.machine, around) for part in kernel.parts}
            by_block |= {(name, block): by_part[id(part)] for block, part in loops.in_assembly(kernel.parts).items()}
            bare[name] = kernel.build
            parts += kernel.parts
        places = ((each.function.name, each.block.number) for each in self._regions)
        return Compilation([by_block.get(place, bare[place[0]]) for place in places], parts)
