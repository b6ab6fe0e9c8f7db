"""Finds the compilers at hand, and runs one."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import metadata, util
from pathlib import Path
from typing import TypeVar

from optsched.core.errors import InputError, OptschedError
from optsched.core.settings import number_in
from optsched.formats.files import read_bytes
from optsched.leftovers import started, stop, temporary_folder, watching
from optsched.llvm.cache import remembered
from optsched.llvm.identity import Facts, files_in, identity
from optsched.solver.options import available_cores

T = TypeVar("T")

TIME_OUT_VARIABLE = "OPTSCHED_LLVM_TIMEOUT"
TIME_OUT = 120.0  # seconds for one run
VERSION_TIME_OUT = 10.0
INSTALL_TRITON = 'install the LLVM inside Triton (`pip install ".[triton]"` in a clone of optsched)'
INSTALL_ADVICE = (
    f"Give the llc that matches the file with --llc PATH, install one (`apt install llvm-22`), or {INSTALL_TRITON}."
)
# Triton holds two builds of LLVM, whose code differs. Each name has its library, and its title in reports.
TRITON_BUILDS = {
    "triton": ("backends/amd/lib/libtriton_amd_codegen.so", "Triton{} as shipped"),  # it cannot read MIR
    "triton-mir": ("_C/libtriton*.so", "Triton{}"),  # behind TRITON_DUMP_MIR and TRITON_SWAP_MIR
}
NO_COMPILER = "none"
# llc only warns of this, and then compiles for another GPU.
UNKNOWN_TARGET = "is not a recognized processor"
USUAL_LEVEL = "-O3"  # of optimisation, unless the user's flags give one
_LEVEL = re.compile(r"--?O=?\d?")
_NO_SCHEDULER = re.compile(r"(^| )--?O[ =]?0( |$)")
_SPACED_GPU = re.compile(r"(?<!\S)--?mcpu\s+")

_running: set["subprocess.Popen[str]"] = set()
_thread = threading.local()


class CompilerError(OptschedError):
    """A compiler refused its input, crashed or hung. The message is what it said."""


@dataclass(frozen=True)
class Compiler:
    """A command that takes llc's arguments."""

    name: str
    command: tuple[str, ...]
    in_triton: bool = False
    flags: tuple[str, ...] = ()  # the user's own, for every run
    shipping: "Compiler | None" = None  # the build that makes final code from IR, where that is another
    cache: Path | None = field(default=None, compare=False)  # the folder that keeps what it writes

    @cached_property
    def version(self) -> str:
        def ask() -> str:
            return _run([*self.command, "--version"], min(time_out(), VERSION_TIME_OUT))

        try:
            found = re.search(r"LLVM version (\S+)", self._remembered(ask, b"", ["--version"]))
        except CompilerError:
            found = None
        return found[1] if found else "of unknown version"

    @property
    def title(self) -> str:
        return f"{self.name} (LLVM {self.version})"

    def __str__(self) -> str:
        return " ".join([self.title, *self.flags])

    def run(self, source: str | Path, suffix: str, flags: Sequence[str]) -> str:
        """What it writes for this text, or this file, of the kind that `suffix` names."""
        content = read_bytes(source) if isinstance(source, Path) else source.encode()
        arguments = [*self.with_own_flags(flags), "-o=-", f"input{suffix}"]

        def compile_it() -> str:
            with temporary_folder() as folder:
                Path(folder, arguments[-1]).write_bytes(content)
                return _run([*self.command, *arguments], time_out(), folder)

        return self._remembered(compile_it, content, arguments)

    def with_own_flags(self, flags: Sequence[str]) -> tuple[str, ...]:
        """The user's, and then these. LLVM refuses an option that is given twice, but it joins lists of features."""
        asked, needed = _gpu_in(self.flags), _gpu_in(flags)
        if asked and needed and asked != needed:
            raise InputError(f"--llc has -mcpu={asked}, but the input is for {needed}; leave that flag out")
        if any(map(_LEVEL.fullmatch, self.flags)):
            flags = [flag for flag in flags if flag != USUAL_LEVEL]
        given = {"filetype", *map(_option, flags)} - {"mattr"}  # only text can be read back
        return (*(flag for flag in self.flags if _option(flag) not in given), *flags)

    def for_any_gpu(self) -> "Compiler":
        """For code that is not the user's."""
        return replace(self, flags=tuple(flag for flag in self.flags if _option(flag) != "mcpu"))

    def set_up(self, flags: Sequence[str] = (), cache: Path | None = None) -> "Compiler":
        shipping = self.shipping and self.shipping.set_up(flags, cache)
        return replace(self, flags=(*self.flags, *flags), shipping=shipping, cache=cache)

    @cached_property
    def _identity(self) -> Facts | None:
        return identity(Path(self.command[0]))

    def _remembered(self, make: Callable[[], str], content: bytes, arguments: Sequence[str]) -> str:
        if self.cache is None or self._identity is None:
            return make()
        words = [*self.command, *arguments]
        return remembered(self.cache, (self._identity, words, files_in(words[1:])), content, make)


