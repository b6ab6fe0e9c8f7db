"""The assembler's whole-number expressions, and the symbols that `.set` and `=` give values to."""

import operator
import re
from collections.abc import Callable, Mapping

MAX_TOKENS = 200
# With their ranks, which are GNU's and not C's.
_BINARY: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "+": (1, operator.add),
    "-": (1, operator.sub),
    "|": (2, operator.or_),
    "&": (2, operator.and_),
    "^": (2, operator.xor),
    "*": (3, operator.mul),
    "/": (3, lambda a, b: abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)),
    "%": (3, lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1)),
    "<<": (3, lambda a, b: a << (b & 63)),
    ">>": (3, lambda a, b: a % 2**64 >> (b & 63)),
}
_UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": operator.pos, "~": operator.invert}
_TOKEN = re.compile(r"[\w.$]+|<<|>>|\S")
_RANGE = re.compile(r"\b(v|a|s|acc|ttmp)\[([^\[\]:]++)(?::([^\[\]:]++))?\]")
_NAME = re.compile(r"(?<![\w.$@])(?![vas][0-9]+\b)[A-Za-z_.$][\w.$]*+(?![:(\[])")


def evaluate(text: str, symbols: Mapping[str, int] = {}) -> int | None:
    """None if it is no expression, or names a symbol that has no value."""
    tokens = _TOKEN.findall(text)[::-1]
    try:
        value = _binary(tokens, symbols, 1) if len(tokens) <= MAX_TOKENS else None
    except (ValueError, IndexError, ZeroDivisionError):
        return None
    return None if tokens else value


def substituted(operands: str, symbols: Mapping[str, int]) -> str:
    """Operands with each symbol replaced by its value, and each register range by plain numbers."""

    def plain_range(found: re.Match[str]) -> str:
        ends = [evaluate(each, symbols) for each in found.groups()[1:] if each]
        if None in ends:
            return found[0]
        return f"{found[1]}{ends[0]}" if len(ends) == 1 else f"{found[1]}[{ends[0]}:{ends[1]}]"

    return _NAME.sub(lambda found: str(symbols.get(found[0], found[0])), _RANGE.sub(plain_range, operands))


def _binary(tokens: list[str], symbols: Mapping[str, int], least_rank: int) -> int:
    value = _primary(tokens, symbols)
    while tokens and tokens[-1] in _BINARY and _BINARY[tokens[-1]][0] >= least_rank:
        rank, apply = _BINARY[tokens.pop()]
        value = (apply(value, _binary(tokens, symbols, rank + 1)) + 2**63) % 2**64 - 2**63
    return value


def _primary(tokens: list[str], symbols: Mapping[str, int]) -> int:
    token = tokens.pop()
    if token in _UNARY:
        return _UNARY[token](_primary(tokens, symbols))
    if token == "(":
        value = _binary(tokens, symbols, 1)
        if tokens.pop() != ")":
            raise ValueError(token)
        return value
    if token in symbols:
        return symbols[token]
    if not re.fullmatch(r"[0-9][0-9a-fA-FxX]{0,66}", token):
        raise ValueError(token)
    return int(token, 8 if token[0] == "0" and token.isdigit() else 0)
