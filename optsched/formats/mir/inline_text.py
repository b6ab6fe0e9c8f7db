"""The instructions in the text of an inline assembly statement."""

import re
from collections.abc import Iterator

from optsched.core.errors import InputError
from optsched.formats.assembly.comments import COMMENT_START, without_block_comments
from optsched.formats.assembly.directives import DATA, NEEDS_ASSEMBLER

_SPECIAL = {"${:uid}": "0", "${:private}": ".L", "${:comment}": ";"}  # `%=` in C becomes the first
_LABELS = re.compile(r'(?>(?:\s*+(?:[\w.$@?]++|"[^"]*+")\s*+:)*)\s*+')
_INSTRUCTION = re.compile(r"([a-z]\w*+)(?![\w.$]*+\s*+=)(.*)", re.IGNORECASE)
_FILLS = re.compile(r"\.(fill|dcb|word|incbin)\b", re.IGNORECASE)


def inline_statements(text: str) -> Iterator[tuple[str, str]]:
    """The mnemonic and the operands of each. One that was missed could be a wait, so a doubt raises InputError."""
    for special, meaning in _SPECIAL.items():
        text = text.replace(special, meaning)
    for line in without_block_comments(re.split(r"[\r\n]", text)):
        code = _LABELS.sub("", COMMENT_START.split(line, maxsplit=1)[0], count=1).rstrip()
        if instruction := _INSTRUCTION.fullmatch(code):
            yield instruction[1].lower(), instruction[2].strip()
        elif DATA.match(code) or NEEDS_ASSEMBLER.match(code) or _FILLS.match(code):
            word = code.split()[0]
            raise InputError(f"cannot tell what `{word}` in inline assembly stands for; give the final assembly")
