"""On which target does each strategy lose most? Score a corpus, and work on the rows.

With files or folders as arguments it reads those; otherwise it generates kernels.
`pandas.DataFrame(rows)` takes the same rows.
"""

import sys
from collections import defaultdict
from statistics import fmean

import optsched

if sys.argv[1:]:
    regions = optsched.load(*sys.argv[1:])
else:
    regions = [optsched.gemm(m, 2, 1, machine=target) for target in ("gfx942", "gfx950") for m in (1, 2, 4)]
rows = optsched.rows(optsched.gap(regions, time_limit=1))

gaps = defaultdict(list)
for row in rows:
    # Solutions have no gap, and neither has an order over the register limit.
    if row["cycles_gap_at_least"] is not None:
        gaps[row["target"], row["name"]].append(row["cycles_gap_at_least"])

print("target    strategy       regions  mean gap")
for (target, strategy), found in sorted(gaps.items()):
    print(f"{target:9} {strategy:14} {len(found):7} {fmean(found):9.1%}")
