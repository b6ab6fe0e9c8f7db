"""Finds the machine that a user means."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from optsched.core.errors import InputError
from optsched.isa.names import find_target, isa_targets, modes_of, siblings
from optsched.machine import files
from optsched.machine.model import Machine

PROFILES = ("hardware", "coexec", "llvm")  # a target's default is the first that it has
_PROFILE_COUNTS = Counter(name.partition("/")[0] for name in files.available_machines())
# The heads of the families, with those that are modelled best first.
TARGETS = tuple(sorted(_PROFILE_COUNTS, key=lambda name: (_PROFILE_COUNTS[name], name), reverse=True))

CALIBRATED = "calibrated"  # the profile of a machine that was fitted to a trace


def load_machine(
    target: str | None = None, machine: str | Path | Machine | None = None, settings: Sequence[str] = ()
) -> Machine:
    """`machine` is a profile, a target, `target/profile` or a machine file; `target` fills in what it leaves open."""
    if isinstance(machine, Machine):
        return machine.with_settings(settings)
    choice = str(machine or "")
    if choice in PROFILES or not choice:
        return _bundled(target or "", choice, tuple(settings))
    named, _, profile = choice.partition("/")
    path = Path(choice)
    if isinstance(machine, str) and named.startswith("gfx") and not path.suffix and not path.is_file():
        return _bundled(named, profile, tuple(settings))
    if not path.exists():
        known = ", ".join([*PROFILES, *files.available_machines()])
        raise InputError(f"the machine {choice!r} is not a file, nor one of {known}")
    tables = files.file_tables(path)
    if tables.profile == CALIBRATED and is_supported(target or "") and target != tables.target:
        raise InputError(f"{path} was calibrated on {tables.target}, and this code is for {target}")
    return Machine(tables, f"{tables.target}/{tables.profile} ({path.name})").with_settings(settings)


def is_supported(target: str) -> bool:
    found = find_target(target)
    return found is not None and found.family in TARGETS


def relatives() -> list[str]:
    """A sentence for each family that has siblings or modes."""
    found = []
    for family in filter(TARGETS.__contains__, isa_targets()):
        facts = []
        if others := siblings(family):
            facts.append(f"also serves {', '.join(others)}")
        if modes := " and ".join(f"+{each}" for each in modes_of(family)):
            facts.append(f"takes the modes {modes}")
        if facts:
            found.append(f"{family}/llvm {', and '.join(facts)}")
    return found


def saved_text(machine: Machine) -> str:
    """What `saved_machine` needs besides the machine's name."""
    name, *words = machine.name.split()
    return "" if files.is_bundled(name) and all("=" in each for each in words) else machine.to_toml()


def saved_machine(name: str, text: str) -> Machine:
    """The machine that a region names. Raises InputError if that was a file, and its text was not saved."""
    bundled, *settings = name.split() or [""]
    target, _, profile = bundled.partition("/")
    return Machine(files.text_tables(text, name), name) if text else _bundled(target, profile, tuple(settings))


@lru_cache(maxsize=64)
def _bundled(target: str, profile: str, settings: tuple[str, ...]) -> Machine:
    if not target.partition(":")[0]:
        raise InputError(f"no target is named; give --target with one of {', '.join(TARGETS)}")
    found = find_target(target)
    if found is None or found.family not in TARGETS:
        raise InputError(
            f"the target {target.partition(':')[0]!r} is not supported; the machines are for {', '.join(TARGETS)} and "
            "the siblings that `optsched machine` lists, and --machine takes one of them or a machine file"
        )
    target = found.name
    profiles = [each for each in PROFILES if files.is_bundled(f"{target}/{each}")]
    if profile and profile not in profiles:
        raise InputError(f"{target} has no profile {profile!r}, only {' and '.join(profiles)}")
    name = f"{target}/{profile or profiles[0]}"
    return Machine(files.bundled_tables(name), name).with_settings(settings)
