"""Reading and writing whole files, with errors that a user can act on."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from optsched.core.errors import InputError

MAX_FILE_BYTES = 256 * 2**20


def read_text(path: Path, *, verbatim: bool = False) -> str:
    """`verbatim` keeps a byte order mark and the line endings, for text that is written back."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MB", path)
        return path.read_bytes().decode() if verbatim else path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from None
    except UnicodeDecodeError as error:
        raise InputError("not UTF-8 text", path, error.object.count(b"\n", 0, error.start) + 1) from None


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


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
    partial = path.with_name(f".{uuid4().hex}.part")
    try:
        partial.write_bytes(content)
        with suppress(FileNotFoundError):
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
