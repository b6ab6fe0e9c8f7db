"""What Triton's own IR, beside a kernel's assembly in its cache, says of the kernel's tiles."""

import re
from math import prod
from typing import NamedTuple

_DOT = re.compile(
    r"= tt\.dot(?:_scaled)? [^\n]*? : tensor<([\dx]+)x(\w+)[^\n]*-> tensor<([\dx]+)x\w+(?:, (#\w+))?>", re.MULTILINE
)
_LOAD = re.compile(r"= (?:tt\.load|amdg\w*\.buffer_load) [^\n]*tensor<([\dx]+)x(?:!tt\.ptr<)?(\w+)")
_MFMA_LAYOUT = re.compile(r"^(#\w+) = #ttg\.amd_mfma<.*warpsPerCTA = \[([\d, ]+)\].*instrShape = \[(\d+), (\d+)", re.M)


class Tile(NamedTuple):
    shape: tuple[int, ...]  # of a product, M, N and K, after any batch
    element: str
    layout: str = ""  # of a product's result

    def __str__(self) -> str:
        return "x".join(map(str, self.shape))


def products(text: str) -> list[Tile]:
    return [
        Tile((*_numbers(result), _numbers(left)[-1]), element, layout)
        for left, element, result, layout in _DOT.findall(text)
    ]


def tiles(text: str) -> list[Tile]:
    """The distinct products, or in a kernel that has none the loads, largest first."""
    loads = (Tile(_numbers(shape), element) for shape, element in _LOAD.findall(text))
    found = products(text) or sorted(loads, key=lambda each: -prod(each.shape))
    return list(dict.fromkeys(each._replace(layout="") for each in found))


def useful_share(text: str) -> float:
    """Of the matrix work in TritonGPU IR. Where a tile is too small for its waves, some repeat the work of others."""
    covered = {
        name: [waves * int(size) for waves, size in zip(_numbers(spread)[-2:], (rows, columns), strict=False)]
        for name, spread, rows, columns in _MFMA_LAYOUT.findall(text)
    }
    useful = done = 0
    for tile in products(text):
        if len(tile.shape) >= 3 and len(least := covered.get(tile.layout, [])) == 2:
            *batch, rows, columns, depth = tile.shape
            useful += prod(tile.shape)
            done += prod(batch) * max(rows, least[0]) * max(columns, least[1]) * depth
    return useful / done if useful else 1.0


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", text))) or (1,)
