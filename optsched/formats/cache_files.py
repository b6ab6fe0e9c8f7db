"""The files of a cache. Over the size limit, those that were used longest ago are removed."""

import os
import re
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from optsched.core.errors import InputError
from optsched.core.settings import number_in
from optsched.formats.files import write_bytes

LIMIT_VARIABLE = "OPTSCHED_CACHE_LIMIT"
LIMIT = 1024  # megabytes in each part of the cache, so that compilations never displace the results of long solves
_SLACK = 0.05  # of the limit: about so much is written between two counts of the files
# Only files named by a digest are removed, since the folder may be one that holds a user's own.
_OURS = re.compile(r"([0-9a-f]{2})/\1[0-9a-f]{30}(\.gz|/\w+-[0-9a-f]{32}\.json)")


class NotKeptError(InputError):
    """The cache cannot be written."""


def recall(path: Path) -> bytes:
    """Its content, which counts as a use. Raises OSError if it is not there."""
    content = path.read_bytes()
    with suppress(OSError):  # another user's cache may be read only
        os.utime(path)
    return content


def keep(part: Path, path: Path, content: bytes) -> None:
    """Writes a file somewhere below `part`, the folder that the limit is for. A limit of 0 is none."""
    try:
        limit = number_in(LIMIT_VARIABLE, LIMIT, "megabytes") * 2**20
        write_bytes(path, content)
    except InputError as error:
        raise NotKeptError(*error.args) from None
    # The checksum serves as a random number, so that runs need share no counter.
    if limit and crc32(path.name.encode()) / 2**32 * limit * _SLACK <= len(content):
        _prune(part, limit * (1 - _SLACK))


def _prune(part: Path, room: float) -> None:
    found = []
    with suppress(OSError):
        for path in part.glob("??/**/*"):
            if not _OURS.fullmatch(path.relative_to(part).as_posix()):
                continue
            with suppress(OSError):  # another run may be pruning too
                found.append((path.stat(), path))
    for status, path in sorted(found, key=lambda each: each[0].st_mtime_ns, reverse=True):
        room -= status.st_size
        if room < 0:
            with suppress(OSError):
                path.unlink()
                path.parent.rmdir()  # if that was its last
