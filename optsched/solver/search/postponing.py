"""When only registers count, an instruction that can never free any may as well wait for its first successor."""

from functools import reduce
from operator import and_

import numpy as np

from optsched.solver.bounds import relaxations
from optsched.solver.bounds.distances import longest_paths
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints


def postponed(problem: Problem) -> tuple[Problem, Ints]:
    """Puts each such instruction after all that its successors share as ancestors.

    The problem must be without time. The result is renumbered: its instruction k is the k-th of the indices returned.
    """
    registers, n = problem.registers, problem.size
    least = registers.change.copy()
    np.subtract.at(least, registers.member, registers.width[registers.group])
    waits = (least >= 0).all(axis=1) & ~np.hstack([registers.on_before, registers.on_after]).any(axis=1)
    reaches = np.packbits(longest_paths(problem)[1:-1, 1:-1].T >= 0, axis=1, bitorder="little")
    ancestors = [int.from_bytes(row.tobytes(), "little") for row in reaches]  # as bits, each with itself
    successors: list[list[int]] = [[] for _ in range(n)]
    for before, after, _ in problem.edges.tolist():
        successors[before].append(after)
    added = []
    for i in np.flatnonzero(waits)[::-1].tolist():
        descendants = [j for j in range(n) if ancestors[j] >> i & 1]
        shared = reduce(and_, (ancestors[j] for j in successors[i]), (1 << n) - 1) & ~sum(1 << j for j in descendants)
        new = shared & ~ancestors[i]
        while new:
            j = new.bit_length() - 1
            added.append((j, i, 0))
            successors[j].append(i)
            new &= ~ancestors[j]
        for j in descendants:
            ancestors[j] |= shared
    order = np.argsort([each.bit_count() for each in ancestors], kind="stable")
    return relaxations.simplified(
        problem.with_edges(np.array(added, np.int64).reshape(-1, 3)).part(order, order[:0])
    ), order
