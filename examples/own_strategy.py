"""Write a strategy in a few lines, and score it beside LLVM's and the optimum.

The command line takes it too: optsched gap --strategy examples/own_strategy.py:CriticalPath
"""

from dataclasses import dataclass

import networkx

import optsched


@dataclass(frozen=True)
class CriticalPath:
    """Of the instructions that are ready, take the one with the longest chain of latencies after it."""

    def order(self, region: optsched.Region) -> list[int]:
        height = [0] * region.size
        for edge in sorted(region.edges, reverse=True):
            height[edge.before] = max(height[edge.before], edge.latency + height[edge.after])
        return list(networkx.lexicographical_topological_sort(region.graph(), key=lambda index: -height[index]))


if __name__ == "__main__":
    regions = [optsched.gemm(2, 2, 2), optsched.attention(1, 1, 1)]
    results = optsched.gap(regions, [CriticalPath(), "default", "coexec"], time_limit=1)
    print(optsched.render(results, details=True))
