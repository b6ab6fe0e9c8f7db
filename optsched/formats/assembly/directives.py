"""The directives that our reader cannot follow by itself, and those that name the target."""

import re
from collections.abc import Iterable

from optsched.core.errors import InputError

EXPANDING = "llvm-mc -triple=amdgcn-amd-amdhsa -mcpu={target} -preserve-comments"
WRITTEN_AT = "; optsched: written at line "  # in an expansion, before what came from that line of the user's file

# To the assembler `#` starts a comment, so with a space after it the line must look like more than prose.
# `# if (lane > 0)` may well be prose, so such a condition is known by its `# endif`.
PREPROCESSOR = re.compile(
    r"#(?:\s+(?=define\s+\w*[A-Z_]|include\s*[<\"]|ifn?def\b|endif\b))?(define|include|if(?:n?def)?|endif)\b"
)
NEEDS_ASSEMBLER = re.compile(r"\.(macro|rept?|irpc?|if\w*|include|end)\b", re.IGNORECASE)
DATA = re.compile(r"\.(long|[248]?byte|short|value|quad|octa|int|inst|dc|float|single|double)\b", re.IGNORECASE)
# These fill space, or send what follows elsewhere. LLVM 18 to 20 start a kernel that preloads with 63 nops.
LAYOUT = re.compile(
    r"(?!\.fill 63, 4, 0xbf800000)\.(fill|zero|space|skip|ds|dcb|asci[iz]|string|base64|[su]leb128|incbin|org"
    r"|(push|pop|sub)section|previous|text\s+\w+)\b",
    re.IGNORECASE,
)
TARGET = re.compile(r'(?:\.amdgcn_target|amdhsa\.target:)\s.*?(gfx[\w-]+?)(?:[:"\'\s]|$)')


class UnexpandedError(InputError):
    """Only an assembler or a preprocessor can tell what the file's instructions are."""

    @classmethod
    def at(cls, line: str, path: str, number: int) -> "UnexpandedError":
        if found := PREPROCESSOR.match(line):
            need, command = f"`#{found[1]}` needs a preprocessor", "clang -E -P -x assembler-with-cpp"
            tool = "clang (`apt install clang-22`)"
        else:
            need, command = f"`{line.split()[0]}` needs an assembler", EXPANDING.format(target="TARGET")
            tool = "llvm-mc (`apt install llvm-22`)"
        return cls(f"{need}; give the output of `{command}`, or install {tool}", path, number)


def declared_target(lines: Iterable[str]) -> str:
    return next((found[1] for line in lines if (found := TARGET.match(line.strip()))), "")
