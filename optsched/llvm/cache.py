"""What compilers wrote, kept between runs. Each output is a gzipped file, whose checksum shows any damage.

Over the size limit, those that were used longest ago are removed.
"""

import gzip
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from optsched.core.errors import InputError
from optsched.core.settings import number_in
from optsched.formats.files import write_bytes

LAYOUT = "compiled-1"
LIMIT_VARIABLE = "OPTSCHED_CACHE_LIMIT"
LIMIT = 1024  # megabytes
_SLACK = 0.05  # of the limit: about so much is written between two counts of the files


def remembered(cache: Path, command: object, source: bytes, make: Callable[[], str]) -> str:
    """What `make` gave when this command was last run on this source. A failure is never kept."""
    name = sha256(ascii(command).encode() + source).hexdigest()[:32]
    path = cache / LAYOUT / name[:2] / f"{name}.gz"
    with suppress(OSError, EOFError, zlib.error):
        if known := gzip.decompress(path.read_bytes()):
            with suppress(OSError):
                os.utime(path)
            return known.decode()
    limit, made = number_in(LIMIT_VARIABLE, LIMIT, "megabytes") * 2**20, make()
    packed = gzip.compress(made.encode(), compresslevel=3)
    with suppress(InputError):  # a cache that cannot be written only costs time
        write_bytes(path, packed)
    # The name serves as a random number, so that runs need share no counter.
    if int(name, 16) / 16 ** len(name) * limit * _SLACK <= len(packed):
        _prune(cache / LAYOUT, limit * (1 - _SLACK))
    return made


def _prune(folder: Path, room: float) -> None:
    found = []
    with suppress(OSError):
        for path in folder.glob("*/*.gz"):
            with suppress(OSError):  # another run may be pruning too
                found.append((path.stat(), path))
    for status, path in sorted(found, key=lambda each: each[0].st_mtime_ns, reverse=True):
        room -= status.st_size
        if room < 0:
            with suppress(OSError):
                path.unlink()
