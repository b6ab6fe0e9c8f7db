"""What differs between targets, besides their opcodes: counters, waits and wait states. Each has a file in data/."""

import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal

import msgspec

from optsched.isa.counters import Counter, Fields, no_wait
from optsched.isa.hazards import WaitStates
from optsched.isa.opcodes import DATA

Document = dict[str, Any]


class Isa(msgspec.Struct, frozen=True, eq=False, kw_only=True, forbid_unknown_fields=True):
    """One target's instruction set. docs/isa.md gives the meaning of each key."""

    target: str
    encodings: list[int]
    cache_policy: list[str]
    counters: dict[str, Counter]
    waits: dict[str, Fields]
    idle_waits: list[str] = []
    flat_spoils_counts: bool = False
    mixed_chains_overlap: bool = False
    workgroup_acquire: Literal["scope", "order", "wait"]
    replayed_clauses: list[str] = []
    longest_nop: int
    padding_is_complete: bool = False
    wait_states: dict[str, WaitStates] = {}
    # The opcodes that a machine file adds, each with a known one that it works like, or with nothing.
    added: Mapping[str, str] = {}

    def largest_count(self, counter: str) -> int:
        return next(no_wait(fields[counter]) for fields in self.waits.values() if counter in fields) - 1


@cache
def isa_targets() -> tuple[str, ...]:
    """Oldest first."""
    return tuple(sorted((path.stem for path in DATA.glob("gfx*.toml")), key=lambda name: (len(name), name)))


@cache
def load_isa(target: str) -> Isa:
    return msgspec.convert(isa_document(target) | {"target": target}, Isa)


@cache
def isa_document(target: str) -> Document:
    document = tomllib.loads((DATA / f"{target}.toml").read_text(encoding="utf-8"))
    base = document.pop("base", None)
    return merged(isa_document(base), document) if base else document


def merged(under: Document, over: Document) -> Document:
    """Tables merge key by key."""
    return under | {
        key: merged(under[key], value) if isinstance(value, dict) and isinstance(under.get(key), dict) else value
        for key, value in over.items()
    }
