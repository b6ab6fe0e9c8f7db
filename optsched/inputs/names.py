"""Gives the files of a run, and so their regions, different names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from optsched.core.region import Region
from optsched.corpus.selection import kernel_named, names_corpus, names_ir
from optsched.formats.files import unzipped
from optsched.inputs.configurations import configuration_of, differences


def named_apart(files: Mapping[Path, Sequence[Region]]) -> list[Region]:
    """All the regions. Where files use the same name, each one's regions are named by what tells it apart."""
    # A kernel of the corpus has one name, whatever else is read. Its stored regions have that already.
    files = {
        path: _renamed(regions, kernel_named(path).name, path) if names_corpus(path) and names_ir(path) else regions
        for path, regions in files.items()
    }
    uses = Counter(name for regions in files.values() for name in {region.name for region in regions})
    # Two configurations may differ in their blocks' numbers, but those do not tell the user which is which.
    configured = configuration_labels(list(files))
    labels = file_labels(
        [path for path, regions in files.items() if path in configured or any(uses[each.name] > 1 for each in regions)]
    )
    named = (_renamed(regions, labels[path], path) if path in labels else regions for path, regions in files.items())
    return [region for regions in named for region in regions]


def file_labels(paths: Sequence[Path]) -> dict[Path, str]:
    """A label for each: its configuration if it is in Triton's cache, or else as much of its path as it takes."""
    choices = {path: _from_path(path) for path in paths}
    for path, differing in configuration_labels(paths).items():
        choices[path].insert(1, f"{path.stem}[{differing}]")
    shared = Counter(label for labels in choices.values() for label in set(labels))
    return {path: next((x for x in labels if shared[x] == 1), path.as_posix()) for path, labels in choices.items()}


def configuration_labels(paths: Sequence[Path]) -> dict[Path, str]:
    """For the files of Triton's cache whose kernel has other configurations among these."""
    facts = {path: found for path in paths if (found := configuration_of(path))}
    kernels: dict[str, list[Path]] = {}
    for path in facts:
        kernels.setdefault(path.stem, []).append(path)
    labelled = (zip(each, differences([facts[path] for path in each]), strict=True) for each in kernels.values())
    return {path: label for pairs in labelled for path, label in pairs if label}


def _renamed(regions: Sequence[Region], label: str, path: Path) -> list[Region]:
    """The label takes the place of the function's name, if the file has only one function."""
    function, *others = {region.origin.function for region in regions}
    if function and not others and path.suffix != ".json":
        return [each.replace(name=f"{label}.{each.name.removeprefix(function + '.')}") for each in regions]
    return [each.replace(name=f"{label}/{each.name}") for each in regions]


def _from_path(path: Path) -> list[str]:
    parts, stem = path.absolute().parts, unzipped(path).stem
    return [stem, path.name, *("/".join((*parts[-depth:-1], stem)) for depth in range(2, len(parts)))]
