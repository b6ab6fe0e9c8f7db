"""The CU model against measured loops: its error, its fit, and its error on kernels that the fit has not seen.

python benchmarks/traces.py FOLDER                each loop, with the bundled figures
python benchmarks/traces.py FOLDER --fit          fits the figures to all of them
python benchmarks/traces.py FOLDER --leave-out    predicts each family from a fit to the others
python benchmarks/traces.py FOLDER --without      the error with each mechanism taken out
python benchmarks/traces.py FOLDER --calibrate    calibrates on each trace, and predicts the rest of its family

FOLDER holds gzipped traces and assembly, and an `index.tsv` with the columns file, kind, family, target,
waves_per_simd (the mean in flight), workgroup_waves, measured (cycles of an iteration) and matrix_cycles (its work).
"""

import argparse
import csv
import gzip
from functools import cache
from itertools import permutations
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from optsched.core.code import Launch
from optsched.core.final import NOISE
from optsched.final import read_loops
from optsched.final.adapter import cu_figures
from optsched.final.calibrate import calibrate, descend, value_of, with_values
from optsched.final.compiled_loop import CompiledLoop
from optsched.machine import load_machine
from optsched.timing.cu.program import Role

# Every fit starts from these round figures, and not from the bundled ones, which have seen every family.
START = {
    "cu.queueing": 40,
    "cu.streaming_latency": 300,
    "cu.scratch_latency": 150,
    "cu.streaming_cycles": 16,
    "cu.address_cycles": 6,
}
ONLY_FOR = {"cu.address_cycles": "gfx942"}  # gfx950 keeps its published rate
NEEDS = {
    "cu.streaming_latency": Role.STREAMING,
    "cu.streaming_cycles": Role.STREAMING,
    "cu.scratch_latency": Role.SCRATCH,
}
WHOLE = 0.15  # a mean number of waves this near to a whole one counts as that
APART = 1.1  # two loops of a family are a pair if one measures so many times the other, for the same work
WITHOUT = {
    "streaming's own figures": lambda f: f._replace(
        streaming_latency=f.cached_latency, streaming_cycles=f.cached_cycles
    ),
    "the limit on bandwidth": lambda f: f._replace(cached_cycles=0, streaming_cycles=0),
    "scratch's own latency": lambda f: f._replace(scratch_latency=f.cached_latency),
    "the slower addresses of gfx942": lambda f: f._replace(address_cycles=0),
    "the cap on bytes in flight": lambda f: f._replace(bytes_in_flight=0),
    "the LDS bus": lambda f: f._replace(lds_bus=False),
}


class Loop:
    """A measured loop. A SIMD that held 2.7 waves on average is a mix of two and three."""

    def __init__(self, folder: Path, row: dict[str, str]) -> None:
        self.name, self.kind, self.family, self.target = (row[key] for key in ("file", "kind", "family", "target"))
        self.measured, waves = float(row["measured"]), float(row["waves_per_simd"])
        self.pace = self.measured / float(row["matrix_cycles"])
        self._text = gzip.decompress((folder / self.name).read_bytes()).decode()
        self._workgroup = row["workgroup_waves"]
        fewest = int(waves + WHOLE)
        more = waves - fewest if waves - fewest > WHOLE else 0
        self._shares = {count: share for count, share in ((fewest, 1 - more), (fewest + 1, more)) if share}
        self.region = self._read(max(self._shares, key=self._shares.get))
        self.mix = self._mix(None)
        self._roles = {each.role for each in self.mix[0][0].routes[0].operations}
        self._fitted = cache(lambda items: self.error(lambda _: cu_figures(self._tables(dict(items)))))

    def error(self, change=lambda figures: figures, machine=None) -> float:
        mix = self._mix(machine) if machine else self.mix
        return sum(share * each.cycles(change(each.figures)) for each, share in mix) / self.measured - 1

    def error_with(self, values) -> float:
        matters = [key for key in values if ONLY_FOR.get(key, self.target) == self.target]
        return self._fitted(
            tuple((key, values[key]) for key in matters if key not in NEEDS or NEEDS[key] in self._roles)
        )

    def _tables(self, values):
        return with_values(load_machine(self.target).tables, values)

    def _mix(self, machine):
        return [(CompiledLoop.of(self._read(waves, machine)), share) for waves, share in self._shares.items()]

    def _read(self, waves, machine=None):
        launch = Launch(int(self._workgroup), waves=waves)
        return read_loops(Path(self.name), self._text, target=self.target, machine=machine, launch=launch)[0]


