"""New text for an instruction: with other registers, or as the two halves of a packed one."""

import re
from collections.abc import Iterable, Mapping

from optsched.formats.assembly.operands import register_in, split_operands
from optsched.isa import Instruction, Operand
from optsched.program.assembly.liveness import FILE, register_number

_VECTOR = re.compile(r"(?<![\w.:])[va](?:[0-9]+\b|\[[0-9]+:[0-9]+\])")
_HALVES = {"v_pk_add_f32": "v_add_f32", "v_pk_mul_f32": "v_mul_f32", "v_pk_fma_f32": "v_fma_f32"}
_SELECTORS = frozenset({"op_sel", "op_sel_hi", "neg_lo", "neg_hi"})
_INLINE_CONSTANT = re.compile(r"0|-?(0\.5|[124]\.0)")

Text = tuple[str, str]  # a mnemonic and its operands


def vector_operands(instruction: Instruction, operands: str) -> list[Operand] | None:
    """Those that the text names, in its order. None if it spells one in a way that `renamed` cannot replace."""
    named = [each for each in (*instruction.writes, *instruction.reads) if each.file != "sgpr"]
    spelled = _VECTOR.findall(operands)
    # After those that are spelled come the results that are read as well.
    results = {each.register for each in instruction.writes}
    if [each.register for each in named[: len(spelled)]] != spelled:
        return None
    return named[: len(spelled)] if all(each.register in results for each in named[len(spelled) :]) else None


def renamed(operands: str, shifts: Iterable[int]) -> str:
    """`shifts` has what to add to the register numbers of each of the `vector_operands`."""
    remaining = iter(shifts)

    def moved(found: re.Match[str]) -> str:
        register, shift = register_in(found[0]), next(remaining)
        assert register is not None
        file, first = divmod(register_number(register.units[0]) + shift, FILE)
        numbers = f"[{first}:{first + register.width - 1}]" if register.width > 1 else str(first)
        return "va"[file] + numbers if shift else found[0]

    return _VECTOR.sub(moved, operands)


def halves_of(instruction: Instruction, operands: str) -> tuple[Text, Text] | None:
    """Two instructions that give the same bits as a packed one, in the order that they must run, if any do."""
    if instruction.mnemonic not in (*_HALVES, "v_pk_mov_b32") or vector_operands(instruction, operands) is None:
        return None
    (_, *sources), modifiers = split_operands(operands)
    results = instruction.writes[0].units
    if len(results) != 2 or not _SELECTORS.issuperset(modifiers):
        return None
    found = _moves(sources, modifiers) if instruction.mnemonic == "v_pk_mov_b32" else _arithmetic(sources, modifiers)
    if found is None:
        return None
    low, high = (_spelled(instruction.mnemonic, result, each) for result, each in zip(results, found, strict=True))
    low_reads, high_reads = ({each.removeprefix("-") for each in half} for half in found)
    if results[0] not in high_reads:
        return low, high
    return (high, low) if results[1] not in low_reads else None


def _moves(sources: list[str], modifiers: Mapping[str, str]) -> list[list[str]] | None:
    """`op_sel` picks the first source's register for the low result, and the second's for the high one."""
    picks = _bits(modifiers.get("op_sel"), 2, default=False)
    if picks is None or modifiers.keys() - {"op_sel"} or not all(map(register_in, sources)):
        return None
    low, high = (_half(text, upper, negated=False) for text, upper in zip(sources, picks, strict=True))
    return [[low], [high]] if low and high else None


def _arithmetic(sources: list[str], modifiers: Mapping[str, str]) -> list[list[str]] | None:
    found = []
    for selector, negator, default in (("op_sel", "neg_lo", False), ("op_sel_hi", "neg_hi", True)):
        picks = _bits(modifiers.get(selector), len(sources), default=default)
        flips = _bits(modifiers.get(negator), len(sources), default=False)
        if picks is None or flips is None:
            return None
        half = [_half(text, upper, negated=flip) for text, upper, flip in zip(sources, picks, flips, strict=True)]
        scalars = {each.removeprefix("-") for each in half if each and register_in(each) and not _is_vgpr(each)}
        if not all(half) or len(scalars) > 1:  # one instruction can read only one
            return None
        found.append(half)
    return found


def _half(source: str, upper: bool, *, negated: bool) -> str:
    """Empty if it has no spelling of its own. What a constant other than 0 has in its upper half is not documented."""
    if (register := register_in(source)) is not None:
        return "-" * negated + register.units[upper] if len(register.units) == 2 and source[0].isalpha() else ""
    if not _INLINE_CONSTANT.fullmatch(source) or (source == "0" and negated) or (source != "0" and upper):
        return ""
    return (source[1:] if source[0] == "-" else f"-{source}") if negated else source


def _spelled(packed: str, result: str, sources: list[str]) -> Text:
    """In the short encoding where there is one, so that the code grows as little as it can."""
    name = _HALVES.get(packed, "v_mov_b32")
    negated = [each[0] == "-" and register_in(each) is not None for each in sources]
    if name == "v_add_f32" and negated == [False, True]:
        name, sources, negated = "v_sub_f32", [sources[0], sources[1][1:]], [False]
    elif len(sources) == 2 and not _is_vgpr(sources[1]):
        sources = sources[::-1]
    is_short = not any(negated) and (len(sources) == 1 or _is_vgpr(sources[1]))
    encoding = "" if name == "v_fma_f32" else "_e32" if is_short else "_e64"
    return name + encoding, ", ".join([result, *sources])


def _is_vgpr(source: str) -> bool:
    return _VECTOR.search(source) is not None


def _bits(text: str | None, count: int, *, default: bool) -> list[bool] | None:
    if text is None:
        return [default] * count
    bits = [each.strip() for each in text.strip("[]").split(",")]
    return [each == "1" for each in bits] if len(bits) == count and {"0", "1"}.issuperset(bits) else None
