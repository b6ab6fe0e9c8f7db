"""Finds where the branches lead in a trace that has no addresses.

Some of rocprofv2's traces number their rows in the order that the instructions first ran, and give each branch as an
offset that those numbers cannot resolve. The counts of runs still show the loops.
"""

from collections.abc import Sequence

from optsched.formats.assembly.syntax import Statement


def lacks_addresses(statements: Sequence[Statement]) -> bool:
    """No instruction is shorter than four bytes."""
    first, last = statements[0].address or 0, statements[-1].address or 0
    by_offset = any("branch" in each.mnemonic and each.operands.isdigit() for each in statements)
    return by_offset and last - first < 2 * (len(statements) - 1)


def inferred_jumps(statements: Sequence[Statement]) -> dict[int, int]:
    """For each branch, the statement that it leads to.

    A loop begins where the count rises above that of the code around it, and is closed by the last branch with its
    count. Any other branch leads to the next statement that ran as often as it did, or else to the very next.
    """
    hits = [each.counts.hits if each.counts else 0 for each in statements]
    branches = {index for index, each in enumerate(statements) if "branch" in each.mnemonic}
    jumps: dict[int, int] = {}
    around = [(hits[0], len(hits) - 1)]  # each open loop's count and last statement
    for index, count in enumerate(hits):
        while index > around[-1][1]:
            around.pop()
        outer, limit = around[-1]
        if count > outer and count != hits[index - 1]:
            end = next((each for each in range(index, limit + 1) if hits[each] == outer), limit + 1)
            if closing := [each for each in range(index, end) if each in branches and hits[each] == count]:
                jumps[closing[-1]] = index
                around.append((count, closing[-1]))
        if index in branches and index not in jumps:
            following = range(index + 1, around[-1][1] + 1) if "cbranch" in statements[index].mnemonic else ()
            jumps[index] = next((each for each in following if hits[each] >= count), index + 1)
    return jumps
