"""Other people's kernels and traces are not in the repository. Tests that read them skip unless they lie beside it."""

from pathlib import Path

OUTSIDE = Path(__file__).parents[3] / "shared"
SAMPLES, BENCHMARK = OUTSIDE / "samples", OUTSIDE / "bench"
