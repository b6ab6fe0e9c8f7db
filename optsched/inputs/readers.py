"""Tells what kind of file an input is, and hands it to that kind's reader.

Readers are imported on first use, so that a run on region files loads none of the others.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from optsched.core.errors import InputError
from optsched.core.region import Region
from optsched.core.validation import validate
from optsched.corpus.selection import kernel_named, names_corpus, names_ir
from optsched.formats.bundles import for_one_gpu
from optsched.formats.files import read_bytes, suffix_of, text_of
from optsched.formats.json_text import decode, plain_json
from optsched.formats.region_file import parse_region
from optsched.formats.scheduler_log import is_log, starts_log
from optsched.inputs.adjust import as_chosen
from optsched.inputs.folders import ASSEMBLY_SUFFIXES, IR_SUFFIXES, is_unoptimised
from optsched.inputs.from_corpus import stored_regions
from optsched.inputs.gathering import UnknownKindError
from optsched.inputs.options import LoadOptions
from optsched.inputs.sources import Source
from optsched.inputs.toolchain import Toolchain

if TYPE_CHECKING:
    from optsched.formats.mir import MirRegion
    from optsched.inputs.compilations import Request

KINDS = "a region file, MIR, LLVM IR, a scheduler log, AMD GPU assembly, a code object or a thread trace"
_SOURCE_ADVICE = {
    ".py": ". For a Triton kernel, run it once and give Triton's cache, which is ~/.triton/cache by default",
    **dict.fromkeys(
        (".hip", ".cpp", ".cu"),
        ". Compile it with `hipcc --offload-device-only -O3 -gline-tables-only -S -emit-llvm`, and give the .ll file",
    ),
}
_REGION_FILE = re.compile(r'"format"\s*:\s*"optsched-region')
_IR = re.compile(r"^define\b.*@", re.MULTILINE)


def looks_like_ir(text: str) -> bool:
    return _IR.search(text) is not None


def is_machine_code(content: bytes) -> bool:
    """An ELF file, or an offload bundle, plain or compressed."""
    return content.startswith((b"\x7fELF", b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"))


def text_in(content: bytes, path: Path) -> str:
    """An assembler takes comments in any encoding."""
    try:
        return text_of(
            content,
            path,
            errors="replace" if suffix_of(path) in ASSEMBLY_SUFFIXES and b"\0" not in content else "strict",
        )
    except InputError as error:
        if path.suffix.lower() in (".gz", ".o"):  # these hold all sorts of things
            raise UnknownKindError(*error.args) from None
        raise


class Reader:
    def __init__(
        self,
        options: LoadOptions,
        real_orders: bool,
        meanwhile: Callable[[], None] | None = None,
        keeps_mir: bool = True,
    ) -> None:
        """Only a reader that need not fill `last_mir` takes the corpus's stored regions."""
        self._meanwhile, self._keeps_mir = meanwhile, keeps_mir
        self.options, self.real_orders, self.toolchain = options, real_orders, Toolchain(options)
        self.last_mir: list[MirRegion] = []  # the text behind each region of the last file, if it had MIR

    def read(self, source: Source, notes: list[str]) -> list[Region]:
        """What the user should know of the reading is added to `notes`."""
        self.last_mir, self._source, self._notes = [], source, notes
        path = source.path
        regions = stored_regions(kernel_named(path), self.options) if self._is_stored(path) else self._by_kind(path)
        if self.options.target and regions and regions[0].target != self.options.target.partition(":")[0]:
            notes.append(f"{path} is taken as {regions[0].target}, whatever --target says; --machine re-times it.")
        return regions

    def _is_stored(self, path: Path) -> bool:
        return not self._keeps_mir and names_corpus(path) and not names_ir(path)

    def _by_kind(self, path: Path) -> list[Region]:
        suffix = suffix_of(path)
        if suffix in IR_SUFFIXES or names_corpus(path):
            return self._ir(path)
        piped = path.is_fifo()  # it can be read only once, so nothing may look at its start
        if suffix != ".json" and not piped and is_log(path):
            from optsched.inputs.logs import load_log

            return [validate(each.region) for each in load_log(path, self.options)]
        content = read_bytes(path)
        if is_machine_code(content):
            from optsched.inputs.assembly import machine_code_text

            return self._assembly(path, machine_code_text(content, path, self.options, self._notes))
        text = text_in(content, path)
        if not text.strip():
            raise (UnknownKindError if suffix != ".json" else InputError)("the file is empty", path)
        if suffix == ".json" or text.lstrip().startswith("{") or _REGION_FILE.search(text):
            return self._json(path, text)

        if piped and starts_log(text):
            raise InputError("a scheduler log is not read from a pipe; save it to a file", path)
        if suffix in ASSEMBLY_SUFFIXES:
            return self._assembly(path, text)

        from optsched.formats.mir import looks_like_mir

        if suffix == ".mir" or looks_like_mir(text):
            return self._mir(text)
        if looks_like_ir(text):
            if piped:
                raise InputError("LLVM IR is not read from a pipe; save it to a file", path)
            return self._ir(path)

        from optsched.formats.assembly import is_assembly

        if is_assembly(text):
            return self._assembly(path, text)
        raise UnknownKindError(f"this is not {KINDS}{_SOURCE_ADVICE.get(suffix, '')}", path)

    def _json(self, path: Path, text: str) -> list[Region]:
        if not _REGION_FILE.search(text):
            from optsched.formats.assembly import is_trace

            if is_trace(text):
                return self._assembly(path, text)
            document = decode(plain_json(text), path, object)
            keys = document if isinstance(document, dict) else {}
            if not isinstance(keys.get("instructions"), list) or str(keys.get("format")).startswith("optsched-"):
                raise UnknownKindError("this JSON is not a region file or a thread trace", path)
        region = parse_region(text, path)
        if region.code is None and '"assembly"' in text:
            from optsched.final.earlier_files import with_code

            region = with_code(region, text, path)
        return [as_chosen(region, self.options)]

    def _assembly(self, path: Path, text: str) -> list[Region]:
        from optsched.final import read_loops
        from optsched.inputs.assembly import read_with_assembler
        from optsched.program.assembly.paths import PathChoice

        options = self.options
        text = for_one_gpu(text, options.target, path, self._notes)
        if options.max_vector is not None:
            self._notes.append(f"--max-vector does not apply to {path}, whose registers are allocated already.")
        read = partial(
            read_loops,
            path,
            target=options.target,
            machine=options.machine,
            settings=options.overrides,
            all_regions=options.all_regions,
            one_pass=options.one_pass,
            launch=options.launch,
            choice=PathChoice(tuple(options.through), tuple(options.skip)),
        )
        return [validate(each) for each in read_with_assembler(text, path, options, read)]

    def _ir(self, path: Path) -> list[Region]:
        from optsched.inputs.compilations import regions_from_ir

        if is_unoptimised(path):
            self._notes.append(f"{path} has not been optimised. Give its folder, for the code that was shipped.")
        self.last_mir = regions_from_ir(self._request())
        return [validate(each.region) for each in self.last_mir]

    def _mir(self, text: str) -> list[Region]:
        from optsched.inputs.compilations import regions_from_mir

        self.last_mir = regions_from_mir(self._request(), text)
        return [validate(each.region) for each in self.last_mir]

    def _request(self) -> "Request":
        from optsched.inputs.compilations import Request

        return Request(self._source, self.options, self.toolchain, self.real_orders, self._notes, self._meanwhile)
