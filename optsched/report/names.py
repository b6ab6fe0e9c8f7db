"""Long names, shortened to what tells them apart. Mangled C++ names run to a thousand characters."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from os.path import commonprefix
from pathlib import Path

from msgspec import structs

from optsched.analysis.loops import loop_name
from optsched.analysis.results import Results
from optsched.formats.symbols import MANGLED, demangled, split_symbol

LONGEST_NAME = 76
ELISION = "..."
_HEAD, _TAIL = 24, 4  # characters that are always kept
_LONGEST_KERNEL = LONGEST_NAME - len(".bb100")
_REACHES = (32, 24, 16, 12, 8, 6, 4, 2)  # characters on either side of a fork
_PIECE = re.compile(r"\d{1,12}|[A-Z]?[a-z]{1,12}|.", re.DOTALL)  # half of a number would read as another


def short_name(name: str) -> str:
    """For a name that stands alone, or that `short_names` has seen to already."""
    return name if ELISION in name else short_names([name])[name]


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Different names stay different, and the regions of a kernel keep one name for it."""
    readable = _readable(list(names))
    kernels = {name: kernel_of(each) for name, each in readable.items()}
    short = _told_apart(sorted(set(kernels.values())))
    return {name: short[kernel] + readable[name][len(kernel) :] for name, kernel in kernels.items()}


def _readable(names: Sequence[str]) -> dict[str, str]:
    """With their C++ symbols demangled. Overloads keep the mangled parameters, which tell them apart."""
    symbols = {symbol: demangled(symbol) for name in names for symbol in MANGLED.findall(name)}
    uses = Counter(symbols.values())
    shown = {each: name if uses[name] == 1 else f"{name}({split_symbol(each)[1]})" for each, name in symbols.items()}
    return {name: MANGLED.sub(lambda found: shown[found[0]], name) for name in names}


def kernel_of(name: str) -> str:
    return name.rpartition(".bb")[0] or name


def shown_names(results: Results, loops: Iterable[str] = ()) -> dict[str, str]:
    """Short names for a run's regions, and for `loops` of theirs. Versions of a kernel get their files' names."""
    short = short_names([*(each.name for each in results.regions), *loops])
    files: dict[str, dict[str, str]] = {}
    for each in results.regions:
        if each.origin.file and ".bb" in each.name:
            names = each.name, loop_name(each)
            files.setdefault(kernel_of(each.name), {}).update(dict.fromkeys(names, each.origin.file))
    for file_of in (each for each in files.values() if len(set(each.values())) > 1):
        common = len(commonprefix([Path(file).parent.parts for file in file_of.values()]))  # noqa: RUF071
        for name in file_of.keys() & short.keys():
            kernel, file = kernel_of(short[name]), Path(*Path(file_of[name]).parts[common:])
            short[name] = f"{kernel}[{file}]{short[name].removeprefix(kernel)}"
    return short


def with_short_names(results: Results) -> Results:
    short = shown_names(results)
    regions = tuple(structs.replace(each, name=short[each.name]) for each in results.regions)
    return structs.replace(results, regions=regions)


def _told_apart(names: Sequence[str]) -> dict[str, str]:
    forks = _forks([name for name in names if len(name) > _LONGEST_KERNEL])
    short = {name: _shortened(name, forks[name]) if name in forks else name for name in names}
    uses = Counter(short.values())
    return {name: each if uses[each] == 1 else name for name, each in short.items()}


def _forks(names: list[str]) -> dict[str, list[int]]:
    """The places at which each of these sorted names parts from others that are the same up to there."""
    forks: dict[str, list[int]] = {name: [] for name in names}
    groups = [names]
    while groups:
        if len(group := groups.pop()) > 1:
            place = len(commonprefix(group))  # noqa: RUF071 (these are not paths)
            for name in group:
                forks[name].append(place)
            groups += [list(alike) for _, alike in groupby(group, key=lambda name: name[place : place + 1])]
    return forks


def _shortened(name: str, forks: Sequence[int]) -> str:
    """Its start, its end, and as much around each fork as there is room for."""
    tries = (_only(name, [(place - reach, place + reach) for place in forks or [_HEAD]]) for reach in _REACHES)
    return next((each for each in tries if len(each) <= _LONGEST_KERNEL), None) or _only(
        name, [(x, x + 1) for x in forks]
    )


def _only(name: str, wanted: Sequence[tuple[int, int]]) -> str:
    spans = [(0, _HEAD), *wanted, (len(name) - _TAIL, len(name))]

    def is_kept(piece: re.Match[str]) -> bool:
        return any(piece.start() < end and start < piece.end() for start, end in spans)

    runs = [(kept, "".join(each[0] for each in run)) for kept, run in groupby(_PIECE.finditer(name), is_kept)]
    return "".join(text if kept or len(text) <= len(ELISION) else ELISION for kept, text in runs)
