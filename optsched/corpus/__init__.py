"""The regions that ship with optsched. regions/README.md describes them."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the folder inside the package, and a clone holds it at the top.
FOLDER = _PACKAGE / "regions" if (_PACKAGE / "regions").is_dir() else _PACKAGE.parent / "regions"


def bundled_regions() -> list[Path]:
    """Every bundled region file."""
    return sorted(FOLDER.glob("*.json"))


def showcase_regions() -> list[Path]:
    """Those that `optsched gap` takes when it is given no input."""
    kernels = (FOLDER / "kernels/showcase").read_text().split()
    return [path for kernel in kernels for path in sorted(FOLDER.glob(f"{kernel}.*.json"))]
