"""Writes regions into a folder, one file each."""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from msgspec import structs

from optsched.core.errors import InputError
from optsched.core.region import Region
from optsched.formats.files import write_text
from optsched.formats.region_file import read_region, region_text

MAX_NAME = 200  # characters; file systems allow 255 bytes, and mangled C++ names are longer


def save_regions(regions: Iterable[Region], folder: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Each region's new file. It replaces an earlier import of the same region of the same file, and nothing else."""
    taken = {_key(path) for path in inputs}
    for region in regions:
        stem = re.sub(r"[^A-Za-z0-9_.+-]", "_", region.name.replace("/", "."))[-MAX_NAME:].lstrip(".-") or "region"
        paths = (folder / f"{stem}{'' if number == 1 else f'-{number}'}.json" for number in count(1))
        path = next(path for path in paths if _key(path) not in taken and _replaceable(path, region))
        taken.add(_key(path))
        write_text(path, file_text(region))
        yield path


def file_text(region: Region) -> str:
    """The region's file. That of compiled code also has its timing as written, for other programs to read."""
    if region.code is None:
        return region_text(region)
    if saved := region.code.recovered_from:
        return region_text(region.replace(code=structs.replace(region.code, recovered_from={})), assembly=saved)
    from optsched.final.as_written import time_as_written
    from optsched.final.compiled_loop import CompiledLoop

    return region_text(region, assembly=time_as_written(region, CompiledLoop.of(region)))


def _key(path: Path) -> str:
    return str(path.resolve()).casefold()  # some file systems ignore case


def _replaceable(path: Path, region: Region) -> bool:
    try:
        if not path.exists():
            return True
        old = read_region(path)
    except InputError:
        return False
    except OSError:
        return True  # writing will say what is wrong with the folder
    same_file = region.origin.file and _key(Path(old.origin.file)) == _key(Path(region.origin.file))
    return old == region or bool(same_file and old.name == region.name)
