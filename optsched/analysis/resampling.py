"""Confidence intervals for means over regions or kernels, by resampling whole functions.

The configurations and regions of one function are much alike, so together they count as one observation.
"""

import re
from collections.abc import Iterable, Sequence
from math import exp, log, sqrt
from statistics import NormalDist

import numpy as np
from msgspec import Struct

from optsched.core.region import Origin

FEWEST_FUNCTIONS = 5  # from fewer, no resampling comes near 95 %
RESAMPLES = 4000
_MANGLED = re.compile(r"_Z(?P<nested>N)?")

Interval = tuple[float, float]


class Estimate(Struct, frozen=True):
    mean: float
    interval: Interval | None  # at 95 %; None with too few functions
    functions: int

    def excludes(self, value: float) -> bool:
        """Whether the mean differs from `value` by more than the choice of functions explains."""
        return self.interval is not None and not self.interval[0] <= value <= self.interval[1]


def function_of(origin: Origin, region_name: str) -> str:
    """One name for all regions of a function, whichever tile sizes and target it was compiled for."""
    return without_arguments(origin.function or region_name.partition(".")[0])


def without_arguments(name: str) -> str:
    """The instances of a C++ template are one function, whether their names are mangled or not."""
    if not (mangled := _MANGLED.match(name)):
        return re.split(r"[<(]", name.replace("(anonymous namespace)::", ""), maxsplit=1)[0].rpartition(" ")[2] or name
    parts, rest = list[str](), name[mangled.end() :]
    while (length := re.match(r"L?(\d{1,4})", rest)) and (mangled["nested"] or not parts):
        end = length.end() + int(length[1])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    return "::".join(parts) if parts and rest.startswith("I") else name


def mean_of(values: Sequence[float], functions: Sequence[str], seed: int = 0) -> Estimate:
    """`functions` names the function of each value, of which there is at least one. Their order changes nothing.

    To compare two strategies, give the differences between them. A long tail, as gaps have, makes the interval too
    narrow: take their `mean_change`.
    """
    names, places = np.unique(functions, return_inverse=True)
    sums, counts = np.bincount(places, values), np.bincount(places)
    mean = float(sums.sum() / counts.sum())
    if len(names) < FEWEST_FUNCTIONS:
        return Estimate(mean, None, len(names))
    generator = np.random.default_rng(seed)
    # In batches, so that thousands of functions need little memory.
    batches = (generator.integers(len(names), size=(RESAMPLES // 20, len(names))) for _ in range(20))
    means = np.concatenate([sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1) for drawn in batches])
    tail = _tail(len(names))
    low, high = np.quantile(means, [tail, 1 - tail])
    return Estimate(mean, (min(float(low), mean), max(float(high), mean)), len(names))


def geometric_mean_of(ratios: Sequence[float], functions: Sequence[str], seed: int = 0) -> Estimate:
    """As `mean_of`, for positive ratios such as speed-ups."""
    logs = mean_of([log(each) for each in ratios], functions, seed)
    interval = logs.interval and (exp(logs.interval[0]), exp(logs.interval[1]))
    return Estimate(exp(logs.mean), interval, logs.functions)


def mean_change(changes: Iterable[tuple[float | None, str]]) -> Estimate | None:
    """The geometric mean of those that have a figure. Each comes with the name of its function."""
    known = [(1 + change, function) for change, function in changes if change is not None and change > -1]
    if not known:
        return None
    ratio = geometric_mean_of([each for each, _ in known], [function for _, function in known])
    interval = ratio.interval and (ratio.interval[0] - 1, ratio.interval[1] - 1)
    return Estimate(ratio.mean - 1, interval, ratio.functions)


def _tail(functions: int) -> float:
    """The share of resamples to cut off at each end. 2.5 % would be too many for few functions.

    This widens the interval as Student's t widens a normal one.
    """
    freedom = functions - 1
    student = 1.96 + 2.37 / freedom + 2.82 / freedom**2 + 2.56 / freedom**3  # its 97.5 % point, as a series
    return NormalDist().cdf(-student * sqrt(functions / freedom))
