"""Results kept between runs.

Each problem has a folder, and each result is a file of its own, named by its checksum. So runs that share the cache
never overwrite each other, and a damaged file is known as such. `CacheEntries` is that folder in memory: it travels
with the region to a worker, which need not see the cache's disk.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec
from platformdirs import user_cache_path

from optsched.core.region import Order, Region
from optsched.core.schedule import Objective
from optsched.corpus.stored import Searched
from optsched.formats.files import write_text

T = TypeVar("T")

LAYOUT = "results-1"


def default_cache() -> Path:
    return Path(os.environ.get("OPTSCHED_CACHE") or user_cache_path("optsched"))


def digest(*content: object) -> str:
    return sha256(msgspec.json.encode(content, order="deterministic")).hexdigest()[:32]


def problem_digest(region: Region) -> str:
    """Equal for regions that pose the same problem, whatever they are called and wherever they came from."""
    operands = [(each.defs, each.uses, each.early_clobber) for each in region.instructions]
    values = [(each.file, each.width, each.live_out) for each in region.values]
    queues = [region.queues] if region.queues else []  # so that a region without them keeps its digest
    return digest(region.timings, operands, values, region.edges, region.loop, region.limits, *queues)


@dataclass
class CacheEntries:
    """One problem's entries. Several may share a key."""

    problem: str
    files: dict[str, bytes] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    best_known: dict[Objective, Searched] = field(default_factory=dict)  # the corpus's, checked
    is_settled: bool = False  # those will do, proved or not, since nobody has asked for more time
    starts: list[Order] = field(default_factory=list)  # or else its orders, from another machine or limit

    def read(self, key: str, kind: type[T]) -> list[T]:
        """The key's undamaged entries."""
        found = []
        for name, content in sorted(self.files.items()):
            if name.startswith(key) and name == self._name(key, content):
                with suppress(msgspec.DecodeError):
                    found.append(msgspec.json.decode(content, type=kind))
        return found

    def replace(self, key: str, entry: object) -> None:
        """Put one entry in the place of all that the key has."""
        content = msgspec.json.encode(entry)
        name = self._name(key, content)
        self.dropped += [old for old in self.files if old.startswith(key) and old != name]
        self.files = {old: kept for old, kept in self.files.items() if not old.startswith(key)} | {name: content}
        self.added.append(name)

    def _name(self, key: str, content: bytes) -> str:
        return f"{key}-{digest(self.problem, key, content)}.json"


def _folder(cache: Path, problem: str) -> Path:
    return cache / LAYOUT / problem[:2] / problem


def read_entries(cache: Path | None, region: Region) -> CacheEntries:
    """What the cache holds for the region's problem: nothing, when there is no cache."""
    entries = CacheEntries(problem_digest(region))
    if cache is not None:
        with suppress(OSError):
            for path in _folder(cache, entries.problem).glob("*.json"):
                with suppress(OSError):  # another run may have just replaced it
                    entries.files[path.name] = path.read_bytes()
    return entries


def write_entries(cache: Path | None, entries: CacheEntries) -> None:
    """Write the new entries, and only then remove those that they replace."""
    if cache is None:
        return
    folder = _folder(cache, entries.problem)
    for name in entries.files.keys() & entries.added:
        write_text(folder / name, entries.files[name].decode())
    for name in entries.dropped - entries.files.keys():
        with suppress(OSError):
            (folder / name).unlink()
