"""Reading and writing whole files, with errors that a user can act on."""

import gzip
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader, BytesIO, TextIOWrapper
from pathlib import Path
from uuid import uuid4

from optsched.core.errors import InputError
from optsched.leftovers import owning

MAX_FILE_BYTES = 256 * 2**20
_GZIP = b"\x1f\x8b"


def read_bytes(path: Path) -> bytes:
    """Unpacked, if it is gzipped."""
    try:
        with opened(path) as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", path) from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MB", path)
    return content


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader | gzip.GzipFile]:
    with path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file


def read_text(path: Path, *, verbatim: bool = False) -> str:
    """`verbatim` keeps a byte order mark and the line endings, for text that is written back."""
    return text_of(read_bytes(path), path, verbatim=verbatim)


def text_of(content: bytes, path: Path, *, verbatim: bool = False, errors: str = "strict") -> str:
    try:
        return content.decode() if verbatim else TextIOWrapper(BytesIO(content), "utf-8-sig", errors).read()
    except UnicodeDecodeError as error:
        raise InputError("not UTF-8 text", path, error.object.count(b"\n", 0, error.start) + 1) from None


def unzipped(path: Path) -> Path:
    """The name that the file would have once unpacked."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" and path.stem.strip(".") else path


def suffix_of(path: Path) -> str:
    """The suffix that tells a file's kind: `.s` for `kernel.S.gz`."""
    return unzipped(path).suffix.lower() or path.suffix.lower()


def write_text(path: Path, text: str) -> None:
    """Gzipped, if the name ends in `.gz`."""
    content = text.encode()
    write_bytes(path, content if unzipped(path) == path else gzip.compress(content, mtime=0))


def write_bytes(path: Path, content: bytes) -> None:
    """Write the whole file or none of it, making its folder if need be. A link is followed, and a pipe is fed."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", path) from None


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with owning(lambda: path.with_name(f".{uuid4().hex}.part"), lambda each: each.unlink(missing_ok=True)) as partial:
        partial.write_bytes(content)
        with suppress(FileNotFoundError):
            shutil.copymode(path, partial)
        partial.replace(path)


def require_content(text: object) -> None:
    """For a function of the API that takes what a file holds, and is easily given its name."""
    if not isinstance(text, str) or (len(text.split()) == 1 and Path(text).suffix):
        raise InputError("expected the text of a file, as from `Path(name).read_text()`, and not its name or its bytes")
