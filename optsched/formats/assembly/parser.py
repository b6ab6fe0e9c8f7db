"""Reads assembly text: a compiler's output, `llvm-objdump -d`, or a pasted block."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from optsched.core.code import Mark
from optsched.core.errors import InputError
from optsched.formats.assembly.comments import COMMENT_START
from optsched.formats.assembly.demangled import with_plain_symbols
from optsched.formats.assembly.directives import (
    DATA,
    LAYOUT,
    NEEDS_ASSEMBLER,
    PREPROCESSOR,
    TARGET,
    WRITTEN_AT,
    UnexpandedError,
)
from optsched.formats.assembly.disassembly import branch_targets, code_only, function_symbols, is_disassembly
from optsched.formats.assembly.expressions import evaluate, substituted
from optsched.formats.assembly.facts import Facts
from optsched.formats.assembly.functions import Functions
from optsched.formats.assembly.syntax import Function, Listing, Statement
from optsched.formats.bundles import PART_START
from optsched.isa.names import with_features

MAX_LINE = 100_000
MAX_STATEMENTS = 2_000_000

_SIGN = re.compile(
    r"^[ \t]*(?:\.amdgcn_target\b|(?:[sv]|ds|buffer|global|flat|scratch)_[a-z0-9_]+(?:[ \t]+[-|\w.]|[ \t]*$))"
    r"|file format elf64-amdgpu",
    re.MULTILINE,
)
_LABEL = re.compile(r'\s*([\w.$@]+|"[^"]*"):(?!:)')
_SYMBOL = re.compile(r"(?:([0-9a-f]{8,16}) )?<(.+)>:")
_OBJDUMP_HEADER = re.compile(r".*\sfile format \S+|Disassembly of section .*|\.\.\.")
_ADDRESS = re.compile(r"// ([0-9A-Fa-f]{8,16}):(?: [0-9A-F]{4}([0-9A-F]{4}))?")  # with the first word's low half
_HIGH_REGISTER = re.compile(r"\bv(?:\d+(?:\.[lh])?|\[\d+:\d+\])\s*/\*(v[\d\[\]:.lh]+)\*/")
_VGPR = re.compile(r"\bv\[?([0-9]{1,4})")
_WRITTEN = re.compile(WRITTEN_AT + "([0-9]{1,9})")
_OWN_NAME = re.compile(r":\s*; @")  # how a compiler marks a function's label
_PLACE = re.compile(r"; (?:\S*[/\\])?([^\s/\\]+:[1-9][0-9]*)")  # as `llvm-objdump -l` gives it
_ASSIGNMENT = re.compile(r"(?:\.(?:set|equ|equiv) ([\w.$]+) ?,|([\w.$]+) ?=)(.*)", re.IGNORECASE)
_MAY_ASSIGN = re.compile(r"\.set|\.equ|[\w.$]+\s*=", re.IGNORECASE)
_RESOURCE = re.compile(r"\.((max_)?num\w+|private_seg_size|(uses|has)_\w+)$")
_MARK = re.compile(r";\s*sched_barrier\b(?:\s*mask\((0x[0-9a-fA-F]{1,8})\))?|;;?\s*#ASM(START|END)")
_UNLINKED = "FFFF"  # a branch's offset, until the linker fills it in
_ENDS_CODE = (".size", ".section", ".rodata", ".data", ".amdhsa_kernel")
_MODES = {"wavefront_size32": "+wavefrontsize64", "workgroup_processor_mode": "+cumode"}  # each holds at 0
_CLOSERS = {".amdhsa_kernel": ".end_amdhsa_kernel", ".amdgpu_metadata": ".end_amdgpu_metadata", "---": "..."}


def is_assembly(text: str) -> bool:
    return _SIGN.search(text) is not None


def parse_assembly(text: str, path: str | Path) -> Listing:
    return parse_lines(text.split("\n"), path)


def parse_lines(lines: Iterable[str], path: str | Path, *, excerpt: bool = False) -> Listing:
    """With `excerpt`, the lines need not be a whole file, and may leave a block of metadata open."""
    reader = _Reader(str(path))
    listed, names = list(lines), dict[str, str]()
    if is_disassembly(listed):
        reader.is_disassembly, reader.functions.declared = True, function_symbols(listed)
        listed = list(code_only(listed))
        reader.functions.branched_to = branch_targets(listed)
    else:
        listed, names = with_plain_symbols(listed)
    for reader.number, line in enumerate(listed, 1):
        if len(line) > MAX_LINE:
            raise reader.error(f"the line is over the limit of {MAX_LINE:,} characters")
        reader.read(line)
    if reader.closer and not excerpt:
        raise reader.error(f"the file is cut short: `{reader.closer}` is missing")
    if reader.is_disassembly and reader.functions.may_have_ended:
        reader.functions.end()
    functions = reader.functions.found
    if not functions:
        raise InputError("there is no instruction in this assembly", path)
    for each in functions:
        each.facts = reader.facts.of_kernel.get(each.name, {})
        each.has_fixed_counts = reader.facts.has_fixed_counts(each.name)
        each.name = names.get(each.name, each.name)
        _use_offsets(each, reader.offsets)
        expert = any("SCHED_MODE" in line.operands or "va_vdst" in line.operands for line in each.statements)
        each.modes = frozenset(["xnack"] * reader.replays + ["expert"] * expert)
        if not excerpt:
            _check_high_registers(each.statements, path)
    listing = Listing(str(path), functions, _in_modes(reader.target, reader.facts.of_kernel.values(), path))
    if reader.owes_metadata and not excerpt:
        listing.notes.append(
            "The file ends before its metadata, so it may be cut short and lack kernels or their LDS use"
        )
    return listing


def _use_offsets(function: Function, offsets: Mapping[int, int]) -> None:
    """A disassembler prints one label for each place, which need not be the one that it gives in a branch."""
    for statement in function.statements if offsets else ():
        name = statement.operands
        if statement.line in offsets and name not in function.labels and evaluate(name) is None:
            statement.operands = str(offsets[statement.line])


def _in_modes(target: str, kernels: Iterable[dict[str, int]], path: str | Path) -> str:
    """The target in the modes that its kernels' descriptors ask for."""
    named = {
        with_features(target, ",".join(feature for fact, feature in _MODES.items() if facts.get(fact) == 0))
        for facts in kernels
        if facts.keys() & _MODES.keys()
    }
    if len(named) > 1:
        raise InputError(f"its kernels run as {' and '.join(sorted(named))}; give each mode a file of its own", path)
    return named.pop() if named else target