def fit(loops):
    return descend(START, lambda values: fmean(abs(each.error_with(values)) for each in loops))


def means(errors):
    kinds = dict.fromkeys(loop.kind for loop in errors)
    by_kind = {kind: [abs(error) for loop, error in errors.items() if loop.kind == kind] for kind in kinds}
    parts = (f"{kind} {fmean(each):.1%} (worst {max(each):.0%})" for kind, each in by_kind.items())
    return f"{', '.join(parts)}; all {fmean(map(abs, errors.values())):.1%}; {pairs_right(errors)}"


def pairs_right(errors):
    """Whether the model tells which of two variants is slower."""
    compared = [each for each in errors if each.kind != "spills"]
    pairs = [(a, b) for a, b in permutations(compared, 2) if a.family == b.family and a.pace >= APART * b.pace]
    predicted = {each: each.pace * (1 + error) for each, error in errors.items()}
    return f"{sum(predicted[a] > (1 + NOISE) * predicted[b] for a, b in pairs)} of {len(pairs)} pairs right"


def show_each(loops):
    rows = []
    for loop in loops:
        final = loop.mix[0][0].final()
        rows.append([loop.name, final.waves, loop.measured, f"{loop.error():+.1%}", final.bound, final.limit])
    print(tabulate(rows, ["loop", "waves", "measured", "error", "bound", "limit"], "pipe"))
    print(means({loop: loop.error() for loop in loops}))
    print(f"{sum(bound > measured for _, _, measured, _, bound, _ in rows)} loops beat their bound")


def show_fit(loops):
    values, bundled = fit(loops), load_machine("gfx942").tables
    print(tabulate([[key, value, value_of(bundled, key)] for key, value in values.items()], ["", "fit", "bundled"]))
    print(means({loop: loop.error_with(values) for loop in loops}))


def show_left_out(loops):
    errors = {}
    for family in dict.fromkeys(each.family for each in loops):
        values = fit([each for each in loops if each.family != family])
        own = {each: each.error_with(values) for each in loops if each.family == family}
        print(f"{family:28}{fmean(map(abs, own.values())):6.1%}", *values.values(), flush=True)
        errors |= own
    print(means(errors))


def show_without(loops):
    for name, change in WITHOUT.items():
        print(f"without {name}:", means({loop: loop.error(change) for loop in loops}))


def show_calibrated(loops):
    traced = [each for each in loops if each.kind != "published"]
    own, before, after = [], [], []
    for loop in traced:
        found = calibrate(loop.region)
        siblings = [each for each in traced if each.family == loop.family and each is not loop]
        own.append(abs(found.after / found.measured - 1))
        before += [abs(each.error()) for each in siblings]
        after += [abs(each.error(machine=found.machine)) for each in siblings]
        print(f"{loop.name:52}{found.after / found.measured - 1:+6.1%}", found.changed, flush=True)
    print(f"own trace {fmean(own):.1%}; the rest of its family {fmean(before):.1%} before, {fmean(after):.1%} after")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    shows = {"fit": show_fit, "leave-out": show_left_out, "without": show_without, "calibrate": show_calibrated}
    for name, show in shows.items():
        parser.add_argument(f"--{name}", dest="show", action="store_const", const=show)
    args = parser.parse_args()
    with (args.folder / "index.tsv").open() as index:
        loops = [Loop(args.folder, row) for row in csv.DictReader(index, delimiter="\t")]
    (args.show or show_each)(loops)


if __name__ == "__main__":
    main()
