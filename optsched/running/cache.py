"""Results kept between runs.

Each problem has a folder, and each result is a file of its own, named by its checksum. So runs that share the cache
never overwrite each other, and a damaged file is known as such. `CacheEntries` is that folder in memory: it travels
with the region to a worker, which need not see the cache's disk.

An unrolled loop may pose one problem in a thousand regions, and none of them should read the others' entries. So there
is a folder for each wording of a problem, and a private one for what holds for one region alone.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec
from platformdirs import user_cache_path

from optsched.core.region import Order, Region
from optsched.core.schedule import Objective
from optsched.corpus.stored import Searched
from optsched.formats.cache_files import NotKeptError, keep, recall
from optsched.running.earlier_orders import legal_orders, orders_in
from optsched.strategy.shipped import FOLDER as STRATEGIES

T = TypeVar("T")

LAYOUT = "results-2"
FIRST_LAYOUT = "results-1"  # release 0.1's
FROM_FIRST_LAYOUT = "migrated"  # the key of the orders that a problem has taken from there


def default_cache() -> Path:
    return Path(os.environ.get("OPTSCHED_CACHE") or user_cache_path("optsched"))


def digest(*content: object) -> str:
    return sha256(msgspec.json.encode(content, order="deterministic")).hexdigest()[:32]


@lru_cache(maxsize=1)
def code_version() -> str:
    """Changes with any edit to the shipped code or its tables. It keys the figures that cannot be checked when read."""
    files = sorted(file for folder in (Path(__file__).parents[1], STRATEGIES) for file in folder.rglob("*"))
    stamps = ((file.name, file.stat()) for file in files if file.suffix in (".py", ".json", ".toml", ".txt"))
    return digest([(name, status.st_size, status.st_mtime_ns) for name, status in stamps])


def problem_digest(region: Region) -> str:
    """Equal for regions that pose the same problem, whatever they are called and wherever they came from."""
    operands = [(each.defs, each.uses, each.early_clobber) for each in region.instructions]
    values = [(each.file, each.width, each.live_out) for each in region.values]
    queues = [region.queues] if region.queues else []  # so that a region without them keeps its digest
    return digest(region.timings, operands, values, region.edges, region.loop, region.limits, *queues)


def wording_of(region: Region) -> tuple[list[str], list[str]]:
    """What a solution's reason may quote."""
    return [each.text or each.op for each in region.instructions], [each.name for each in region.values]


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
    wording: str = ""  # a digest, which names the folder
    owner: str = ""  # likewise, the private one
    private: set[str] = field(default_factory=set)

    def read(self, key: str, kind: type[T]) -> list[T]:
        """The key's undamaged entries."""
        found = []
        for name, content in sorted(self.files.items()):
            if name.startswith(key) and name == self._name(key, content):
                with suppress(msgspec.DecodeError):
                    found.append(msgspec.json.decode(content, type=kind))
        return found

    def orders(self) -> list[Order]:
        """Of every solve, by any version of the solver. They are unchecked."""
        migrated = (order for orders in self.read(FROM_FIRST_LAYOUT, list[Order]) for order in orders)
        return [*orders_in(self.files.values()), *migrated]

    def replace(self, key: str, entry: object, *, private: bool = False) -> None:
        """Put one entry in the place of all that the key has. It is `private` if its key is of this region alone."""
        content = msgspec.json.encode(entry)
        name = self._name(key, content)
        self.dropped += [old for old in self.files if old.startswith(key) and old != name]
        self.files = {old: kept for old, kept in self.files.items() if not old.startswith(key)} | {name: content}
        self.added.append(name)
        if private:
            self.private.add(name)

    def _name(self, key: str, content: bytes) -> str:
        return f"{key}-{digest(self.problem, key, content)}.json"


def _folder(cache: Path, entries: CacheEntries, *, private: bool) -> Path:
    name = digest(entries.problem, entries.wording, entries.owner if private else "")
    return cache / LAYOUT / name[:2] / name


def read_entries(cache: Path | None, region: Region) -> CacheEntries:
    """What the cache holds for the region's problem: nothing, when there is no cache."""
    entries = CacheEntries(problem_digest(region))
    if cache is not None:
        entries.wording, entries.owner = digest(wording_of(region)), digest(region.name, ascii(region.origin.file))
        for private in (False, True):
            files = dict(_files_in(_folder(cache, entries, private=private)))
            entries.files |= files
            if private:
                entries.private.update(files)
        if not entries.read(FROM_FIRST_LAYOUT, list[Order]) and (by_size := _orders_by_size(cache / FIRST_LAYOUT)):
            entries.replace(FROM_FIRST_LAYOUT, legal_orders(region, by_size.get(region.size, ())))
    return entries


@lru_cache(maxsize=1)
def _orders_by_size(layout: Path) -> dict[int, list[Order]]:
    """A kernel that is read again may pose a slightly different problem, so its folder there cannot be told."""
    found: dict[int, list[Order]] = {}
    for order in orders_in(content for _, content in _files_in(layout, "*/*/*.json")):
        found.setdefault(len(order), []).append(order)
    return found


def _files_in(folder: Path, pattern: str = "*.json") -> Iterator[tuple[str, bytes]]:
    with suppress(OSError):
        for path in folder.glob(pattern):
            with suppress(OSError):  # another run may have just replaced it
                yield path.name, recall(path)


def write_entries(cache: Path | None, entries: CacheEntries) -> str:
    """Write the new entries, and only then remove those that they replace.

    A cache that cannot be written must not lose a result, so this gives a note of that in place of raising.
    """
    if cache is None:
        return ""

    def path_of(name: str) -> Path:
        return _folder(cache, entries, private=name in entries.private) / name

    try:
        for name in entries.files.keys() & entries.added:
            keep(cache / LAYOUT, path_of(name), entries.files[name])
    except NotKeptError as error:
        return f"Results were not cached: {error}"
    for name in entries.dropped - entries.files.keys():
        with suppress(OSError):
            path_of(name).unlink()
    return ""
