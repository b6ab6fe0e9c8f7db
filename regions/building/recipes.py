"""Reads kernels/kernels.toml, whose head describes its keys."""

import tomllib
from dataclasses import dataclass
from typing import Any

from optsched.corpus.kernel import FOLDER, Kind, Language, Split

SOURCES = FOLDER / "kernels"
# Each of Triton's options, and what it adds to a kernel's name.
OPTION_LABELS = {
    "num_warps": "w{}",
    "num_stages": "s{}",
    "matrix_instr_nonkdim": "mfma{}",
    "waves_per_eu": "eu{}",
    "kpack": "kpack{}",
    "use_block_pingpong": "nopingpong",
    "use_async_copy": "noasync",
}
_LANGUAGES: dict[str, Language] = {"py": "triton", "hip": "hip", "cl": "opencl"}
_TRITON_TYPES = {"f16": "fp16", "f32": "fp32", "f64": "fp64", "int8": "i8", "fp8": "fp8e4nv"}


@dataclass(frozen=True)
class Recipe:
    """How to compile one kernel."""

    name: str
    function: str
    kind: Kind
    language: Language
    split: Split
    source: str
    target: str
    types: list[str]  # of a Triton kernel's arguments
    constants: dict[str, int]
    options: dict[str, int | bool]
    region: str | None  # the name of the file of its hottest region, without the block
    held_out: bool  # whether that file is kept in benchmarks/held_out


def read_recipes() -> dict[str, list[Recipe]]:
    """By function."""
    functions = tomllib.loads((SOURCES / "kernels.toml").read_text())
    return {
        name: [_recipe(name, function, row, target) for row in function["kernels"] for target in row["on"].split()]
        for name, function in functions.items()
    }


def _recipe(name: str, function: dict[str, Any], row: dict[str, Any], target: str) -> Recipe:
    tile = dict(zip(function.get("tile", "").split(), row.get("tile", ()), strict=True))
    switches = {key: value for key, value in row.items() if key.isupper()}
    options = {key: row[key] for key in OPTION_LABELS if key in row}
    if unknown := row.keys() - {"on", "type", "tile", "region", *switches, *options}:
        raise ValueError(f"{name}: unknown keys {unknown}")
    labels = [
        name,
        row.get("type"),
        "x".join(map(str, tile.values())),
        *(key.lower() + ("" if value is True else str(value)) for key, value in switches.items()),
        *(OPTION_LABELS[key].format(value) for key, value in options.items()),
    ]
    # gfx942's matrix unit has an fp8 format of its own.
    element = "fp8e4b8" if (row.get("type"), target) == ("fp8", "gfx942") else row.get("type", "")
    return Recipe(
        name=f"{'_'.join(filter(None, labels))}.{target}",
        function=name,
        kind=function["kind"],
        language=function.get("language", _LANGUAGES[function["source"].rpartition(".")[2]]),
        split=function["split"],
        source=function["source"],
        target=target,
        types=function.get("arguments", "").replace("T", _TRITON_TYPES.get(element, element)).split(),
        constants=tile | {key: int(value) for key, value in switches.items()},
        options=options,
        region=f"{row['region']}.{target}" if "region" in row else None,
        held_out=function.get("held_out", False),
    )
