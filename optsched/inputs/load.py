"""Reads files and folders of every supported kind."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from optsched.core.compiled import Compilations
from optsched.core.errors import Failure, InputError, OptschedError
from optsched.core.region import Region
from optsched.corpus.selection import kernels_named, names_corpus, path_of
from optsched.inputs.adjust import check_machine
from optsched.inputs.folders import GENERAL_SUFFIXES, IR_SUFFIXES, contents_of
from optsched.inputs.names import named_apart, renamed
from optsched.inputs.options import LoadOptions
from optsched.inputs.readers import Reader, UnknownKindError


@dataclass
class Loaded:
    regions: list[Region] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # those that were read
    compilations: dict[str, Compilations] = field(default_factory=dict)  # by the region's name


def load_inputs(
    paths: Iterable[Path],
    options: LoadOptions,
    real_orders: bool = False,
    reading: Callable[[Path], None] | None = None,
) -> Loaded:
    """Every input's regions, hottest first in each file. A bad file is a failure, and the others are still read.

    With `real_orders`, an LLVM at hand records its own orders for MIR and IR. `reading` is told of each file.
    """
    loading = _Loading(options, real_orders, reading)
    for path in paths:
        loading.add(path)
    failures = [Failure(_text(path), _text(error)) for path, error in loading.errors.items()]
    regions = loading.named()
    made = (each for path in loading.regions for each in loading.compilations[path])
    compilations = {region.name: each for region, each in zip(regions, made, strict=True)}
    return Loaded(regions, failures, [*map(_text, loading.reader.notes)], list(loading.regions), compilations)


def load_regions(paths: Iterable[Path], options: LoadOptions, real_orders: bool = False) -> list[Region]:
    """As `load_inputs`, but the first bad file raises its error."""
    loading = _Loading(options, real_orders)
    for path in paths:
        loading.add(path)
        for error in loading.errors.values():
            raise error
    return loading.named()


def _text(item: object) -> str:
    """A path may hold bytes that are not UTF-8, and JSON cannot."""
    return str(item).encode(errors="backslashreplace").decode()


class _Loading:
    def __init__(self, options: LoadOptions, real_orders: bool, reading: Callable[[Path], None] | None = None) -> None:
        if options.target or options.machine or options.overrides:
            check_machine(options)
        self.reader = Reader(options, real_orders)
        self.regions: dict[Path, list[Region]] = {}
        self.compilations: dict[Path, list[Compilations]] = {}
        self.errors: dict[Path, OptschedError] = {}
        self._read: set[Path] = set()
        self._reading = reading

    def named(self) -> list[Region]:
        return [
            each.replace(name=_text(each.name), origin=structs.replace(each.origin, file=_text(each.origin.file)))
            for each in named_apart(self.regions)
        ]

    def add(self, path: Path) -> None:
        try:
            if names_corpus(path):
                self._add_corpus(path)
            elif path.is_dir():
                self._add_folder(path)
            else:
                self._add_file(path, in_folder=False)
        except OSError as error:
            self._unreadable(error)

    def _add_corpus(self, selection: Path) -> None:
        try:
            kernels = kernels_named(selection)
        except InputError as error:
            self.errors[selection] = error
            return
        for kernel in kernels:
            path = path_of(kernel)
            # Named by their kernel, so that a region has one name whatever else is read.
            if path not in self.regions and self._add_file(path, in_folder=False):
                self.regions[path] = renamed(self.regions[path], kernel.name, path)

    def _add_folder(self, folder: Path) -> None:
        other_forms: list[Path] = []
        foreign: list[Path] = []
        errors, found = len(self.errors), False
        contents = contents_of(folder, lambda: bool(self.reader.compilers), self._unreadable)
        for forms in contents.kernels:
            for place, file in enumerate(forms):
                if self._add_file(file, in_folder=True):
                    other_forms += forms[place + 1 :]
                    self._excuse_ir(forms[:place], file)
                    found = True
                    break
                foreign += [] if file in self.errors else [file]
        if not found and errors == len(self.errors):
            cause = "the folder holds no file that optsched reads"
            if contents.early:
                cause += f", but for unoptimised code such as {contents.early[0].name}"
            self.errors[folder] = InputError(cause, folder)
        for files, why in (
            (other_forms, "the same kernels in another form"),
            (contents.early, "code from before the last optimisation"),
            (contents.foreign, "code for another processor"),
            (foreign, "of no kind that optsched reads"),
        ):
            if files and found:
                more = f" and {len(files) - 1} more" if len(files) > 1 else ""
                self.reader.notes.append(f"Passed over, as {why}: {files[0]}{more}.")

    def _excuse_ir(self, failed: Iterable[Path], read: Path) -> None:
        """IR that is too old or too new for the compilers at hand is no error where its assembly has been read."""
        for file in failed:
            if file.suffix.lower() in IR_SUFFIXES and (error := self.errors.pop(file, None)):
                self.reader.notes.append(f"{read} is read in place of {error}")

    def _add_file(self, path: Path, in_folder: bool) -> bool:
        """Whether the file has been read."""
        if self._reading:
            self._reading(path)
        try:
            if path.resolve() not in self._read:
                self.regions[path] = self.reader.read(path)
                self.compilations[path] = self.reader.last_compilations or [Compilations()] * len(self.regions[path])
                self._read.add(path.resolve())
        except OptschedError as error:
            if not (isinstance(error, UnknownKindError) and in_folder and path.suffix.lower() in GENERAL_SUFFIXES):
                named = isinstance(error, InputError) and error.file is not None
                self.errors[path] = error if named else InputError(str(error), path)
            return False
        return True

    def _unreadable(self, error: OSError) -> None:
        self.errors[Path(error.filename)] = InputError(f"cannot be read: {error.strerror}", error.filename)
