"""FileCheck's lines for one order of the instructions of a test that `lit_case` wrote."""

import re
from collections.abc import Iterable

from optsched.formats.mir.lit_case import BODY

# What follows differs between releases and wave sizes, or means something to FileCheck.
_TAIL = re.compile(r""",? implicit\b| :: |,? debug-| [&"@]| /\*|\[\[|\{\{""")
# LLVM works these out again for each order.
_LIVENESS = re.compile(r"\b(?:undef|dead|killed) ")
_CLASS_OF_USE = re.compile(r"(%[\w.]+):\w+")  # it is printed only for a register that nothing writes


def check_lines(prefix: str, instructions: Iterable[str]) -> list[str]:
    """They match only if the block holds these instructions, in this order, and then ends."""
    first, *others = map(_pattern, instructions)
    lines = [f"-LABEL: bb.{BODY}:", f": {first}", *(f"-NEXT: {each}" for each in (*others, "S_{{C?}}BRANCH"))]
    return [f"# {prefix}{each}" for each in lines]


def _pattern(instruction: str) -> str:
    results, equals, rest = _TAIL.split(instruction, maxsplit=1)[0].rpartition(" = ")
    rest = _CLASS_OF_USE.sub(r"\1{{(:[^ ,]+)?}}", rest.replace("killed ", ""))
    return _LIVENESS.sub("", results).replace(", ", ", {{.*}}") + equals + rest
