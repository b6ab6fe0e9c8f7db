"""How much of a slower LDS can scheduling hide? Sweep its latency under a GEMM's main loop."""

import optsched

loop = optsched.gemm(4, 4, 2, loop=True, machine="gfx950")
sweep = optsched.sweep(loop, "lds.latency", [16, 64, 128, 256], ["default", "coexec"], time_limit=1)

print("latency   best  bound  default  coexec")
for latency, results in sweep.items():
    [result] = results.regions
    best, default, coexec = result.solutions["cycles"], result.strategies["default"], result.strategies["coexec"]
    print(f"{latency:7} {best.value:6} {best.lower_bound:6} {default.cycles:8} {coexec.cycles:7}")
