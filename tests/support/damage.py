"""Seeded damage to an input of each kind, and what must hold for whatever comes of reading it."""

import gzip
import re
import signal
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from support.assembly import trace_of
from support.compilers import CASES, EXAMPLE_MIR

import optsched
from optsched.core.errors import InputError, OptschedError
from optsched.formats.region_file import region_text
from optsched.llvm.assembler import run_assembler
from optsched.llvm.tools import tools
from optsched.machine import load_machine
from optsched.strategy import load_strategy, run_strategy

HANG_SECONDS = 20  # of CPU time
RELEASED = CASES.with_name("released") / "0.1.0"
NUMBERS = ["0", "1", "-1", "7", "65", "257", "1025", "65536", "4294967296", "9" * 19, "9" * 5000, "1e999", "0.5", "nan"]
PIECES = [*"[](){}<>,:;=\"'\\#%$@.-*/ \t\n\0\x0c", "/*", "\u0663", "\xb2", "\u2028", "null", "true", '""', "[]", "{}"]
TRACE = [
    ("s_mov_b32 s0, 0", 1, 4, 0),
    ("buffer_load_dword v8, v9, s[0:3], 0 offen", 100, 4, 16),
    ("s_waitcnt vmcnt(0)", 100, 1200, 0),
    ("s_cbranch_vccz 1", 100, 4, 0),
    ("s_nop 7", 25, 32, 0),
    ("v_mfma_f32_16x16x16_f16 a[0:3], v[8:9], v[8:9], a[0:3]", 100, 4, 12),
    ("s_cbranch_scc1 65530", 100, 4, 0),
    ("s_endpgm", 1, 4, 0),
]


def _replacing(pattern, choices):
    def replace(content, rng):
        found = list(re.finditer(pattern, content))
        if not found:
            return content
        old = rng.choice(found)
        new = rng.choice(choices).encode() if choices else rng.choice(found)[0]
        return content[: old.start()] + new + content[old.end() :]

    return replace


def _with_lines(change):
    def changed(content, rng):
        lines = content.split(b"\n")
        change(lines, rng.randrange(len(lines)), rng.randrange(len(lines)))
        return b"\n".join(lines)

    return changed


def _truncate(content, rng):
    return content[: rng.randrange(len(content) + 1)]


def _splice(content, rng):
    at = rng.randrange(len(content) + 1)
    piece = rng.choice([rng.randbytes(1), rng.choice(PIECES).encode(), rng.choice(PIECES).encode() * 3000])
    return content[:at] + piece + content[at + rng.choice([0, len(piece[:4])]) :]


MUTATIONS = [
    _truncate,
    _splice,
    _with_lines(lambda lines, one, _: lines.pop(one)),
    _with_lines(lambda lines, one, other: lines.insert(one, lines[other])),
    _with_lines(lambda lines, one, other: lines.insert(one, lines.pop(other))),
    _replacing(rb"[0-9]+", NUMBERS),
    _replacing(rb"[0-9]+", None),
    _replacing(rb"[A-Za-z_][\w.]*", None),
    _replacing(rb'"[^"\n]*"|[^\s,]+', [*PIECES, *NUMBERS, ""]),
]


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        content = rng.choice(MUTATIONS)(content, rng)
    return content


class Sample(NamedTuple):
    name: str  # of the file that is damaged
    content: bytes
    use: Callable[[Path], object]  # reads that file, and does something with what it holds


def scored(path, **options):
    """Reads any input that gives regions, and times them."""
    return [optsched.score(each, range(each.size)) for each in optsched.load(path, **options)]


def sample_of(path, use=scored):
    content = path.read_bytes()
    return Sample(path.name.removesuffix(".gz"), gzip.decompress(content) if path.suffix == ".gz" else content, use)


def samples(use=scored):
    """One of each kind that needs no LLVM. `use` takes a file that gives regions, and the options to read it with."""
    loop, tiny = CASES / "loop.s", optsched.load(CASES / "tiny.json")[0]

    def alone(path):
        return use(path, llc="none", target="gfx942")

    def as_entry(path):
        path.with_suffix(".amdgcn").write_bytes(loop.read_bytes())
        return alone(path.with_suffix(".amdgcn"))

    return {
        "assembly": sample_of(loop, alone),
        "kernel": sample_of(EXAMPLE_MIR.with_suffix(".s"), alone),
        "gzip": Sample("k.s.gz", gzip.compress(loop.read_bytes(), mtime=0), alone),
        "trace": Sample("code.json", trace_of(TRACE).replace("], [", "],\n[").encode(), alone),
        "mir": sample_of(EXAMPLE_MIR, lambda path: use(path, llc="none")),
        "test-mir": sample_of(CASES / "carried.mir", lambda path: use(path, llc="none")),
        "printed": sample_of(CASES / "print_before.txt", alone),
        "region": sample_of(RELEASED / "region.json", alone),
        "saved-assembly": Sample("saved.json", region_text(optsched.load(loop)[0]).encode(), alone),
        "entry": Sample(
            "entry.json", b'{"shared": 8192,\n"num_warps": 4,\n"num_stages": 2, "arch": "gfx942"}', as_entry
        ),
        "machine": Sample(
            "m.toml", load_machine("gfx942").to_toml().encode(), lambda path: use(loop, machine=str(path), llc="none")
        ),
        "parameters": sample_of(
            RELEASED / "parameters.json", lambda path: run_strategy(load_strategy(str(path)), tiny)
        ),
        "results": sample_of(RELEASED / "results.json", optsched.load_results),
    }


def as_assembled(path):
    """Whatever llvm-mc accepts for gfx942 must be read as its machine code is."""

    def facts(file):
        regions = optsched.load(file, target="gfx942")
        return [(each.timings, each.edges, each.loop) for each in regions if each.loop]

    flags = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", "-o", str(code := path.with_suffix(".o"))]
    lines = path.read_bytes().decode(errors="replace")
    if run_assembler([str(tools("llvm-mc", None)[0]), *flags], lines + "\n")[1]:
        raise InputError("llvm-mc refuses it", path)
    expected = facts(code)
    try:
        found = facts(path)
    except InputError as error:
        raise AssertionError(f"it assembles, but is refused: {error.cause}") from None
    assert found == expected, "it is not read as its machine code is"


class HangError(BaseException):
    pass


@contextmanager
def _in_time():
    def stop(*_):
        raise HangError(f"no end in {HANG_SECONDS} s")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def refusal(sample, content, folder):
    """The error that a user is given, or None. Anything else that goes wrong is raised."""
    (path := folder / sample.name).write_bytes(content)
    try:
        with _in_time():
            sample.use(path)
    except OptschedError as error:
        assert any(each in str(error) for each in (path.stem, "loop.s")), f"it names no file: {error}"
        assert len(str(error)) < 1000, f"it is too long: {str(error)[:200]}"
        if isinstance(error, InputError) and error.line and str(error.file) == str(path) and path.suffix != ".gz":
            is_text = not content.startswith(b"\x7fELF")
            assert not is_text or error.line <= len(content.splitlines()) + 1, f"there is no such line: {error}"
        return error
    return None
