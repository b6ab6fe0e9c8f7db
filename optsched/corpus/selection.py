"""Chooses kernels by filters, and by the input `corpus:FILTERS` that commands take in place of a file."""

import os
import re
from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from optsched.core.errors import InputError
from optsched.corpus.kernel import Kernel, all_kernels, kernels_by_name

PREFIX = "corpus:"
# Each filter's key, and the field that it tests.
_FIELDS = {key: key for key in ("name", "function", "kind", "language", "target", "split")} | {
    "compiler": "compilers",
    "feature": "features",
}
_MOST_LISTED = 20  # values in an error


def kernels(filters: str = "", **wanted: str | Iterable[str]) -> list[Kernel]:
    """The kernels that pass every filter: `kernels("kind=attention,feature!=spills", target="gfx950")`.

    A key that is given several values passes any of them. A value may be a pattern with `*`, and a bare one is a name.
    A key or a value that no kernel has is an error, so that a slip of the pen cannot pass for a result.
    """
    allowed = {key: [values] if isinstance(values, str) else list(values) for key, values in wanted.items()}
    refused: dict[str, list[str]] = {}
    for text in filter(None, map(str.strip, filters.removeprefix(PREFIX).split(","))):
        key, sign, value = re.split(r"\s*(!?=)\s*", text if "=" in text else f"name={text}", maxsplit=1)
        (allowed if sign == "=" else refused).setdefault(key, []).append(value.removesuffix(".ll"))
    for key, patterns in (*allowed.items(), *refused.items()):
        _check(key, patterns)
    return [
        kernel
        for kernel in all_kernels()
        if all(_matches(kernel, key, patterns) for key, patterns in allowed.items())
        and not any(_matches(kernel, key, patterns) for key, patterns in refused.items())
    ]


def some_kernels(filters: str) -> list[Kernel]:
    """As `kernels`, but to find none is an error."""
    if found := kernels(filters):
        return found
    raise InputError("no kernel of the corpus passes all of these filters")


def names_corpus(path: Path) -> bool:
    """Whether this input is the corpus, or a part of it. A real file or folder of that name comes first."""
    return f"{path}:".startswith(PREFIX) and not os.path.exists(path)  # noqa: PTH110 (long filters are no error)


def kernels_named(path: Path) -> list[Kernel]:
    """The kernels of an input that `names_corpus`."""
    try:
        return some_kernels(str(path).partition(":")[2])
    except InputError as error:
        raise InputError(error.cause, path) from None


def kernel_named(path: Path) -> Kernel:
    """The one kernel of such an input."""
    if exact := kernel_behind(str(path)):
        return exact
    kernel, *others = kernels_named(path)
    if others:
        raise InputError(f"this names {len(others) + 1} kernels; give one, such as {PREFIX}{kernel.name}", path)
    return kernel


def names_ir(path: Path) -> bool:
    """Whether such an input asks for the kernels' IR, to be compiled, in place of their stored regions."""
    return str(path).endswith(".ll")


def as_ir(path: Path) -> Path:
    """An input, as one that `names_ir` if it is the corpus."""
    if not names_corpus(path) or names_ir(path):
        return path
    return Path(f"{PREFIX}{str(path).partition(':')[2].rstrip(', ') or '*'}.ll")


def path_of(kernel: Kernel, *, ir: bool = True) -> Path:
    """The input that names this kernel alone. It stands for the kernel's file, in results and errors."""
    return Path(f"{PREFIX}{kernel.name}{'.ll' * ir}")


def kernel_behind(file: str) -> Kernel | None:
    """The kernel whose `path_of` this is."""
    return kernels_by_name().get(file.removeprefix(PREFIX).removesuffix(".ll")) if file.startswith(PREFIX) else None


def _values(kernel: Kernel, key: str) -> tuple[str, ...]:
    value: str | tuple[str, ...] = getattr(kernel, _FIELDS[key])
    return (value,) if isinstance(value, str) else value


def _matches(kernel: Kernel, key: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(value, pattern) for value in _values(kernel, key) for pattern in patterns)


def _check(key: str, patterns: list[str]) -> None:
    if key not in _FIELDS:
        raise InputError(f"the corpus has no filter {key!r}; it has {', '.join(_FIELDS)}")
    known = sorted({value for kernel in all_kernels() for value in _values(kernel, key)})
    for pattern in patterns:
        if not any(fnmatchcase(value, pattern) for value in known):
            few = len(known) <= _MOST_LISTED
            listed = known if few else get_close_matches(pattern, known, cutoff=0)
            raise InputError(
                f"no kernel of the corpus has the {key} {pattern!r}; "
                f"{'there are' if few else 'the nearest are'} {', '.join(listed)}"
            )
