"""Finds the kernels that paths name, and has each read once: here, or in several processes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from optsched.core.errors import Failure, InputError, OptschedError
from optsched.corpus.selection import kernels_named, names_corpus, names_ir, path_of
from optsched.formats.files import suffix_of
from optsched.inputs.folders import GENERAL_SUFFIXES, IR_SUFFIXES, Contents, contents_of
from optsched.inputs.sources import Source, forms_of
from optsched.solver.options import available_cores

T = TypeVar("T")

FEW_KERNELS = 4  # for fewer, starting processes costs more than it saves


class UnknownKindError(InputError):
    """A file that holds something else."""


@dataclass
class Gathered(Generic[T]):
    found: dict[Path, T] = field(default_factory=dict)  # by the file that was read
    errors: dict[Path, OptschedError] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    foreign: list[Path] = field(default_factory=list)  # files in folders that hold something else
    stand_ins: list[str] = field(default_factory=list)  # a note on each IR file whose assembly was read instead
    unused: list[Path] = field(default_factory=list)  # other forms of the kernels that were read

    def add(self, other: "Gathered[T]") -> None:
        self.found |= other.found
        self.errors |= other.errors
        self.notes += other.notes
        self.stand_ins += other.stand_ins

    @property
    def failures(self) -> list[Failure]:
        """A file that several forms of a kernel depend on fails them all in the same words."""
        first_to_say = {as_text(error): path for path, error in reversed(self.errors.items())}
        said = ((path, as_text(error)) for path, error in self.errors.items())
        return [Failure(as_text(path), words) for path, words in said if first_to_say[words] == path]


def as_text(item: object) -> str:
    """A path may hold bytes that are not UTF-8, and JSON cannot."""
    return str(item).encode(errors="backslashreplace").decode()


class _Kernel(NamedTuple):
    forms: tuple[Path, ...]  # best first
    in_folder: bool


@dataclass
class Gatherer(Generic[T]):
    read: Callable[[Source, list[str]], T]  # it may add notes to the list
    have_llvm: Callable[[], bool]
    jobs: int | None = None  # files at once; by default, one for each core
    reading: Callable[[Path], None] | None = None  # is told of each file
    compiles_corpus: Callable[[], bool] = lambda: True  # even where the input does not ask for the IR
    stop_at_error: bool = False

    def gather(self, paths: Iterable[Path]) -> Gathered[T]:
        gathered = Gathered[T]()
        inputs = [(path, *self._kernels_of(path, gathered)) for path in paths]
        distinct = {kernel.forms[0].resolve(): kernel for _, kernels, _ in inputs[::-1] for kernel in kernels}
        wanted = [kernel for _, kernels, _ in inputs for kernel in kernels]
        ahead = dict(self._in_processes([each for each in wanted if distinct[each.forms[0].resolve()] is each]))
        done: dict[Path, Gathered[T]] = {}
        for path, kernels, contents in inputs:
            for kernel in kernels:
                if self.stop_at_error and gathered.errors:
                    return gathered
                if (key := kernel.forms[0].resolve()) not in done:
                    done[key] = ahead.get(kernel) or self._read(kernel, self.reading)
                    gathered.add(done[key])
            if contents is not None:
                _account_for(path, contents, [done[each.forms[0].resolve()] for each in kernels], gathered)
        gathered.notes += gathered.stand_ins[:1]
        if len(gathered.stand_ins) > 1:
            gathered.notes.append(f"In all, no compiler could read the IR of {len(gathered.stand_ins)} kernels.")
        return gathered

    def _kernels_of(self, path: Path, gathered: Gathered[T]) -> tuple[list[_Kernel], Contents | None]:
        """With all that a folder holds, unless some of it cannot be listed."""

        def unreadable(error: OSError) -> None:
            gathered.errors[Path(error.filename)] = InputError(f"cannot be read: {error.strerror}", error.filename)

        errors = len(gathered.errors)
        try:
            if names_corpus(path):
                ir = names_ir(path) or self.compiles_corpus()
                return [_Kernel((path_of(each, ir=ir),), False) for each in kernels_named(path)], None
            if not path.is_dir():
                return [_Kernel(tuple(forms_of(path)), False)], None
            contents = contents_of(path, self.have_llvm, unreadable)
            kernels = [_Kernel(tuple(forms), True) for forms in contents.kernels]
            return kernels, contents if kernels or errors == len(gathered.errors) else None
        except OSError as error:
            unreadable(error)
        except InputError as error:
            gathered.errors[path] = error
        return [], None

    def _in_processes(self, kernels: list[_Kernel]) -> Iterator[tuple[_Kernel, Gathered[T]]]:
        """Those that take a compiler's or a reader's time. A pipe can be read only by this process."""
        slow = [each for each in kernels if each.forms[0].suffix != ".json"]
        slow = [each for each in slow if each.forms[0].is_file() or _is_corpus_ir(each.forms[0])]
        jobs = min(self.jobs or available_cores(), len(slow))
        if len(slow) < FEW_KERNELS or jobs < 2:
            return
        from optsched.running.processes import CAN_FORK, run_in_processes

        for number, outcome in run_in_processes(lambda n: self._read(slow[n]), len(slow), jobs) if CAN_FORK else ():
            path = slow[number].forms[0]
            if self.reading:
                self.reading(path)
            yield (
                slow[number],
                Gathered(errors={path: InputError(outcome, path)}) if isinstance(outcome, str) else outcome,
            )

    def _read(self, kernel: _Kernel, reading: Callable[[Path], None] | None = None) -> Gathered[T]:
        """The first of its forms that can be read."""
        own = Gathered[T]()
        for place, path in enumerate(kernel.forms):
            if reading:
                reading(path)
            source = Source.of(kernel.forms[place:])
            try:
                own.found[path] = self.read(source, own.notes)
            except OSError as error:
                own.errors[path] = InputError(f"cannot be read: {error.strerror}", error.filename or path)
            except OptschedError as error:
                if isinstance(error, UnknownKindError) and kernel.in_folder and path.suffix.lower() in GENERAL_SUFFIXES:
                    own.foreign.append(path)
                else:
                    named = isinstance(error, InputError) and error.file is not None
                    own.errors[path] = error if named else InputError(str(error), path)
            else:
                own.unused = [each for each in kernel.forms[place:] if each not in source]
                # IR that is too old or too new for the compilers at hand is no error where its assembly has been read.
                for failed in [each for each in own.errors if suffix_of(each) in IR_SUFFIXES]:
                    why = str(own.errors.pop(failed)).removeprefix(f"{failed}: ")
                    own.stand_ins.append(f"{path} is read in place of {failed.name}, so no strategy is scored: {why}")
                break
        return own


def _is_corpus_ir(path: Path) -> bool:
    return names_corpus(path) and names_ir(path)


def _account_for(folder: Path, contents: Contents, read: list[Gathered[T]], gathered: Gathered[T]) -> None:
    """Says what was passed over."""
    if not any(each.found for each in read):
        if not any(each.errors for each in read):
            cause = "the folder holds no file that optsched reads"
            if contents.early:
                cause += f", but for unoptimised code such as {contents.early[0].name}"
            gathered.errors[folder] = InputError(cause, folder)
        return
    for files, why in (
        ([path for each in read for path in each.unused], "the same kernels in another form"),
        (contents.early, "code from before the last optimisation"),
        (contents.foreign, "code for another processor"),
        ([path for each in read for path in each.foreign], "of no kind that optsched reads"),
    ):
        if files:
            more = f" and {len(files) - 1} more" if len(files) > 1 else ""
            gathered.notes.append(f"Passed over, as {why}: {files[0]}{more}.")
