"""Tells the target from the instructions, for a disassembly or a trace, which name none."""

from collections.abc import Sequence

from optsched.formats.assembly.operands import split_operands
from optsched.formats.assembly.syntax import Listing, Statement
from optsched.isa import isa_targets, load_isa
from optsched.isa.opcodes import assembly_forms, mnemonic_of


def guess_target(listing: Listing, candidates: Sequence[str]) -> str:
    """The first of those that lack the fewest of its instructions."""
    policies = {word for target in isa_targets() for word in load_isa(target).cache_policy}
    statements = (each for function in listing.functions for each in function.statements)
    spellings = {_spelling(each, policies) for each in {each.text: each for each in statements}.values()}

    def lacks(target: str, mnemonic: str, modifiers: frozenset[str]) -> bool:
        forms = [form for form in assembly_forms(mnemonic, target) if target in form.targets]
        has_form = any("dma" in form.traits or "lds" not in modifiers for form in forms)
        return not has_form or not modifiers <= {"lds", *load_isa(target).cache_policy}

    return min(candidates, key=lambda target: sum(lacks(target, *each) for each in spellings))


def _spelling(statement: Statement, policies: set[str]) -> tuple[str, frozenset[str]]:
    """The mnemonic, with the modifiers that not every target has."""
    modifiers = () if statement.mnemonic.startswith("v_") else split_operands(statement.operands).modifiers
    return mnemonic_of(statement.mnemonic), frozenset(each for each in modifiers if each in policies or each == "lds")
