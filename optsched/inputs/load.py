"""Reads files and folders of every supported kind."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from optsched.analysis.results import Failure
from optsched.errors import OptschedError
from optsched.formats.region_file import read_region
from optsched.inputs.options import LoadOptions
from optsched.region import Region


@dataclass
class Loaded:
    regions: list[Region] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def load_inputs(paths: Iterable[Path], options: LoadOptions, real_orders: bool = False) -> Loaded:
    """Every input's regions, hottest first in each file. A bad file is a failure, and the others are still read."""
    loaded = Loaded()
    for path in paths:
        for file in sorted(path.rglob("*.json")) if path.is_dir() else [path]:
            try:
                loaded.regions.append(read_region(file))
            except OptschedError as error:
                loaded.failures.append(Failure(str(file), str(error)))
    return loaded


def load_regions(paths: Iterable[Path], options: LoadOptions) -> list[Region]:
    """As `load_inputs`, but the first bad file raises."""
    loaded = load_inputs(paths, options)
    if loaded.failures:
        raise OptschedError(loaded.failures[0].message)
    return loaded.regions
