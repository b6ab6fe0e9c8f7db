"""One kernel of the corpus, and how the corpus is stored: an index, and one archive of IR for each function."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import msgspec

from optsched.core.code import Launch

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the folder inside the package, and a clone holds it at the top.
FOLDER = _PACKAGE / "regions" if (_PACKAGE / "regions").is_dir() else _PACKAGE.parent / "regions"
INDEX = FOLDER / "corpus/index.jsonl"

Kind = Literal["gemm", "quantised", "attention", "paged", "mla", "backward", "moe", "convolution", "reduction"]
Language = Literal["triton", "gluon", "hip", "opencl"]
Split = Literal["train", "test"]


class Kernel(msgspec.Struct, frozen=True):
    """One function, compiled in one configuration for one target. docs/corpus.md describes each field."""

    name: str
    function: str
    kind: Kind
    language: Language
    target: str
    split: Split
    launch: Launch
    source: str  # a file in regions/kernels
    constants: dict[str, int]
    options: dict[str, int | bool]  # Triton's, where they are not its defaults
    compilers: tuple[str, ...]  # those that take the IR, named as for `--llc`
    flags: tuple[str, ...]  # with these, the first of them gives the code that ships
    registers: int  # VGPRs and AGPRs, in that code
    spill_bytes: int
    features: tuple[str, ...]

    def __hash__(self) -> int:
        return hash(self.name)

    def ir(self) -> str:
        """Its optimised LLVM IR, which names the target and the launch."""
        return _unpacked(self.function)[self.name]


@cache
def all_kernels() -> tuple[Kernel, ...]:
    return tuple(msgspec.json.Decoder(Kernel).decode_lines(INDEX.read_bytes()))


@cache
def kernels_by_name() -> dict[str, Kernel]:
    return {kernel.name: kernel for kernel in all_kernels()}


def archive_of(function: str) -> Path:
    """The kernels of one function are much alike, so they are compressed together."""
    return INDEX.with_name(f"{function}.tar.xz")


@lru_cache(maxsize=4)
def _unpacked(function: str) -> dict[str, str]:
    import tarfile  # every command imports this module, and few need the IR

    with tarfile.open(archive_of(function)) as archive:
        files = ((member.name, archive.extractfile(member)) for member in archive)
        return {name.removesuffix(".ll"): file.read().decode() for name, file in files if file}
