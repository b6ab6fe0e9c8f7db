"""Assembly or a thread trace as regions, each with the code that it came from."""

from collections.abc import Sequence
from pathlib import Path

from optsched.core.code import Launch, Mark
from optsched.core.errors import InputError
from optsched.core.region import Origin, Region
from optsched.final.code import code_of, keep_links
from optsched.final.surroundings import Surroundings
from optsched.formats.assembly import is_trace, parse_assembly, parse_trace
from optsched.formats.assembly.syntax import Listing
from optsched.formats.assembly.target import guess_target
from optsched.formats.files import unzipped
from optsched.formats.launch_file import launch_beside
from optsched.machine import PROFILES, TARGETS, Machine, load_machine
from optsched.program.assembly.hot import Part, hot_parts
from optsched.program.assembly.paths import PathChoice
from optsched.program.assembly.region import body_region
from optsched.program.assembly.usage import allocation_of, launch_of

_CROSSES_MARKS = "Reordering here may cross a sched_barrier. `apply` keeps those unless you lift them, and may win less"
GUESSES = ("gfx942", *TARGETS)  # code that suits several targets is taken to be for the first
_MOST_NAMES = 12


def read_loops(
    path: Path,
    text: str,
    *,
    target: str | None = None,
    machine: str | Machine | None = None,
    settings: Sequence[str] = (),
    all_regions: bool = False,
    one_pass: bool = False,
    launch: Launch | None = None,
    choice: PathChoice | None = None,
) -> list[Region]:
    """The hot loops, hottest first. `launch` outranks what the file, or Triton's entry beside it, says."""
    listing = parse_trace(text, path) if is_trace(text) else parse_assembly(text, path)
    model = machine_for(listing, target, machine, settings)
    guessed = not (listing.target or target) and (machine is None or machine in PROFILES)
    notes = [f"The file names no target; its instructions suit {model.target}. --target sets another"] * guessed
    notes += listing.notes
    entry = launch_beside(path)
    found = []
    for function in listing.worth_timing(all_regions):
        allocation, launched = allocation_of(function, model), launch_of(function, model, launch or Launch(), entry)
        kernel, around = function.name or unzipped(path).stem, Surroundings(function, model, listing.path)
        for part in hot_parts(function, model, listing.path, every=all_regions, one_pass=one_pass, choice=choice):
            place = part.block.replace(".", "") or part.label.lstrip(".")
            name = kernel if place == kernel else f"{kernel}.{place}"
            said = (*notes, *[_CROSSES_MARKS] * _has_sched_barrier(part, function.marks))
            origin = Origin(str(path), kernel, part.block or part.label, part.depth, notes=said)
            region = body_region(part.body, name, origin, model)
            if region.size:
                code = around.added_to(code_of(part, model, allocation, launched))
                keep_links(code, part.body)
                found.append((part, region.replace(code=code)))
    if not found:
        raise InputError("there is no instruction to reorder in this assembly", path)
    check_choice(choice or PathChoice(), [part for part, _ in found], path)
    return [region for _, region in sorted(found, key=lambda each: each[0].heat, reverse=True)]


def _has_sched_barrier(part: Part, marks: Sequence[Mark]) -> bool:
    spans = [(block.statements[0].line, block.statements[-1].line) for block in part.blocks.values()]
    return any(first < mark.line < last for mark in marks if mark.name == "sched_barrier" for first, last in spans)


def machine_for(
    listing: Listing, target: str | None, machine: str | Machine | None, settings: Sequence[str] = ()
) -> Machine:
    try:
        target = listing.target or target
        if not target and (machine is None or machine in PROFILES):
            target = guess_target(listing, GUESSES)
        return load_machine(target, machine, settings)
    except InputError as error:
        raise InputError(error.cause, error.file or listing.path, error.line) from None


def check_choice(choice: PathChoice, parts: Sequence[Part], path: str | Path) -> None:
    """Refuses a block that no timed loop has, and a choice that no path can meet."""
    known = [block.name for part in parts for block in part.blocks.values()]
    timed = {part.blocks[step.block].name for part in parts for step in part.body.steps}
    for name in (*choice.through, *choice.skip):
        if name not in known:
            some = ", ".join(known[:_MOST_NAMES]) + ", ..." * (len(known) > _MOST_NAMES)
            raise InputError(f"no loop has a block called {name}; they have {some}", path)
    if missed := [name for name in choice.through if name not in timed]:
        raise InputError(f"no way round the loop passes {missed[0]} as well as meeting the other choices", path)
    if passed := [name for name in choice.skip if name in timed]:
        raise InputError(f"no way round the loop can skip {passed[0]}", path)
