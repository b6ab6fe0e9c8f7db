"""The name of a target: a GPU, and the modes that it is not in by default, such as `gfx1102+wave64`.

A GPU that has files in data/ heads a family. Those files name its siblings and its modes, and say how they differ.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from optsched.isa.opcodes import DATA

Document = dict[str, Any]

GPU = r"gfx\w+(?:(?:-\d+)?-generic)?"
# The feature of LLVM that turns each mode on, and those that turn it off.
MODES = {"wave64": ("+wavefrontsize64", "+wavefrontsize32"), "cumode": ("+cumode", "-cumode")}


class Target(NamedTuple):
    family: str
    gpu: str
    modes: tuple[str, ...]

    @property
    def name(self) -> str:
        return "+".join([self.gpu, *self.modes])

    def changes(self, variants: Sequence[Document]) -> Iterator[Document]:
        """Those of a file's `variants` that are for this GPU in these modes."""
        for variant in variants:
            if self.gpu in variant.get("gpus", [self.gpu]) and {*variant.get("modes", ())} <= {*self.modes}:
                yield {key: value for key, value in variant.items() if key not in ("gpus", "modes")}


@cache
def isa_targets() -> tuple[str, ...]:
    """The heads of the families, oldest first."""
    return tuple(sorted((path.stem for path in DATA.glob("gfx*.toml")), key=lambda name: (len(name), name)))


@cache
def isa_file(family: str) -> Document:
    return tomllib.loads((DATA / f"{family}.toml").read_text(encoding="utf-8"))


def siblings(family: str) -> list[str]:
    return list(isa_file(family).get("siblings", ()))


def modes_of(family: str) -> list[str]:
    return [each for each in MODES if each in isa_file(family).get("modes", ())]


def find_target(name: str) -> Target | None:
    """None for an unknown GPU, or a mode that it lacks. Features such as `:xnack-` are passed over."""
    gpu, *modes = name.partition(":")[0].split("+")
    for family in [gpu] if gpu in isa_targets() else isa_targets():
        is_former_name = gpu in isa_file(family).get("former_names", ())
        if (gpu == family or is_former_name or gpu in siblings(family)) and {*modes} <= {*modes_of(family)}:
            return Target(family, family if is_former_name else gpu, tuple(each for each in MODES if each in modes))
    return None


def with_features(name: str, features: str) -> str:
    """The target as LLVM's features, such as `+wavefrontsize64,+cumode`, change it."""
    if (target := find_target(name)) is None or not modes_of(target.family):
        return name
    listed = re.findall(r"[+-][\w-]+", features)

    def is_on(mode: str) -> bool:
        last = next((each for each in reversed(listed) if each in MODES[mode]), None)
        return last == MODES[mode][0] if last else mode in target.modes

    return target._replace(modes=tuple(filter(is_on, modes_of(target.family)))).name


def gpu_and_features(name: str) -> tuple[str, str]:
    """What LLVM takes for `-mcpu` and for `-mattr`."""
    gpu, *modes = name.split("+")
    return gpu, ",".join(MODES[each][0] for each in modes if each in MODES)


def gpu_flags(name: str) -> list[str]:
    """For llc and llvm-mc."""
    gpu, features = gpu_and_features(name)
    return [f"-mcpu={gpu}", *[f"-mattr={features}"] * bool(features)]
