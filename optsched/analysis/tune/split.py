"""Which functions a search sees, and which it is tested on."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from optsched.core.errors import OptschedError
from optsched.corpus.kernel import Kernel, all_kernels
from optsched.corpus.selection import kernels_named, names_corpus, path_of
from optsched.running.cache import digest


def held_out_functions(functions: Iterable[str], share: float, seed: int) -> list[str]:
    """Functions from both sides of the corpus's split keep their sides. Of any others, this share is drawn."""
    names = sorted(set(functions), key=lambda name: digest(seed, name))
    if not share:
        return []
    sides = {each.function: each.split for each in all_kernels()}
    if {sides.get(name) for name in names} == {"train", "test"}:
        return sorted(name for name in names if sides[name] == "test")
    if len(names) < 2:
        raise OptschedError("holding kernels out takes at least two functions; add inputs, or pass --held-out 0")
    return sorted(names[: min(max(1, round(share * len(names))), len(names) - 1)])


def sampled(inputs: Sequence[Path], most: int, seed: int) -> list[Path | Kernel]:
    """The inputs, with at most so many of the corpus's kernels for training, from as many functions as can be."""
    kernels = dict.fromkeys(each for path in inputs if names_corpus(path) for each in kernels_named(path))
    functions: dict[str, list[Kernel]] = {}
    for kernel in sorted(kernels, key=lambda each: digest(seed, each.name)):
        if kernel.split == "train":
            functions.setdefault(kernel.function, []).append(kernel)
    in_turn = [each for each in chain.from_iterable(zip_longest(*functions.values())) if each]
    dropped = set(in_turn[most:])
    return [*(path for path in inputs if not names_corpus(path)), *(each for each in kernels if each not in dropped)]


def sampled_paths(inputs: Sequence[Path], most: int, seed: int, *, ir: bool) -> list[Path]:
    """As `sampled`, with the corpus's kernels as their IR or as their stored regions."""
    return [each if isinstance(each, Path) else path_of(each, ir=ir) for each in sampled(inputs, most, seed)]
