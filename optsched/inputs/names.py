"""Gives the regions of a run different names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from optsched.core.region import Region


def named_apart(files: Mapping[Path, Sequence[Region]]) -> list[Region]:
    """All the regions. Where files use the same name, each one's regions get as much of its path as tells it apart."""
    uses = Counter(name for regions in files.values() for name in {region.name for region in regions})
    clashing = [path for path, regions in files.items() if any(uses[region.name] > 1 for region in regions)]
    labels = {path: _labels(path) for path in clashing}
    shared = Counter(label for options in labels.values() for label in set(options))
    named: list[Region] = []
    for path, regions in files.items():
        label = next((each for each in labels.get(path, ()) if shared[each] == 1), path.as_posix())
        named += renamed(regions, label, path) if path in labels else regions
    return named


def renamed(regions: Sequence[Region], label: str, path: Path) -> list[Region]:
    """The label takes the place of the function's name, if the file has only one function."""
    function, *others = {region.origin.function for region in regions}
    if function and not others and path.suffix != ".json":
        return [each.replace(name=f"{label}.{each.name.removeprefix(function + '.')}") for each in regions]
    return [each.replace(name=f"{label}/{each.name}") for each in regions]


def _labels(path: Path) -> list[str]:
    parts = path.absolute().parts
    return [path.stem, path.name, *("/".join((*parts[-depth:-1], path.stem)) for depth in range(2, len(parts)))]
