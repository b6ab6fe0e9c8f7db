"""Lets a strategy's file import the modules beside it, though another strategy's may have the same names."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from optsched.strategy.shipped import FOLDER, PACKAGE, is_shipped_module

_imported: dict[Path, dict[str, ModuleType]] = {}  # from each folder


def neighbour_modules() -> set[str]:
    return {name for modules in _imported.values() for name in modules}


@contextmanager
def beside(folder: Path) -> Iterator[None]:
    """Imports look there first, as they do for a script."""
    own = _imported.setdefault(folder, {})
    foreign = {name for name in neighbour_modules() if sys.modules.get(name) is not own.get(name)}
    spec = PathFinder.find_spec(PACKAGE, [str(folder)])
    if spec and spec.origin and not Path(spec.origin).is_relative_to(FOLDER.resolve()):
        ours = (
            name
            for name, each in list(sys.modules.items())
            if name.partition(".")[0] == PACKAGE and is_shipped_module(each)
        )
        foreign.update(ours)
    elif is_shipped_module(sys.modules.get(PACKAGE)):
        foreign.discard(PACKAGE)
    hidden = {name: sys.modules.pop(name) for name in foreign if name in sys.modules}
    sys.modules.update(own)
    before = set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        with suppress(ValueError):  # the strategy may have changed the path
            sys.path.remove(str(folder))
        own.update({name: sys.modules[name] for name in sys.modules.keys() - before if _is_in(folder, name)})
        sys.modules.update(hidden)


def _is_in(folder: Path, name: str) -> bool:
    """Packages that are only further down, as in a virtual environment, are not neighbours. Nor are ours."""
    module, top = sys.modules[name], name.partition(".")[0]
    if not (folder / top).is_dir() and not (folder / f"{top}.py").is_file():
        return False
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
    is_there = any(Path(each).is_relative_to(folder / top) or Path(each) == folder / f"{top}.py" for each in places)
    return is_there and top != "optsched" and not is_shipped_module(module)
