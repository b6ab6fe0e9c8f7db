"""What is the best ratio of LDS reads to MFMAs for each number of fragments that may be live at once?

A tile of m x n MFMAs takes m + n fragments, so a larger tile reads less for each MFMA. But it must also hold more of
them, which leaves fewer registers for reading ahead. The table gives the cycles for each MFMA in the best schedule.
"""

import optsched

FRAGMENT_REGISTERS = 4
TILES = [(1, 2), (2, 2), (2, 4), (4, 4)]

machine = optsched.load_machine("gfx950", settings=["memory.latency=16"])  # as if prefetched, so that LDS decides


def cycles_per_mfma(tile: tuple[int, int], fragments: int) -> float | None:
    m = optsched.Model(optsched.gemm(*tile, k=1, loop=True, machine=machine))
    m.limit_live("DS_READ*", fragments * FRAGMENT_REGISTERS)
    best = m.solve(time_limit=3, deterministic=True)
    return best.value and best.value / len(m.select("matrix"))


print("fragments", *(f"{rows}x{columns}".rjust(6) for rows, columns in TILES), "  best reads:MFMAs")
for fragments in range(2, 7):
    costs = {tile: cycles_per_mfma(tile, fragments) for tile in TILES}
    rows, columns = min((cost, tile) for tile, cost in costs.items() if cost)[1]
    cells = (f"{cost:6.1f}" if cost else "     -" for cost in costs.values())
    print(f"{fragments:9}", *cells, f"  {rows + columns}:{rows * columns}")
