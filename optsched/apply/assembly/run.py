"""From the text of assembly to faster text, of which every change is checked."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from optsched.apply.assembly.checking import checked_version
from optsched.apply.assembly.document import Document
from optsched.apply.assembly.expansion import EXPANDED, expansion_of
from optsched.apply.assembly.kernel import Kernel, Loop
from optsched.apply.assembly.optimise import Outcome, optimise
from optsched.apply.assembly.options import SearchOptions
from optsched.apply.assembly.search.annealer import warm_up
from optsched.apply.assembly.search.tables import RegisterCounts
from optsched.apply.result import AS_WRITTEN, Applied, LoopChange
from optsched.core.code import Launch
from optsched.core.errors import InputError
from optsched.final.code import bodies_of, code_of, keep_links
from optsched.final.compiled_loop import CompiledLoop
from optsched.final.loops import check_choice, machine_for
from optsched.final.surroundings import Surroundings
from optsched.formats.assembly.directives import EXPANDING, UnexpandedError
from optsched.formats.assembly.parser import parse_lines
from optsched.formats.assembly.syntax import Listing
from optsched.inputs.options import LoadOptions
from optsched.llvm.assembler import Assembler, find_assembler
from optsched.machine import Machine
from optsched.program.assembly.hot import Part, hot_parts
from optsched.program.assembly.paths import PathChoice
from optsched.program.assembly.usage import allocation_of, launch_of

MATRIX_WEIGHT = 20  # in sharing out time; the other loops of a matrix kernel are often the retries of its atomics
_UNSEARCHED = Outcome([], "the search was interrupted")


class Rewritten(NamedTuple):
    text: str
    applied: Applied


def rewrite_assembly(
    text: str,
    loading: LoadOptions,
    options: SearchOptions,
    *,
    entry: Launch | None = None,
    seconds: float = math.inf,
    path: str = "assembly",
    announce: Callable[[str], None] | None = None,
) -> Rewritten:
    """The text with its hot loops reordered, wherever that is faster and proved to be safe.

    `entry` is the launch as Triton states it, whose LDS adds to the kernel's own. `seconds` is for all the loops
    together. `path` names the text in errors, and `announce` is told of one-time compilation.
    """
    if loading.one_pass:
        raise InputError("--one-pass does not apply here: a loop is rewritten for all of its iterations")
    document, listing, notes = _parsed(text, loading, path)
    machine = machine_for(listing, loading.target, loading.machine, loading.overrides)
    kernels, unread = _read_kernels(listing, machine, loading, entry or Launch())
    reason, assembler = _why_not(listing, loading), None
    if not reason and machine.isa.padding_is_complete:
        assembler = find_assembler(loading.llc, machine.target, document.lines)
        reason = _why_refused(assembler) if assembler else ""
    loops, interrupted = [each for kernel in kernels for each in kernel.loops], False
    if reason:
        for loop in loops:
            loop.refuse(reason, every_order=True)
    else:
        warm_up(announce)
        interrupted = _search(loops, options, seconds)
    version = checked_version(document, kernels, machine, options, assembler)
    changes = [*(each for kernel in kernels for each in _changes(kernel)), *unread]
    is_faster = any(each.after for each in changes)
    applied = Applied(
        verdict="faster" if is_faster else "same",
        machine=machine.name,
        accuracy=machine.accuracy,
        baseline=AS_WRITTEN,
        loops=tuple(changes),
        assembler=assembler.name if assembler and is_faster else "",
        warnings=(*notes, *_held_by_counts(kernels, machine.target)),
        interrupted=interrupted,
    )
    return Rewritten(document.text(version) if is_faster else text, applied)


def _parsed(text: str, loading: LoadOptions, path: str) -> tuple[Document, Listing, list[str]]:
    """With its macros expanded if it has any, and with what the user should know of how it was read."""
    document = Document(text)
    try:
        listing = parse_lines(document.lines, path)
    except UnexpandedError as error:
        document = Document(expansion_of(document.lines, error, loading, path))
        listing = parse_lines(document.lines, f"{path}, as expanded")
        return document, listing, [*listing.notes, EXPANDED]
    return document, listing, list(listing.notes)


def _read_kernels(
    listing: Listing, machine: Machine, loading: LoadOptions, entry: Launch
) -> tuple[list[Kernel], list[LoopChange]]:
    """With those that hold an instruction which is not known."""
    kernels, unread, parts = [], [], list[Part]()
    choice = PathChoice(tuple(loading.through), tuple(loading.skip))
    for function in listing.worth_timing(loading.all_regions):
        around = Surroundings(function, machine, listing.path)
        allocation, launch = allocation_of(function, machine), launch_of(function, machine, loading.launch, entry)
        try:
            hot = hot_parts(function, machine, listing.path, every=loading.all_regions, choice=choice)
        except InputError as error:
            reason = f"line {error.line}: {error.cause}"
            unread.append(LoopChange(kernel=function.name, loop="", line=function.line, reason=reason))
            continue
        loops = []
        for part in (each for each in hot if each.body.kept):
            code = around.added_to(code_of(part, machine, allocation, launch))
            keep_links(code, part.body)
            bodies = bodies_of(code, machine, listing.path, loop=part.body.loop)
            loops.append(Loop(part.label, CompiledLoop(code, machine, bodies), _UNSEARCHED))
        kernels.append(Kernel(function, around, machine, loops))
        parts += hot
    check_choice(choice, parts, listing.path)
    return kernels, unread


def _held_by_counts(kernels: Sequence[Kernel], target: str) -> Iterator[str]:
    if names := [each.function.name for each in kernels if each.around.is_held_by_its_counts]:
        yield (
            f"No register can be added to {', '.join(names)}, since the file does not count them in plain numbers. "
            f"The output of `{EXPANDING.format(target=target)}` does, and may gain more."
        )


def _why_not(listing: Listing, loading: LoadOptions) -> str:
    if listing.functions[0].statements[0].address is not None:
        return "a disassembly cannot be assembled again; give the compiler's own assembly"
    if not listing.target and not loading.target:
        return "the file names no target, and the wait states depend on it; give --target"
    return ""


def _why_refused(assembler: Assembler) -> str:
    refusals = (f"{assembler.name} refuses line {x.line} of the input: {x.cause}" for x in assembler.of_original)
    return next(refusals, "")


def _search(loops: Sequence[Loop], options: SearchOptions, seconds: float) -> bool:
    """Each loop gets its share of the time that is left, by its weight. Returns whether Ctrl-C ended the search."""
    sizes = list(map(_weight, loops))
    deadline, size_left = time.monotonic() + seconds, sum(sizes)
    for loop, size in zip(loops, sizes, strict=True):
        share = (
            seconds * size / sum(sizes) if options.deterministic else (deadline - time.monotonic()) * size / size_left
        )
        try:
            loop.outcome = optimise(loop.compiled, replace(options, time_limit=max(min(options.time_limit, share), 0)))
        except KeyboardInterrupt:
            return True
        if loop.outcome.interrupted:
            return True
        size_left -= size
    return False


def _weight(loop: Loop) -> int:
    steps = loop.compiled.routes[0].body.steps
    return len(steps) * (MATRIX_WEIGHT if any(each.opcode.is_matrix for each in steps) else 1)


def _changes(kernel: Kernel) -> Iterator[LoopChange]:
    used = kernel.registers() if kernel.loops else RegisterCounts(0, 0)
    return (_change(kernel, each, used) for each in kernel.loops)


def _change(kernel: Kernel, loop: Loop, used: RegisterCounts) -> LoopChange:
    compiled = loop.compiled
    change = LoopChange(
        kernel=kernel.function.name,
        loop=loop.label,
        line=loop.line,
        is_loop=compiled.is_loop,
        instructions=len(compiled.routes[0].operations),
        before=compiled.final(),
    )
    if not loop.outcome.wins:
        return structs.replace(change, reason=loop.outcome.reason)
    candidate, gains = loop.outcome.wins[0]
    allocation = structs.replace(compiled.code.allocation, vgprs=used.vgprs, agprs=used.agprs)
    code = structs.replace(compiled.code, allocation=allocation)
    return structs.replace(
        change,
        after=CompiledLoop(code, compiled.machine, [candidate.route.body]).final(),
        least_gain=round(math.expm1(gains.least), 4),
        moved=candidate.moved,
        renamed=candidate.renamed,
        split=candidate.split,
    )