def _option(flag: str) -> str:
    return flag.lstrip("-").partition("=")[0]


def _gpu_in(flags: Sequence[str]) -> str | None:
    return next((flag.partition("=")[2] for flag in reversed(flags) if _option(flag) == "mcpu"), None)


def named_llc(llc: str) -> Compiler:
    """A program's name or path, or one of the names in `TRITON_BUILDS`."""
    if llc in TRITON_BUILDS:
        if compiler := triton_llvm(llc):
            return compiler
        raise InputError(f"Triton 3.9 is not installed; {INSTALL_TRITON}", llc)
    found = shutil.which(Path(llc).expanduser() if llc.startswith("~") else llc)
    if found is None:
        raise InputError("no such program, or it is not executable", llc)
    return Compiler(Path(llc).name, (str(Path(found).absolute()),))


def triton_llvm(build: str = "triton-mir") -> Compiler | None:
    """One of the builds of LLVM inside Triton, if that is installed."""
    pattern, title = TRITON_BUILDS[build]
    spec = util.find_spec("triton")
    folders = spec.submodule_search_locations if spec else None
    library = next((each for folder in folders or () for each in Path(folder).glob(pattern)), None)
    if library is None:
        return None
    version = next((f" {each.version}" for each in metadata.distributions(name="triton")), "")
    command = (sys.executable, "-I", "-S", str(Path(__file__).with_name("triton_llc.py")), str(library))
    return Compiler(title.format(version), command, in_triton=True)


def chosen_llc(llc: str) -> Compiler:
    """As `named_llc`, for every job: the build that Triton ships code with gets the other to read MIR for it."""
    compiler = named_llc(llc)
    return replace(named_llc("triton-mir"), shipping=compiler) if llc == "triton" else compiler


def find_compilers(llc: str | None = None, cache: Path | None = None) -> list[Compiler]:
    """Each llc on the path, newest first, and then Triton's LLVM; or those that `llc` chooses, as `--llc` does."""
    if llc == NO_COMPILER:
        return []
    program, flags = split_command(llc, "--llc ") if llc else (None, ())
    if program:
        return [chosen_llc(program).set_up(flags, cache)]
    distinct = {path.resolve(): path for path in reversed(list(programs_on_path("llc")))}
    found = [Compiler(path.name, (str(path.absolute()),)).set_up(flags, cache) for path in reversed(distinct.values())]
    if len(found) > 1:
        found.sort(key=lambda each: [-int(number) for number in re.findall(r"\d+", each.version)])
    triton = triton_llvm()
    return [*found, replace(triton, shipping=triton_llvm("triton")).set_up(flags, cache)] if triton else found


