"""Finds the machine that a user means."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from optsched.core.errors import InputError
from optsched.machine import files
from optsched.machine.model import Machine

TARGETS = ("gfx950", "gfx942", "gfx90a", "gfx1250")
PROFILES = ("hardware", "coexec", "llvm")  # a target's default is the first that it has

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
    if tables.profile == CALIBRATED and target in TARGETS and target != tables.target:
        raise InputError(f"{path} was calibrated on {tables.target}, and this code is for {target}")
    return Machine(tables, f"{tables.target}/{tables.profile} ({path.name})").with_settings(settings)


def saved_text(machine: Machine) -> str:
    """What `saved_machine` needs besides the machine's name."""
    name, *words = machine.name.split()
    return "" if name in files.available_machines() and all("=" in each for each in words) else machine.to_toml()


def saved_machine(name: str, text: str) -> Machine:
    """The machine that a region names. Raises InputError if that was a file, and its text was not saved."""
    bundled, *settings = name.split() or [""]
    target, _, profile = bundled.partition("/")
    return Machine(files.text_tables(text, name), name) if text else _bundled(target, profile, tuple(settings))


@lru_cache(maxsize=64)
def _bundled(target: str, profile: str, settings: tuple[str, ...]) -> Machine:
    target = target.partition(":")[0]  # features such as `:xnack-` change no cost
    if not target:
        raise InputError(f"no target is named; give --target with one of {', '.join(TARGETS)}")
    if target not in TARGETS:
        raise InputError(
            f"the target {target!r} is not supported; the machines are for {', '.join(TARGETS)}, "
            "and --machine takes one of them or a machine file"
        )
    profiles = [each for each in PROFILES if f"{target}/{each}" in files.available_machines()]
    if profile and profile not in profiles:
        raise InputError(f"{target} has no profile {profile!r}, only {' and '.join(profiles)}")
    name = f"{target}/{profile or profiles[0]}"
    return Machine(files.bundled_tables(name), name).with_settings(settings)