def _check_high_registers(statements: list[Statement], path: str | Path) -> None:
    """Without LLVM's comments, `v0` could be any of four registers."""
    setters = (each for each in statements if each.mnemonic == "s_set_vgpr_msb")
    first = next((each for each in setters if (evaluate(each.operands) or 0) & 0xFF), None)
    if first and not any(int(number) > 255 for each in statements for number in _VGPR.findall(each.operands)):
        cause = "s_set_vgpr_msb needs comments such as `/*v256*/`; assemble the file and give `llvm-objdump -d` of it"
        raise InputError(cause, path, first.shown)


class _Reader:
    def __init__(self, path: str) -> None:
        self.path, self.number = path, 0
        self.functions = Functions()
        self.facts = Facts()
        self.target = ""
        self.replays = True  # unless the target says that XNACK is off
        self.owes_metadata = False  # a compiler wrote the file, and it ends each with that
        self.closer = ""  # what ends the comment or the block of metadata that is open
        self.is_disassembly = False
        self.offsets: dict[int, int] = {}  # by line, where a disassembly says that each branch leads
        self._described = ""  # the kernel whose descriptor is open
        self._files: dict[str, str] = {}
        self._symbols: dict[str, int] = {}
        self._source = ""
        self._written = 0
        self._count = 0

    def error(self, cause: str) -> InputError:
        return InputError(cause, self.path, self._written or self.number)

    def read(self, written: str) -> None:
        line = written.strip()
        if self.closer == "*/":
            _, closed, line = line.partition("*/")
            self.closer = "" if closed else self.closer
            line = line.strip()
        elif self.closer:
            self._metadata(written.rstrip())
            return
        if not line or line[0] == ";":
            self._comment(line)
            return
        if ":" in line:
            line = self._after_labels(line)
        opens_comment = "/*" in line and '"' not in line
        if line.startswith(("#", "---")) or (line[:1] == "." and not (opens_comment or _MAY_ASSIGN.match(line))):
            self._directive(line)
        elif line:
            self._statement(line)

    def _comment(self, line: str) -> None:
        if found := _WRITTEN.fullmatch(line):
            self._written = int(found[1])
        elif self.is_disassembly and len(line) < 1000 and (found := _PLACE.fullmatch(line)):
            self._source = found[1]
        elif self.functions.current and (found := _MARK.match(line)):
            mark = Mark(self.number, "sched_barrier", int(found[1] or "0", 16))
            self.functions.current.marks.append(
                Mark(self.number, "ASMSTART" if found[2] == "START" else "ASMEND") if found[2] else mark
            )

    def _after_labels(self, line: str) -> str:
        if symbol := _SYMBOL.fullmatch(line):
            if self.functions.symbol(symbol[2], self.number, int(symbol[1], 16) if symbol[1] else None):
                self._source = ""
            return ""
        start = 0
        while label := _LABEL.match(line, start):
            start = label.end()
            self.functions.label(label[1].strip('"'), self.number, is_entry=bool(_OWN_NAME.match(line, start - 1)))
        return "" if _OBJDUMP_HEADER.fullmatch(line) else line[start:].lstrip()

    def _directive(self, line: str) -> None:
        name, *words = line.replace(",", " ").split()
        if name == ".loc" and len(words) > 1:
            self._source = f"{self._files[words[0]]}:{words[1]}" if words[0] in self._files and words[1] != "0" else ""
        elif name == ".file" and words and (quoted := re.findall(r'"([^"]*)"', line)):
            self._files[words[0]] = PurePosixPath(quoted[:2][-1]).name
        elif name == ".type" and words and "function" in words[-1].partition(";")[0] + "".join(words[1:2]):
            self.functions.declared.add(words[0].strip('"'))
        elif name in (".globl", ".global"):
            self.functions.exported.update(words)
        elif DATA.match(line) or LAYOUT.match(line):
            self._bytes(name, " ".join(words), is_data=DATA.match(line) is not None)
        elif NEEDS_ASSEMBLER.match(line) or PREPROCESSOR.match(line):
            raise UnexpandedError.at(line, self.path, self.number)
        elif found := TARGET.match(line):
            if self.target not in ("", found[1]):
                raise self.error(f"it has code for {self.target} and for {found[1]}; give each a file of its own")
            self.target, self.replays = found[1], "xnack-" not in line
        elif PART_START in line and "host-" in line:
            raise self.error("the host's code starts here; compile with --offload-device-only")
        elif name in _ENDS_CODE or (name == ".text" and self.functions.is_empty):
            self.functions.end()
        if name in (".amdhsa_code_object_version", ".amdgpu_metadata"):
            self.owes_metadata = name != ".amdgpu_metadata"
        if name in _CLOSERS:
            self.closer = _CLOSERS[name]
            self._described = words[0].strip('"') if words else ""

    def _bytes(self, name: str, operands: str, *, is_data: bool) -> None:
        """Among instructions they are a statement that no machine knows. Filler after the last is only padding."""
        if self.functions.is_empty and self.is_disassembly:
            return  # a kernel's header, in the oldest code objects
        if is_data or self.functions.runs_on or (self.functions.is_empty and "section" not in name):
            self.functions.add_data(Statement(name, operands, self.number, self._source, written=self._written))

    def _metadata(self, line: str) -> None:
        if line.lstrip().startswith(self.closer):
            self.closer = ""
        elif PREPROCESSOR.match(line.lstrip()):
            raise UnexpandedError.at(line.strip(), self.path, self.number)
        elif found := TARGET.match(line.lstrip()):
            self.target = self.target or found[1]
        elif self.closer == ".end_amdhsa_kernel":
            self.facts.read_descriptor(self._described, line, self._symbols)
        else:
            self.facts.read_metadata(line)

    def _statement(self, line: str) -> None:
        code = _HIGH_REGISTER.sub(r"\1", line) if "/*v" in line else line
        kept = []
        while comment := COMMENT_START.search(code):
            kept.append(code[: comment.start()])
            _, closed, code = code[comment.end() :].partition("*/") if comment[0] == "/*" else ("", "*/", "")
            self.closer = "" if closed else "*/"
        mnemonic, *words = " ".join([*kept, code]).split() or [""]
        operands = " ".join(words)
        if assignment := _ASSIGNMENT.fullmatch(f"{mnemonic} {operands}"):
            self._assign(assignment[1] or assignment[2], evaluate(assignment[3], self._symbols))
        elif mnemonic.startswith("."):
            self._directive(f"{mnemonic} {operands}")
        elif mnemonic and mnemonic != "Disassembly":
            self._add(mnemonic.lower(), substituted(operands, self._symbols) if self._symbols else operands, line)

    def _assign(self, symbol: str, value: int | None) -> None:
        """A compiler's own symbols, such as `kernel.num_vgpr`, are not for instructions."""
        if value is None or _RESOURCE.search(symbol):
            self._symbols.pop(symbol, None)
        else:
            self._symbols[symbol] = value

    def _add(self, mnemonic: str, operands: str, line: str) -> None:
        self._count += 1
        if self._count > MAX_STATEMENTS:
            raise self.error(f"the file is over the limit of {MAX_STATEMENTS:,} instructions")
        if self.functions.is_interrupted:
            raise self.error("the code goes on here after a change of section")
        address = _ADDRESS.search(line)
        if "branch" in mnemonic:
            self.functions.branched_to.add(operands)
            if address and address[2] not in (None, _UNLINKED):
                self.offsets[self.number] = int(address[2], 16)
        is_spill = mnemonic.startswith("scratch_") or "Folded Spill" in line or "Folded Reload" in line
        place = int(address[1], 16) if address else None
        statement = Statement(mnemonic, operands, self.number, self._source, place, is_spill, written=self._written)
        self.functions.add(statement)
