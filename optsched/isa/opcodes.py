"""What LLVM's tables say of each opcode, under its name in MIR and under its mnemonic in assembly.

data/mir.txt and data/assembly.txt list forms. Each is one line, with the names that have it indented below:

    targets | traits | operands | implicit registers

An operand is its role. `=vdst` is written, and `=vdst+src2` is also read, as `src2`. `_` has no role that matters here,
`#` is never a register, and `vcc` or `m0` only spells out an implicit one. MIR names its implicit registers itself.
"""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from optsched.core.errors import InputError

DATA = Path(__file__).with_name("data")
SPELLED = ("vcc", "m0")
_OWN = ("_imm", "_pseudo")
_NUMBERED = re.compile(r"(IMAGE_\w+?)(?:_a16|_nortn|_NORTN)*_V[0-9].*")


class UnknownOpcodeError(InputError):
    """An opcode that is in no table, or for which the machine has no cost."""

    @classmethod
    def named(cls, name: str, problem: str = "unknown opcode") -> "UnknownOpcodeError":
        return cls(f"{problem} {ascii(name[:80])[1:-1]}; a machine file can give it a class under [opcodes]")


class Slot(NamedTuple):
    role: str
    written: bool = False
    read_as: str = ""  # the role in which a result is also read


class Form(NamedTuple):
    """One way to write an opcode."""

    targets: frozenset[str]
    traits: frozenset[str]
    slots: tuple[Slot, ...]
    implicit: tuple[Slot, ...]  # with a register in place of each role


class Catalogue(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """data/traits.toml."""

    suffixes: str
    modifiers: str
    aliases: dict[str, str]
    patterns: dict[str, str]
    derived: list[str]


@cache
def catalogue() -> Catalogue:
    return msgspec.convert(tomllib.loads((DATA / "traits.toml").read_text(encoding="utf-8")), Catalogue)


@cache
def table(name: str) -> dict[str, list[str]]:
    """The forms of each name in `mir` or `assembly`, still as text."""
    forms: dict[str, list[str]] = {}
    for form, names in re.findall(r"^([^ #].*)((?:\n .*)+)", (DATA / f"{name}.txt").read_text("utf-8"), re.MULTILINE):
        for each in names.split():
            forms.setdefault(each, []).append(form)
    return forms


@cache
def known_traits() -> frozenset[str]:
    listed = {text for forms in table("assembly").values() for text in forms}
    return frozenset(catalogue().derived).union(catalogue().patterns, *(_form(text).traits for text in listed))


@lru_cache(maxsize=1 << 14)
def mnemonic_of(name: str) -> str:
    """A name in either spelling, without the suffixes of its encoding."""
    words = (numbered[1] if (numbered := _NUMBERED.fullmatch(name)) else name).split("_")
    aliases = catalogue().aliases
    if words[:2] == ["v", "dual"] and name not in aliases:
        del words[1]
    stems = stems_of(words)
    known = next((each for each in stems if each in table("assembly") or each in aliases), None)
    if known is None and name in table("mir"):  # the compiler's own, whose last word may only look like a suffix
        return next((each for each in stems if name[: len(each)].isupper() and not each.endswith(_OWN)), stems[-1])
    return aliases.get(known or "", known or stems[-1])


def stems_of(words: list[str]) -> list[str]:
    """A name in lower case, and then without one suffix after another."""
    suffixes, lower = catalogue().suffixes.split(), [each.lower() for each in words]
    shortest = next((count for count in range(len(lower), 1, -1) if lower[count - 1] not in suffixes), 1)
    return ["_".join(lower[:count]) for count in range(len(lower), shortest - 1, -1)]


@lru_cache(maxsize=1 << 14)
def mir_forms(name: str) -> tuple[Form, ...]:
    """Nothing for an unknown opcode.

    Another LLVM may give a known instruction other suffixes. That has every trait that its kin have. If it is
    arithmetic it has their roles too; an address is not guessed at.
    """
    mnemonic = mnemonic_of(name)
    if name in table("mir"):
        return tuple(_completed(text, mnemonic) for text in table("mir")[name])
    kin = [_completed(text, mnemonic) for text in sorted(_mir_forms_by_mnemonic().get(mnemonic, ()))]
    kin = [each for each in kin if ("dma" in each.traits) == ("_LDS" in name.upper())] or kin
    encodings = {"dpp", "sdwa"}
    traits = frozenset[str]().union(*(each.traits for each in kin)) - encodings | encodings & {*name.split("_")}
    is_access = not traits.isdisjoint(("loads", "stores"))
    return tuple(Form(frozenset(), traits, () if is_access else each.slots, ()) for each in kin)


@lru_cache(maxsize=1 << 14)
def assembly_forms(mnemonic: str, target: str) -> tuple[Form, ...]:
    """The target's own forms come first. Code is often read with a neighbour's machine, so those of others follow."""
    forms = [_completed(text, mnemonic) for text in table("assembly").get(mnemonic, ())]
    return tuple(sorted(forms, key=lambda form: target not in form.targets))


@cache
def _mir_forms_by_mnemonic() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for name, forms in table("mir").items():
        found.setdefault(mnemonic_of(name), set()).update(forms)
    return found | {name: found.get(name) or set(forms) for name, forms in table("assembly").items()}


def _completed(text: str, mnemonic: str) -> Form:
    """With the traits that LLVM's tables do not state."""
    form = _form(text)
    named = {trait for trait, pattern in catalogue().patterns.items() if re.fullmatch(pattern, mnemonic, re.VERBOSE)}
    return form._replace(traits=form.traits | named)


@cache
def _form(text: str) -> Form:
    targets, traits, slots, implicit = (field.split() for field in text.split("|"))
    return Form(frozenset(targets), frozenset(traits), tuple(map(_slot, slots)), tuple(map(_slot, implicit)))


def _slot(text: str) -> Slot:
    role, _, read_as = text.removeprefix("=").partition("+")
    return Slot(role, text[0] == "=", read_as)
