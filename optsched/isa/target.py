"""What differs between targets, besides their opcodes: counters, waits and wait states. Each has a file in data/."""

from collections.abc import Mapping
from functools import cache, reduce
from typing import Literal

import msgspec

from optsched.isa.counters import Counter, Fields, no_wait
from optsched.isa.hazards import HazardWait, WaitStates
from optsched.isa.names import Document, Target, find_target, isa_file

# What LLVM's schedulers do on some targets only. docs/isa.md gives the meaning of each.
Feature = Literal[
    "clusters_stores",
    "workgroup_fences_wait",
    "coexec_windows",
    "wmma_passes_trans",
    "measured_spacing",
    "read_pipeline",
]
_NOT_INHERITED = ("base", "siblings", "former_names", "modes", "variants")


class Dialect(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The opcodes that synthetic kernels are made of."""

    matrix: str
    lds_read: str
    read_width: int
    reads: int  # for each fragment
    accumulator: int  # registers
    barrier: tuple[str, ...]


class Isa(msgspec.Struct, frozen=True, eq=False, kw_only=True, forbid_unknown_fields=True):
    """One target's instruction set. docs/isa.md gives the meaning of each key."""

    target: str  # the head of its family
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
    checked_as_cdna: Literal[2, 3, 4] | None = None
    wait_states: dict[str, WaitStates] = {}
    hazard_waits: dict[str, HazardWait] = {}
    features: list[Feature] = []
    generator: Dialect | None = None
    # The opcodes that a machine file adds, each with a known one that it works like, or with nothing.
    added: Mapping[str, str] = {}

    def largest_count(self, counter: str) -> int:
        return next(no_wait(fields[counter]) for fields in self.waits.values() if counter in fields) - 1


@cache
def load_isa(name: str) -> Isa:
    """`name` is one that `find_target` knows."""
    target = find_target(name)
    assert target, f"{name} is no target"
    return msgspec.convert(isa_document(target) | {"target": target.family}, Isa)


def has_feature(name: str, feature: Feature) -> bool:
    """An unknown target has none."""
    return find_target(name) is not None and feature in load_isa(name).features


@cache
def isa_document(target: Target) -> Document:
    file = isa_file(target.family)
    under = isa_document(Target(file["base"], file["base"], ())) if "base" in file else {}
    own = {key: value for key, value in file.items() if key not in _NOT_INHERITED}
    # What was checked on one GPU is not shipped for another.
    unchecked = [{"padding_is_complete": False, "without": ["checked_as_cdna"]}] * (target.name != target.family)
    return reduce(layered, [own, *target.changes(file.get("variants", ())), *unchecked], under)


def layered(under: Document, over: Document) -> Document:
    """`over` on top of `under`, less the keys whose dotted paths it lists as `without`."""
    kept = reduce(_without, over.get("without", ()), under)
    return merged(kept, {key: value for key, value in over.items() if key != "without"})


def _without(document: Document, path: str) -> Document:
    first, _, rest = path.partition(".")
    if rest and isinstance(document.get(first), dict):
        return document | {first: _without(document[first], rest)}
    return {key: value for key, value in document.items() if key != path}


def merged(under: Document, over: Document) -> Document:
    """Tables merge key by key."""
    return under | {
        key: merged(under[key], value) if isinstance(value, dict) and isinstance(under.get(key), dict) else value
        for key, value in over.items()
    }
