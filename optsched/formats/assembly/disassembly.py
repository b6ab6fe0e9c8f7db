"""Finds the code among all that `llvm-objdump` may print."""

import re
from collections.abc import Iterator, Sequence

_SECTION = re.compile(r"(?>(?:\s|\x1b\[[0-9;]*m)*)Disassembly of section (.*):")
_OTHER_PART = re.compile(r".*\sfile format \S+\s*$|Contents of section |(DYNAMIC )?(RELOCATION RECORDS|SYMBOL TABLE)")
_RELOCATION = re.compile(r"\s*[0-9a-f]{8,16}:\s+R_")
_ZERO_FILL = re.compile(r"// [0-9A-F]{8,16}: 00000000\s*$")  # between kernels; `-z` decodes it as instructions
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_BRANCH = re.compile(r"\s*s_c?branch\w*\s+([^\s/]+)")
_FUNCTION_SYMBOL = re.compile(r"[0-9a-f]{8,16} .{6}F \S+\t[0-9a-f]+ (?:\.\w+ |0x\w+ )?(.*\S)")
_BLOCKS = {".amdhsa_kernel": ".end_amdhsa_kernel", "---": "..."}


def is_disassembly(lines: Sequence[str]) -> bool:
    return any(map(_SECTION.match, lines))


def code_only(lines: Sequence[str]) -> Iterator[str]:
    """As many lines, with the code, the kernel descriptors, and any metadata that `llvm-readelf --notes` has added."""
    names = [_COLOUR.sub("", found[1]) for found in map(_SECTION.match, lines) if found]
    code_sections = {name for name in names if "text" in name} or set(names)
    in_code, closer = False, ""
    for line in (_COLOUR.sub("", each) if "\x1b" in each else each for each in lines):
        first = "".join(line.split(maxsplit=1)[:1])
        if closer:
            closer = "" if first == closer else closer
            # The disassembler rounds this up and adds the reserved registers, so the code is the better witness.
            yield "" if first == ".amdhsa_next_free_sgpr" else line
        elif first in _BLOCKS:
            closer = _BLOCKS[first]
            yield line
        elif section := _SECTION.match(line):
            in_code = section[1] in code_sections
            yield ".section"
        elif first == ".amdgcn_target":
            yield line
        elif in_code and (_OTHER_PART.match(line) or line.startswith("Displaying notes")):
            in_code = False
            yield ".section"
        else:
            yield line if in_code and not (_RELOCATION.match(line) or _ZERO_FILL.search(line)) else ""


def function_symbols(lines: Sequence[str]) -> set[str]:
    """From the table of symbols, if the listing has one."""
    return {found[1] for found in map(_FUNCTION_SYMBOL.match, lines) if found}


def branch_targets(lines: Sequence[str]) -> set[str]:
    return {found[1] for found in map(_BRANCH.match, lines) if found}
