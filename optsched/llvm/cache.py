"""What compilers wrote, kept between runs. Each output is a gzipped file, whose checksum shows any damage."""

import gzip
import zlib
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from optsched.formats.cache_files import NotKeptError, keep, recall

LAYOUT = "compiled-1"


def remembered(cache: Path, command: object, source: bytes, make: Callable[[], str]) -> str:
    """What `make` gave when this command was last run on this source. A failure is never kept."""
    name = sha256(ascii(command).encode() + source).hexdigest()[:32]
    path = cache / LAYOUT / name[:2] / f"{name}.gz"
    with suppress(OSError, EOFError, zlib.error):
        if known := gzip.decompress(recall(path)):
            return known.decode()
    made = make()
    with suppress(NotKeptError):  # a cache that cannot be written only costs time
        keep(cache / LAYOUT, path, gzip.compress(made.encode(), compresslevel=3))
    return made
