"""Imports the strategies that come with optsched, even where the name `heuristics` is taken by a user's module."""

import builtins
import sys
from collections.abc import Sequence
from importlib import import_module, util
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

PACKAGE = "heuristics"
FOLDER = Path(__file__).parents[2] / PACKAGE
ALIAS = "optsched_heuristics"


def is_shipped(strategy: object) -> bool:
    return is_shipped_module(sys.modules.get(type(strategy).__module__))


def is_shipped_module(module: object) -> bool:
    file = getattr(module, "__file__", None)
    return isinstance(file, str) and Path(file).is_relative_to(FOLDER)


def import_shipped(name: str) -> ModuleType:
    """By its own name where that leads to it, so that `from heuristics...` gives the same classes."""
    spec = getattr(sys.modules[PACKAGE], "__spec__", None) if PACKAGE in sys.modules else util.find_spec(PACKAGE)
    if spec and spec.origin and Path(spec.origin).resolve().parent == FOLDER.resolve():
        return import_module(name)
    allow_alias()
    return import_module(_aliased(name))


def allow_alias() -> None:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def _aliased(name: str) -> str:
    return ALIAS + name.removeprefix(PACKAGE) if name.partition(".")[0] == PACKAGE else name


class _AliasLoader(SourceFileLoader):
    """The package's imports of itself lead to the alias too."""

    def exec_module(self, module: ModuleType) -> None:
        def aliased_import(name: str, *rest: Any, **named: Any) -> ModuleType:
            return builtins.__import__(_aliased(name), *rest, **named)

        vars(module)["__builtins__"] = vars(builtins) | {"__import__": aliased_import}
        super().exec_module(module)


class _AliasFinder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != ALIAS:
            return None
        spec = (
            util.spec_from_file_location(name, FOLDER / "__init__.py")
            if path is None
            else PathFinder.find_spec(name, path)
        )
        if spec and spec.origin:
            spec.loader = _AliasLoader(name, spec.origin)
        return spec


_FINDER = _AliasFinder()
