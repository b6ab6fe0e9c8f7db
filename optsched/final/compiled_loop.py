"""A compiled loop with its machine and its launch, ready to be timed on one wave or on a whole CU."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from msgspec import structs

from optsched.core.code import SIMDS, Code
from optsched.core.errors import InputError
from optsched.core.final import Final
from optsched.core.region import Region
from optsched.final.adapter import cu_figures, lone_wave_figures, operations_of
from optsched.final.assumptions import cu_assumptions
from optsched.final.code import bodies_of
from optsched.machine import Machine
from optsched.machine.loading import saved_machine
from optsched.machine.occupancy import Occupancy, allocated_occupancy, unused_limit
from optsched.program.assembly.body import Body
from optsched.timing.cu.floors import Floors, floors_of
from optsched.timing.cu.program import Operation, Program, program_of
from optsched.timing.cu.setup import ONE_WAVE, Figures, Waves
from optsched.timing.cu.simulator import Run, Span, cycles_of, simulate, timeline

ONE_WAVE_FLOOR = "one wave in its best order"
NEAR_A_FLOOR = 0.85  # of the cycles; a resource that needs as much is what limits the loop
LARGE_STALL = 0.1  # of the cycles
_WORK = ("issuing", "unit busy", "other waves")  # in these, some wave has the SIMD at work


class Route(NamedTuple):
    """One of `Code.ways`, decoded and ready to simulate."""

    body: Body
    share: float  # of the iterations
    operations: list[Operation]
    program: Program


def route_of(body: Body, machine: Machine, share: float = 1.0) -> Route:
    operations = operations_of(body, machine)
    return Route(body, share, operations, program_of(operations, loop=body.loop))


class CompiledLoop:
    """A loop or a block. Where a trace saw several ways round it, each is timed apart and counts by its share."""

    def __init__(self, code: Code, machine: Machine, bodies: Sequence[Body], *, in_loop: bool = False) -> None:
        """`in_loop` is for code that lies in a loop, but is timed in one pass."""
        self.code, self.machine = code, machine
        self.routes = [route_of(body, machine, way.share) for body, way in zip(bodies, code.ways, strict=True)]
        self.is_loop = bodies[0].loop
        self.figures = cu_figures(machine.tables)
        self.lone_figures = lone_wave_figures(machine.tables, in_loop=in_loop or self.is_loop)

    @classmethod
    def of(cls, region: Region) -> Self:
        if region.code is None:
            raise InputError(f"{region.name} is not compiled code; give assembly or a thread trace")
        machine = saved_machine(region.machine, region.code.machine)
        bodies = bodies_of(region.code, machine, region.origin.file, loop=bool(region.loop))
        return cls(region.code, machine, bodies, in_loop=region.in_loop)

    @cached_property
    def occupancy(self) -> Occupancy:
        """What fits, whatever number of waves the launch asks for."""
        return allocated_occupancy(self.machine.tables, self.code.allocation, self.code.launch, self.code.ping_pong)

    @cached_property
    def waves(self) -> Waves:
        """Those that run; none if the kernel cannot launch."""
        fitting, asked = self.occupancy, self.code.launch.waves
        total = SIMDS * asked if asked else fitting.cu_waves
        return Waves(total, fitting.workgroup_waves, self.code.ping_pong and total >= fitting.workgroup_waves)

    @cached_property
    def runs(self) -> list[Run]:
        """Of each route, on the CU."""
        return [simulate(each.program, self.figures, self.waves) for each in self.routes] if self.waves.total else []

    @cached_property
    def floors(self) -> list[Floors]:
        return [floors_of(each.operations, self.figures, self.waves, loop=self.is_loop) for each in self.routes]

    @cached_property
    def floors_of_any_rewrite(self) -> list[Floors]:
        """A rewrite may also split packed instructions."""
        if not any(step.timing.slot == "packed" for each in self.routes for step in each.body.steps):
            return self.floors
        figures, waves = self.figures, self.waves
        return [floors_of(each.operations, figures, waves, loop=self.is_loop, splitting=True) for each in self.routes]

    def on_one_wave(self, route: Route) -> Run:
        """Alone on its SIMD, as a region is timed."""
        return simulate(route.program, self.lone_figures, ONE_WAVE)

    def cycles(self, figures: Figures | None = None, reordered: Route | None = None) -> float:
        """On the CU, with other figures or with a reordering of the commonest route."""
        figures, routes = figures or self.figures, [reordered or self.routes[0], *self.routes[1:]]
        return self._mean(
            at_least(
                cycles_of(each.program, figures, self.waves),
                floors_of(each.operations, figures, self.waves, loop=self.is_loop),
            )
            for each in routes
        )

    def timeline(self, iterations: int = 2) -> list[list[Span]]:
        """What each wave of one SIMD does. A span's position is a place in `routes[0].body.steps`."""
        return timeline(self.routes[0].program, self.figures, self.waves, iterations) if self.waves.total else []

    def final(self, best: float | None = None, one_wave_bound: float = 0) -> Final:
        """With the cycles of the best rewrite found, and a bound on one wave's cycles along the commonest route."""
        code, fitting = self.code, self.occupancy
        facts = Final(
            waves=self.waves.on_busiest_simd,
            registers=self._registers,
            spill_bytes=code.allocation.scratch,
            copies=sum(step.statement.is_copy for step in self.routes[0].body.steps),
            cu_waves=self.waves.total,
            workgroup_waves=fitting.workgroup_waves,
            lds_bytes=code.launch.lds_bytes,
            occupancy_limit=self._occupancy_limit(),
            too_many_waves=self._too_many_waves(),
            unused_limit=unused_limit(self.machine.tables, code.allocation, code.launch),
            cannot_launch="" if fitting.workgroups else fitting.limit,
            ping_pong=self.waves.ping_pong,
            path=tuple(code.blocks[each].name for each in code.ways[0].blocks),
            left_out=code.left_out,
            assumptions=tuple(cu_assumptions(self.routes[0].operations, self.machine, code, fitting)),
            accuracy=self.machine.accuracy,
            error=self.machine.tables.cu.error_percent / 100 or None,
            untimed_matrix=self.machine.lacks_matrix_timing
            and any(step.timing.slot == "matrix" for step in self.routes[0].body.steps),
            searched=best is not None,
        )
        return self._timed(facts, best, one_wave_bound) if self.waves.total else facts

    @property
    def _registers(self) -> int:
        return self.machine.registers.vector_count(self.code.allocation.vgprs, self.code.allocation.agprs)

    def _occupancy_limit(self) -> str:
        fitting = self.occupancy
        if self.code.launch.waves:
            return "--waves"
        if fitting.limit == "registers" and self.machine.registers.waves(self._registers) > fitting.waves:
            return f"the {self.code.allocation.vector} registers that its descriptor reserves"  # as LLVM caps waves
        return fitting.limit if fitting.workgroups else ""

    def _too_many_waves(self) -> str:
        fitting = self.occupancy
        is_over = 0 < fitting.waves < (self.code.launch.waves or 0)
        return f"the most that fit is {fitting.waves}, set by {fitting.limit}" * is_over

    def _timed(self, facts: Final, best: float | None, one_wave_bound: float) -> Final:
        cycles = self._mean(map(at_least, (each.cycles for each in self.runs), self.floors))
        best = min(cycles, best or cycles)
        certain = [each.shared | each.own for each in self.floors_of_any_rewrite]
        floors = self.means(sure | each.assumed for sure, each in zip(certain, self.floors, strict=True))
        if one_wave_bound:
            others = (max(each.own.values(), default=0) for each in self.floors_of_any_rewrite[1:])
            floors[ONE_WAVE_FLOOR] = min(self._mean([one_wave_bound, *others]), best)
        spent = self.means(each.by_cause() for each in self.runs)
        spent = largest_first({cause: each * cycles / sum(spent.values()) for cause, each in spent.items()})
        floors = largest_first(floors)
        matrix = self._mean(sum(each.timing.matrix_cycles for each in route.operations) for route in self.routes)
        return structs.replace(
            facts,
            cycles=round(cycles, 2),
            bound=round(self._mean(max(each.values(), default=0) for each in certain), 2),
            best=round(best, 2),
            mfma_use=round(min(1.0, matrix * self.waves.total / SIMDS / cycles), 4),
            limit=_limit(cycles, floors, spent),
            spent=spent,
            floors=floors,
        )

    def _mean(self, values: Iterable[float]) -> float:
        return sum(route.share * value for route, value in zip(self.routes, values, strict=True))

    def means(self, tables: Iterable[Mapping[str, float]]) -> dict[str, float]:
        """Over the routes, from a table for each."""
        sums: defaultdict[str, float] = defaultdict(float)
        for route, table in zip(self.routes, tables, strict=True):
            for name, value in table.items():
                sums[name] += route.share * value
        return sums


def largest_first(cycles: Mapping[str, float]) -> dict[str, float]:
    """Rounded, as results give them."""
    return {name: round(each, 2) for name, each in sorted(cycles.items(), key=lambda each: -each[1]) if each >= 0.005}


def at_least(cycles: float, floors: Floors) -> float:
    """A short run can end before a queue has filled, and so come out just under what a resource needs."""
    return max(cycles, *(each for table in floors for each in table.values()), 0)


def _limit(cycles: float, floors: Mapping[str, float], spent: Mapping[str, float]) -> str:
    resources = [name for name in floors if name != ONE_WAVE_FLOOR]
    if resources and floors[resources[0]] >= NEAR_A_FLOOR * cycles:
        return resources[0]
    stalls = [cause for cause in spent if cause not in _WORK and spent[cause] >= LARGE_STALL * cycles]
    # A wait at a barrier is the shadow of what the other waves wait for, so any other stall says more.
    return next(iter([*sorted(stalls, key=lambda cause: cause == "barriers"), *resources, *spent]))
