"""What is stored with the kernels, so that scoring needs no compiler and no solve: a file of each for each function."""

import lzma
from functools import cache, lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from optsched.core.errors import InputError
from optsched.core.region import Order, Region
from optsched.core.schedule import Objective, Solution
from optsched.corpus.kernel import INDEX


class FunctionRegions(Struct, frozen=True):
    tables: dict[str, str]  # for each target, a digest of the machine that timed the regions
    kernels: dict[str, list[Region]]  # each one's hot regions, hottest first


class Searched(Struct, frozen=True):
    solution: Solution
    seconds: float  # the time limit that has been spent on it
    solver: int  # the version that spent it


class Answers(Struct, frozen=True):
    """For one region. Nothing here is to be believed until `running/best_known.py` has checked it."""

    problem: str  # a digest of all that the bounds rest on
    objectives: dict[Objective, Searched]

    @property
    def orders(self) -> list[Order]:
        return [each.solution.order for each in self.objectives.values() if each.solution.order]


def regions_file(function: str) -> Path:
    return INDEX.with_name("regions") / f"{function}.json.xz"


def answers_file(function: str) -> Path:
    return INDEX.with_name("best") / f"{function}.json.xz"


@lru_cache(maxsize=1)
def function_regions(function: str) -> FunctionRegions:
    return msgspec.json.decode(_unpacked(regions_file(function)), type=FunctionRegions)


@cache
def function_answers(function: str) -> dict[str, Answers]:
    """By the region's name."""
    return msgspec.json.decode(_unpacked(answers_file(function)), type=dict[str, Answers])


def _unpacked(path: Path) -> bytes:
    try:
        return lzma.decompress(path.read_bytes())
    except (OSError, lzma.LZMAError) as error:
        raise InputError(f"this part of the corpus cannot be read ({error}); install optsched again", path) from None
