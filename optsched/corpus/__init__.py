"""The kernels and regions that ship with optsched. docs/corpus.md describes them."""

from pathlib import Path

from optsched.corpus.kernel import FOLDER, Kernel
from optsched.corpus.selection import kernels

__all__ = ["FOLDER", "Kernel", "bundled_regions", "kernels", "showcase_regions"]


def bundled_regions() -> list[Path]:
    """Every bundled region file."""
    return sorted(FOLDER.glob("*.json"))


def showcase_regions() -> list[Path]:
    """Those that `optsched gap` takes when it is given no input."""
    names = (FOLDER / "kernels/showcase").read_text().split()
    return [path for name in names for path in sorted(FOLDER.glob(f"{name}.*.json"))]
