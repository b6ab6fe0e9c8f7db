"""The configurations of a kernel, by the work that a CU is predicted to do in each clock.

Iterations cannot be compared, since a larger tile does more in each. But every configuration has the same problem to
get through, so its time is that problem over its rate of work.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from optsched.analysis.rank.templates import instance_names, instance_of
from optsched.core.code import SIMDS
from optsched.core.errors import Failure, InputError
from optsched.core.final import Doubt, Final, doubt
from optsched.corpus.selection import kernel_named, names_corpus
from optsched.final.loops import machine_for
from optsched.final.work import TimedWork, Work, timed_work
from optsched.formats.assembly import parse_assembly
from optsched.formats.files import unzipped
from optsched.inputs.adjust import check_machine
from optsched.inputs.assembly import read_with_assembler
from optsched.inputs.gathering import Gatherer, as_text
from optsched.inputs.kernels import KernelText, kernel_text
from optsched.inputs.names import configuration_labels, file_labels
from optsched.inputs.options import LoadOptions
from optsched.inputs.sources import Source
from optsched.inputs.toolchain import Toolchain
from optsched.program.assembly.paths import PathChoice

Unit = Literal["FLOP", "byte", "iteration"]
_UNITS: tuple[Unit, ...] = ("FLOP", "byte", "iteration")
# With more operations than this for each byte, a kernel reuses its data, and then smaller tiles load more of it.
COMPUTE_BOUND = 6


class RankedKernel(Struct, frozen=True, kw_only=True):
    name: str  # what tells it from the others
    file: str
    final: Final
    function: str
    target: str
    group: str  # those of one group are taken to solve the same problem
    loop: str  # the label of the loop that is timed; empty for one pass through the whole kernel
    unit: Unit
    throughput: float  # units that a CU does in each clock; 0 if it cannot launch
    useful: float = 1.0  # the share of its matrix work that counts, where waves repeat each other's
    slowdown: float | None = None  # its extra time over the best of its group, as a share; None if it cannot launch
    within: Doubt | None = None  # what that is too small to stand out from


class Ranks(Struct, frozen=True, kw_only=True):
    format: str = "optsched-ranks/1"
    kernels: tuple[RankedKernel, ...]  # best first
    failures: tuple[Failure, ...] = ()
    notes: tuple[str, ...] = ()

    def groups(self) -> dict[str, list[RankedKernel]]:
        found: dict[str, list[RankedKernel]] = {}
        for each in self.kernels:
            found.setdefault(each.group, []).append(each)
        return found


class Candidate(NamedTuple):
    """One function of one configuration, timed."""

    file: Path
    function: str
    target: str
    clocks_per_cycle: int
    timed: TimedWork
    useful: float


def rank_inputs(paths: Iterable[Path], options: LoadOptions, reading: Callable[[Path], None] | None = None) -> Ranks:
    """A bad file is a failure, and the others are still ranked."""
    check_machine(options)
    toolchain = Toolchain(options)

    def read(source: Source, notes: list[str]) -> list[Candidate]:
        kernel = kernel_text(source, toolchain, options, notes)
        return read_with_assembler(
            kernel.assembly, kernel.file, options, lambda text: candidates_of(kernel._replace(assembly=text), options)
        )

    # With IR first among a kernel's files, its assembly comes along. That is used, so no LLVM is needed.
    gathered = Gatherer(read, lambda: True, options.jobs, reading).gather(paths)
    candidates = [each for found in gathered.found.values() for each in found]
    _check_blocks(candidates, (*options.through, *options.skip))
    notes = tuple(map(as_text, gathered.notes))
    return Ranks(kernels=ranked(candidates, _names(candidates)), failures=tuple(gathered.failures), notes=notes)


def _check_blocks(candidates: Sequence[Candidate], chosen: Sequence[str]) -> None:
    """Configurations have different blocks, so a name need only be in one."""
    known = {name for each in candidates for name in (*each.timed.final.path, *each.timed.final.left_out)}
    if candidates and (unknown := [name for name in chosen if name not in known]):
        raise InputError(f"no loop that is timed has a block called {unknown[0]}")


def candidates_of(text: KernelText, options: LoadOptions) -> list[Candidate]:
    """Each kernel of some assembly, on a whole CU. It reads no file, so it serves code that is only in memory too."""
    listing = parse_assembly(text.assembly, text.file)
    machine = machine_for(listing, options.target, options.machine, options.overrides)
    choice, found = PathChoice(tuple(options.through), tuple(options.skip)), []
    # Only a kernel has a descriptor; a function that it calls has none.
    for function in [each for each in listing.functions if each.facts] or listing.functions:
        timed = timed_work(function, machine, listing.path, options.launch, text.entry, choice)
        timed = timed._replace(final=structs.replace(timed.final, maker=text.maker, ships=text.ships))
        name = function.name or unzipped(text.file).stem
        found.append(Candidate(text.file, name, machine.target, machine.clocks_per_cycle, timed, text.useful))
    if not found:
        raise InputError("there is no kernel in this assembly", text.file)
    return found


def ranked(candidates: Sequence[Candidate], names: Sequence[str]) -> tuple[RankedKernel, ...]:
    """Best first. Kernels with the same name are compared with each other; if no name repeats, all are."""
    by_name = len({(_kernel_of(each), each.target) for each in candidates}) < max(len(candidates), 2)
    groups: dict[str, list[tuple[Candidate, str]]] = {}
    for each, name in zip(candidates, names, strict=True):
        subject = _kernel_of(each) if by_name else f"kernels by {_unit_of([each.timed.work])}s"
        groups.setdefault(f"{subject} on {each.target}", []).append((each, name))
    found = [each for group, members in groups.items() for each in _ranked_group(group, members)]
    return tuple(sorted(found, key=_merit))


def _kernel_of(candidate: Candidate) -> str:
    """The instances of a template are one kernel."""
    return instance.template if (instance := instance_of(candidate.function)) else candidate.function


def _ranked_group(group: str, members: Sequence[tuple[Candidate, str]]) -> list[RankedKernel]:
    unit = _unit_of([each.timed.work for each, _ in members])
    rates = [_rate(each, unit) for each, _ in members]
    found = []
    for (each, name), rate in zip(members, rates, strict=True):
        slowdown = round(max(rates) / rate - 1, 6) if rate else None
        found.append(
            RankedKernel(
                name=as_text(name),
                file=as_text(each.file),
                final=each.timed.final,
                function=each.function,
                target=each.target,
                group=group,
                loop=each.timed.loop,
                unit=unit,
                throughput=float(f"{rate:.6g}"),
                useful=round(each.useful, 4),
                slowdown=slowdown,
                within=doubt(slowdown or 0, each.timed.final),
            )
        )
    return found


def _unit_of(works: Sequence[Work]) -> Unit:
    if any(each.matrix or each.vector > COMPUTE_BOUND * each.bytes for each in works):
        return "FLOP"
    return "byte" if any(each.bytes for each in works) else "iteration"


def _rate(candidate: Candidate, unit: Unit) -> float:
    work, final = candidate.timed.work, candidate.timed.final
    amounts = {"FLOP": work.matrix * candidate.useful or work.vector, "byte": work.bytes, "iteration": 1}
    return 0.0 if final.cannot_launch else amounts[unit] * final.throughput * SIMDS / candidate.clocks_per_cycle


def _merit(kernel: RankedKernel) -> tuple[object, ...]:
    """Among equals, no spill and then more waves leave more room for what the model does not know."""
    final = kernel.final
    return bool(final.cannot_launch), _UNITS.index(kernel.unit), -kernel.throughput, final.spill_bytes, -final.waves


def _names(candidates: Sequence[Candidate]) -> list[str]:
    functions = Counter(each.file for each in candidates)
    files = list(functions)
    configurations = configuration_labels(files)
    several = len({each.function for each in candidates}) > 1
    labels, instances = file_labels(files), instance_names(each.function for each in candidates)

    def name_of(each: Candidate) -> str:
        if names_corpus(each.file):
            return kernel_named(each.file).name
        if each.file in configurations:
            return f"{each.function} " * several + configurations[each.file]
        if functions[each.file] == 1:
            return labels[each.file]
        return f"{labels[each.file]}/" * (len(files) > 1) + instances.get(each.function, each.function)

    return list(map(name_of, candidates))
