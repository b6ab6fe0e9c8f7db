"""Reads files and folders of every supported kind."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec import structs

from optsched.core.errors import Failure
from optsched.core.region import Region
from optsched.inputs.adjust import check_machine
from optsched.inputs.from_corpus import needs_compiling
from optsched.inputs.gathering import Gathered, Gatherer, as_text
from optsched.inputs.names import named_apart
from optsched.inputs.options import LoadOptions
from optsched.inputs.readers import Reader


@dataclass
class Loaded:
    regions: list[Region] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # those that were read


def load_inputs(
    paths: Iterable[Path],
    options: LoadOptions,
    real_orders: bool = False,
    reading: Callable[[Path], None] | None = None,
    meanwhile: Callable[[], None] | None = None,
) -> Loaded:
    """Every input's regions, hottest first in each file. A bad file is a failure, and the others are still read.

    With `real_orders`, an LLVM at hand records its own orders for MIR and IR. `reading` is told of each file.
    `meanwhile` is called while compilers run: perhaps never, perhaps often, and perhaps in a forked process.
    """
    gathered = _gatherer(options, real_orders, reading, meanwhile).gather(paths)
    return Loaded(_named(gathered), gathered.failures, [*map(as_text, gathered.notes)], list(gathered.found))


def load_regions(paths: Iterable[Path], options: LoadOptions, real_orders: bool = False) -> list[Region]:
    """As `load_inputs`, but the first bad file raises its error."""
    gatherer = _gatherer(options, real_orders)
    gatherer.stop_at_error = True
    gathered = gatherer.gather(paths)
    for error in gathered.errors.values():
        raise error
    return _named(gathered)


def _gatherer(
    options: LoadOptions,
    real_orders: bool,
    reading: Callable[[Path], None] | None = None,
    meanwhile: Callable[[], None] | None = None,
) -> Gatherer[list[Region]]:
    check_machine(options)
    reader = Reader(options, real_orders, meanwhile, keeps_mir=False)
    compiles_corpus = partial(needs_compiling, options, reader.toolchain)
    return Gatherer(reader.read, lambda: bool(reader.toolchain.compilers), options.jobs, reading, compiles_corpus)


def _named(gathered: Gathered[list[Region]]) -> list[Region]:
    return [
        each.replace(name=as_text(each.name), origin=structs.replace(each.origin, file=as_text(each.origin.file)))
        for each in named_apart(gathered.found)
    ]
