"""Assembly or a thread trace as regions, each with its timing as written."""

from collections.abc import Sequence
from pathlib import Path

from optsched.core.assembly_timing import AssemblyTiming, Usage
from optsched.core.errors import InputError
from optsched.core.region import Origin, Region
from optsched.final.as_written import queues_of, time_as_written
from optsched.final.floors import floors, throughput
from optsched.final.measured import compare_with_trace, listing_of
from optsched.formats.assembly import is_trace, parse_assembly, parse_trace
from optsched.formats.assembly.syntax import Listing
from optsched.formats.assembly.target import guess_target
from optsched.machine import PROFILES, TARGETS, Machine, load_machine
from optsched.machine.loading import saved_text
from optsched.program.assembly.hot import Part, hot_parts
from optsched.program.assembly.region import body_region
from optsched.program.assembly.usage import usage_of
from optsched.timing.wave import added

_GUESSES = ("gfx942", *TARGETS)  # code that suits several targets is taken to be for the first


def read_loops(
    path: Path,
    text: str,
    *,
    target: str | None = None,
    machine: str | Machine | None = None,
    settings: Sequence[str] = (),
    all_regions: bool = False,
    one_pass: bool = False,
    waves: int | None = None,
) -> list[Region]:
    """The hot loops, hottest first. `waves` is how many share a SIMD."""
    listing = parse_trace(text, path) if is_trace(text) else parse_assembly(text, path)
    model = machine_for(listing, target, machine, settings)
    guessed = not (listing.target or target) and (machine is None or machine in PROFILES)
    notes = [f"The file names no target; its instructions suit {model.target}. --target sets another"] * guessed
    notes += listing.notes
    if waves is not None:
        model.registers.vector_limit(waves)  # refuses a number that no SIMD holds
    found = []
    for function in listing.functions:
        usage, kernel = usage_of(function, model), function.name or path.stem
        for part in hot_parts(function, model, listing.path, every=all_regions, one_pass=one_pass):
            place = part.block.replace(".", "") or part.label.lstrip(".")
            name = kernel if place == kernel else f"{kernel}.{place}"
            origin = Origin(
                str(path), kernel, part.block or part.label, part.depth, notes=(*notes, *_notes(part, listing))
            )
            region = body_region(part.body, name, origin, model)
            if region.size:
                timing = _timing(part, region, model, usage, waves or usage.occupancy, listing.is_trace)
                found.append((part.heat, region.replace(assembly=timing)))
    if not found:
        raise InputError("there is no instruction to reorder in this assembly", path)
    return [region for _, region in sorted(found, key=lambda each: each[0], reverse=True)]


def machine_for(
    listing: Listing, target: str | None, machine: str | Machine | None, settings: Sequence[str] = ()
) -> Machine:
    try:
        return load_machine(listing.target or target or guess_target(listing, _GUESSES), machine, settings)
    except InputError as error:
        raise InputError(error.cause, error.file or listing.path, error.line) from None


def _timing(part: Part, region: Region, machine: Machine, usage: Usage, waves: int, traced: bool) -> AssemblyTiming:
    steps, each_spent = part.body.steps, time_as_written(part.body, machine)
    spent = added(each_spent)
    trace, listing = compare_with_trace(part, machine) if traced else (None, listing_of(steps, each_spent))
    bound, resource = throughput([(body.steps, share) for body, share in part.ways], machine)
    return AssemblyTiming(
        cycles=round(sum(spent.values()), 2),
        clocks_per_cycle=machine.clocks_per_cycle,
        instructions=len(steps),
        spent={cause: round(cycles, 2) for cause, cycles in sorted(spent.items(), key=lambda each: -each[1])},
        floors={name: round(cycles, 2) for name, cycles in floors(region, machine).items()},
        copies=sum(step.timing.issue for step in steps if step.statement.is_copy),
        spills=sum(step.timing.issue for step in steps if step.statement.is_spill),
        throughput_bound=bound,
        throughput_resource=resource,
        waves=waves,
        queues=queues_of(machine),
        usage=usage,
        assumptions=tuple(machine.assumptions()),
        trace=trace,
        listing=listing,
        modes=tuple(sorted(part.body.modes)),
        machine=saved_text(machine),
    )


def _notes(part: Part, listing: Listing) -> list[str]:
    if not part.left_out and part.body.steps[0].block == part.body.steps[-1].block:
        return []
    way = "that the trace saw most often" if listing.is_trace else "with the most matrix instructions, then the longest"
    return [f"The loop has several blocks. It is timed along the path {way}, and no instruction leaves its block"]
