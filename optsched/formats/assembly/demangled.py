"""C++ names as Compiler Explorer and `c++filt` leave them, such as `void kernel<2>(float*, int)`."""

import re

from optsched.formats.assembly.comments import COMMENT_START

_LABEL = re.compile(r'(?![.#/"<]|[0-9a-f]{8,16} <|[\w$.]+:(?!:))(?=.*?(?:\(|::))(\S.*?(?<!:)):\s*')
_CLONE = re.compile(r" (?:\[clone (\.[\w.]+)\]|\((\.[\w.]+)\))")
_CALLEE = re.compile(r"(?<=, )(?![vs][\d\[])[^,@(<]*+[(<][^@]*+")
_RELOCATION = re.compile(r"@(?:rel|gotpcrel|abs)")
_LONGEST_LINE = 10_000


def with_plain_symbols(lines: list[str]) -> tuple[list[str], dict[str, str]]:
    """The lines with a symbol in place of each such name, and the name that each symbol stands for."""
    likely = (line for line in lines if ":" in line[1:] and _may_be_cpp(line) and len(line) < _LONGEST_LINE)
    labels = (_LABEL.fullmatch(COMMENT_START.split(line, maxsplit=1)[0]) for line in likely)
    symbols = {found[1]: f"demangled${number}" for number, found in enumerate(filter(None, labels))}
    if not symbols:
        return lines, {}
    names = re.compile("|".join(map(re.escape, sorted(symbols, key=len, reverse=True))))

    def plain(line: str) -> str:
        line = _CLONE.sub(r"\1\2", names.sub(lambda found: symbols[found[0]], line))
        address = _RELOCATION.search(line) if len(line) < _LONGEST_LINE else None
        return _CALLEE.sub("callee", line[: address.start()], count=1) + line[address.start() :] if address else line

    return [plain(line) if _may_be_cpp(line) else line for line in lines], {
        symbol: name for name, symbol in symbols.items()
    }


def _may_be_cpp(line: str) -> bool:
    return "(" in line or "::" in line
