"""Reading, building and writing regions."""

from pathlib import Path
from typing import Unpack

from optsched.api.arguments import AnyPath, Loading, Paths, as_paths, built_region, checked_region, load_options
from optsched.core.region import Region
from optsched.formats.files import write_text
from optsched.inputs.load import load_regions
from optsched.inputs.saving import file_text


def load(*paths: Paths, real_orders: bool = False, **options: Unpack[Loading]) -> list[Region]:
    """The regions of files and folders of any kind. With `real_orders`, an LLVM at hand records its own orders."""
    return load_regions(as_paths(paths), load_options(options), real_orders or bool(options.get("compilers")))


def build(**fields: object) -> Region:
    """A checked region from the keys of a region file, given as plain data or as this package's types."""
    return built_region(fields)


def save(region: Region, path: AnyPath) -> None:
    """Write a region file."""
    write_text(Path(path), file_text(checked_region(region)))