def split_command(text: str, option: str) -> tuple[str | None, tuple[str, ...]]:
    """The program, if there is one, and the flags of `[LLC] [FLAG...]`. A program's path may hold spaces."""
    if shutil.which(text):
        return text, ()
    try:
        words = shlex.split(_SPACED_GPU.sub("-mcpu=", text))
    except ValueError as error:
        raise InputError(f"{option}{text}: {str(error).lower()}") from None
    if _NO_SCHEDULER.search(" ".join(words)):
        raise InputError(f"{option}{text}: LLVM runs no scheduler at -O0; give -O1 or higher")
    has_program = bool(words) and not words[0].startswith("-")
    return words[0] if has_program else None, tuple(words[has_program:])


def first_that_works(compilers: Sequence[Compiler], job: Callable[[Compiler], T]) -> tuple[Compiler, T]:
    """The first compiler that does the job, with its result. The error lists what each of them said."""
    said = []
    for compiler in compilers:
        try:
            return compiler, job(compiler)
        except CompilerError as error:
            said.append(f"\n  {compiler}: {error}")
    raise CompilerError(f"no compiler can read it. Tried:{''.join(said)}" if said else "no LLVM is installed.")


@contextmanager
def compiling() -> Iterator[ThreadPoolExecutor]:
    """A pool for jobs that each wait for a compiler. Leaving it by an error, or by Ctrl-C, ends their compilers."""
    abandoned = threading.Event()  # or a job whose compiler was ended would go on to the next
    pool = ThreadPoolExecutor(available_cores(), initializer=lambda: setattr(_thread, "abandoned", abandoned))
    with watching(), pool:
        try:
            yield pool
        except BaseException:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)
            for process in list(_running):
                stop(process)
            raise


def run_together(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """The results of jobs that each wait for a compiler."""
    with compiling() as pool:
        return list(pool.map(lambda job: job(), jobs))


def programs_on_path(name: str) -> Iterator[Path]:
    """With or without a release's number."""
    for folder in os.get_exec_path():
        for path in sorted(Path(folder).glob(f"{name}*")):
            if re.fullmatch(rf"{name}(-\d+|\.exe)?", path.name) and path.is_file() and os.access(path, os.X_OK):
                yield path


def time_out() -> float:
    return number_in(TIME_OUT_VARIABLE, TIME_OUT, "seconds")


def _run(command: Sequence[str], seconds: float, folder: Path | None = None) -> str:
    # Triton reads these at every run, and they would change its code or flood its output.
    hidden = ("DISABLE_LLVM_OPT", "LLVM_IR_ENABLE_DUMP", "LLVM_ENABLE_TIMING", "TRITON_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    environment["LLVM_DISABLE_SYMBOLIZATION"] = "1"  # a crash then ends at once
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    try:
        with started(command, cwd=folder, env=environment, encoding="utf-8", errors="replace", **pipes) as process:
            _running.add(process)
            try:
                if getattr(_thread, "abandoned", None) and _thread.abandoned.is_set():
                    raise CompilerError("interrupted")
                output, said = process.communicate(timeout=seconds)
            finally:
                _running.discard(process)
    except OSError as error:
        raise CompilerError(f"cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise CompilerError(f"stopped after {seconds:g} s ({TIME_OUT_VARIABLE} sets this)") from None
    if process.returncode or UNKNOWN_TARGET in said or not output:
        raise CompilerError(_complaint(said, process.returncode))
    return str(output)


def _complaint(said: str, status: int) -> str:
    """The line of a compiler's output that says what went wrong."""
    lines = [line.strip() for line in said.splitlines() if line.strip() and "warning:" not in line]
    causes = (UNKNOWN_TARGET, "Bad machine code", "Assertion", "error:", "Error:")
    line = next((line for cause in causes for line in lines if cause in line), lines[0] if lines else "")
    line = re.sub(r"^(\S*llc\S*: |error: |: )+", "", line)[:300]
    return line or (f"crashed with signal {-status}" if status < 0 else f"wrote nothing, with exit status {status}")
