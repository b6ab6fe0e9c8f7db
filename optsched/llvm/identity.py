"""Tells whether a compiler is still the one whose output was cached.

A rebuild may change only a shared library, and a wrapper script stays the same while the llc behind it changes. So the
identity covers all that can be seen to take part. Where that cannot be seen, there is none, and nothing is cached.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path

Facts = list[tuple[object, ...]]

MOST_WRAPPERS = 4  # one inside another
LONGEST_SCRIPT = 2**16  # bytes
_OWN_FOLDER = re.compile(r"""\$\(dirname (-- )?"?\$\{?0\}?"?\)|`dirname "?\$0"?`|\$\{0%/\*\}""")
_ASSIGNMENT = re.compile(r"(?<![\w-])([A-Za-z_]\w*)=([^\s;]*)")
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)\}?")
_WORD = re.compile(r"[^\s;|&()<>=,\[\]`]+")
_READ_FILE = re.compile(r"(?:\bcat |< ?|(?<!\$)@|\bopen\(|-load\S*[ =])([^\s;|&(),`]+)(?!\S*, ?[aw])")
# It runs on another machine, or takes in another script.
_OUT_OF_SIGHT = re.compile(r"\b(ssh|docker|podman|chroot|srun|apptainer|singularity|kubectl|source) |^\s*\. ", re.M)
_LLC = re.compile(r"\bllc\b")


def identity(program: Path) -> Facts | None:
    """What changes whenever the program's output can. None if a script does not show which llc it runs."""
    try:
        return _of_program(program, os.environ, MOST_WRAPPERS)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


def files_in(words: Iterable[str]) -> Facts:
    """The files that a command's arguments name, such as a plug-in."""
    paths = (Path(word.rpartition("=")[2].removeprefix("@")) for word in words)
    return [_stamp(path) for path in paths if path.is_absolute() and os.path.isfile(path)]  # noqa: PTH113


def _stamp(path: Path) -> tuple[object, ...]:
    found = path.stat()
    return str(path.resolve()), found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _of_program(path: Path, environment: Mapping[str, str], depth: int) -> Facts | None:
    with path.open("rb") as file:
        start = file.read(LONGEST_SCRIPT + 1)
    if b"\0" in start[:64]:
        return [_stamp(each) for each in (path, *_libraries(path, environment))]
    if not depth or len(start) > LONGEST_SCRIPT:
        return None
    inside = _of_script(start.decode(errors="replace"), path, environment, depth - 1)
    return inside and [(str(path), sha256(start).hexdigest()), *inside]


def _libraries(program: Path, environment: Mapping[str, str]) -> list[Path]:
    if (ldd := shutil.which("ldd")) is None:
        return sorted(program.resolve().parents[1].glob("lib/*LLVM*"))
    listed = subprocess.run([ldd, program], capture_output=True, text=True, env=environment, timeout=10, check=False)
    return [Path(each) for each in re.findall(r"(?m)(?:=> |^\s*)(/.*) \(0x", listed.stdout)]


def _of_script(text: str, path: Path, environment: Mapping[str, str], depth: int) -> Facts | None:
    text = re.sub(r"(?m)^\s*#.*", "", text)
    text = re.sub(r"""["']""", "", _OWN_FOLDER.sub(lambda _: str(path.parent), text))
    known = dict(environment)
    facts: Facts = [(name, known.get(name)) for name in _VARIABLE.findall(text)]

    def expanded(words: str) -> str:
        return _VARIABLE.sub(lambda found: known.get(found[1], found[0]), words)

    for name, value in _ASSIGNMENT.findall(text):
        known[name] = expanded(value)
    text = expanded(text)
    read = _READ_FILE.findall(text)
    if _OUT_OF_SIGHT.search(text) or any("$" in each for each in read):
        return None
    facts += files_in(read)
    compilers = 0
    for word in dict.fromkeys(_WORD.findall(text)):
        is_llc = bool(_LLC.search(word.rpartition("/")[2]))
        if "/" in word and ("$" in word or not word.startswith("/")):  # a path that only running it would settle
            if is_llc:
                return None
        elif found := shutil.which(word, path=known.get("PATH")):
            inner = _of_program(Path(found), known, depth) if is_llc else [_stamp(Path(found))]
            if inner is None:
                return None
            facts += inner
            compilers += is_llc
    return facts if compilers else None
