"""Makes a front end's IR small, portable and complete in itself. None of this may change the code that it gives."""

import re
import struct

from optsched.core.code import Launch

_NODE = re.compile(r"^!(\d+) = (.*)\n", re.MULTILINE)
_REFERENCE = re.compile(r"!(\d+)")
# New metadata is numbered from here. The location of line 17 is then `!10017` in every kernel, which compresses well.
_FIRST_NODE = 10000
# Each floating-point type's code for `struct`, and the bits of its fraction.
_FORMATS = {"half": (">e", 10), "bfloat": (">f", 7), "float": (">f", 23), "double": (">d", 52)}
_TYPE_OR_NUMBER = re.compile(
    r"\b(half|bfloat|float|double)\b|(?<=[ (])(f0x[0-9A-F]+|[-+](?:inf\b|qnan\b|nan\(0x\w+\))|-?\d+\.\d+e[-+]\d+)"
)


def with_lines_only(ir: str, source: str, function: str) -> str:
    """Debug information cut down to the line of `source` that each instruction comes from, with no folders."""
    nodes = dict(_NODE.findall(ir))
    unit, file, kind, scope, empty = (f"!{_FIRST_NODE - place}" for place in range(5, 0, -1))
    added = {
        unit: f"distinct !DICompileUnit(language: DW_LANG_C, file: {file}, emissionKind: LineTablesOnly)",
        file: f'!DIFile(filename: "{source}", directory: "")',
        kind: f"!DISubroutineType(types: {empty})",
        scope: f'distinct !DISubprogram(name: "{function}", file: {file}, type: {kind}, '
        f"spFlags: DISPFlagDefinition, unit: {unit})",
        empty: "!{}",
    }
    renamed = {}
    for number, node in nodes.items():
        if "!DILocation(" in node:
            line = _own_line(number, nodes, source)
            renamed[number] = f"!{_FIRST_NODE + line}"
            added[renamed[number]] = f"!DILocation(line: {line}, scope: {scope})"
        elif re.match(r"(distinct )?!DI", node):
            renamed[number] = unit if "!DICompileUnit(" in node else scope

    def rename(text: str) -> str:
        return _REFERENCE.sub(lambda found: renamed.get(found[1], found[0]), text)

    kept = {f"!{number}": rename(node) for number, node in nodes.items() if number not in renamed} | added
    code = rename(re.sub(r"^!llvm\.ident = .*\n", "", _NODE.sub("", ir), flags=re.MULTILINE))
    return code + "".join(f"!{number} = {kept[f'!{number}']}\n" for number in _reached(code, kept))


def _own_line(location: str, nodes: dict[str, str], source: str) -> int:
    """Code that was inlined from another file, such as a library's, takes the line of the call."""

    def field(number: str, *names: str) -> str:
        found = (re.search(rf'\b{name}: [!"]?([^,")]+)', nodes[number]) for name in names)
        return next((each[1] for each in found if each), "")

    while location:
        scope = field(location, "scope")
        while not field(scope, "filename"):
            scope = field(scope, "file", "scope")
        if field(scope, "filename").rpartition("/")[2] == source:
            return int(field(location, "line"))
        location = field(location, "inlinedAt")
    return 0


def _reached(code: str, nodes: dict[str, str]) -> list[int]:
    reached, waiting = set(), set(_REFERENCE.findall(code))
    while waiting:
        number = waiting.pop()
        reached.add(number)
        waiting |= set(_REFERENCE.findall(nodes[f"!{number}"])) - reached
    return sorted(map(int, reached))


def without_comments(ir: str) -> str:
    ir = re.sub(r"^(; |source_filename = ).*\n", "", ir, flags=re.MULTILINE)
    return re.sub(r" +; preds = .*", "", ir)


def with_launch(ir: str, launch: Launch, maker: str) -> str:
    """LLVM carries attributes that it does not know along, so the MIR has them too."""
    return _with_attributes(
        ir,
        f'"optsched-compiler"="{maker}" "optsched-lds-bytes"="{launch.lds_bytes}" '
        f'"optsched-workgroup-waves"="{launch.workgroup_waves}"',
    )


def with_fusion(ir: str) -> str:
    """Triton allows fused multiply-adds only as it hands its IR to the code generator. An llc needs to be told."""
    return re.sub(r"= (fadd|fsub|fmul) (?!(?:\w+ )*(?:contract|fast) )", r"= \1 contract ", ir)


def in_older_syntax(ir: str, target: str) -> str:
    """LLVM 24's IR, with its triple and its numbers written so that LLVM 22 reads them too."""
    ir = re.sub(r'^target triple = ".*"', 'target triple = "amdgcn-amd-amdhsa"', ir, flags=re.MULTILINE)
    return "\n".join(map(_with_exact_numbers, _with_attributes(ir, f'"target-cpu"="{target}"').split("\n")))


def _with_attributes(ir: str, attributes: str) -> str:
    [group] = re.findall(r"^define .*\bamdgpu_kernel\b.* (#\d+)", ir, re.MULTILINE)
    return re.sub(rf"^(attributes {group} = .*) }}$", rf"\1 {attributes} }}", ir, flags=re.MULTILINE)


def _with_exact_numbers(line: str) -> str:
    """LLVM 22 refuses a decimal that it would have to round. A number's type is the last one named before it."""
    kind = ""

    def rewritten(found: re.Match[str]) -> str:
        nonlocal kind
        kind = found[1] or kind
        return found[1] or _exact(found[2], kind)

    return _TYPE_OR_NUMBER.sub(rewritten, line)


def _exact(number: str, kind: str) -> str:
    layout, fraction_bits = _FORMATS[kind]
    # An infinity or a NaN has no decimal, so it is written as the bits of a double.
    if special := re.fullmatch(r"([-+])(?:(inf)|q?nan(?:\((\w+)\))?)", number):
        sign, infinite, payload = special.groups()
        fraction = 0 if infinite else 1 << 51 | int(payload or "0", 16) << 52 - fraction_bits
        return f"0x{(sign == '-') << 63 | 0x7FF << 52 | fraction:016X}"
    if number.startswith("f0x"):
        bits = bytes.fromhex(number[3:])
    else:
        bits = struct.pack(layout, float(number))
        if kind == "bfloat":  # the upper half of a float, to the nearest
            bits = (int.from_bytes(bits) + 0x8000).to_bytes(4)[:2]
    [value] = struct.unpack(layout, bits.ljust(struct.calcsize(layout), b"\0"))
    return next(text for digits in (6, 16) if float(text := f"{value:.{digits}e}") == value)
