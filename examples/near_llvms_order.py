"""How far must instructions move from LLVM's order to win its gap? That is the reach that a repair pass would need.

Of the fastest schedules within each reach, it takes the one that issues the global loads soonest.
"""

import optsched

machine = optsched.load_machine("gfx950", settings=["memory.latency=16"])  # as if prefetched, so that LDS decides
region = optsched.gemm(2, 2, 2, machine=machine)
llvm = optsched.score(region, "default").order

print("reach  cycles  bound  furthest move")
for places in (0, 1, 2, 4, 8):
    m = optsched.Model(region)
    m.stay_near(llvm, places)
    m.then_minimize(sum(m.start[i] for i in m.select("vmem")))
    best = m.solve(time_limit=3, deterministic=True)
    furthest = max(abs(place - llvm.index(i)) for place, i in enumerate(best.order))
    print(f"{places:5} {best.value:7} {best.lower_bound:6} {furthest:14}")
