"""The simplest bound on cycles, which can be put in words: a ramp, work on one clique, and what must follow."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from optsched.core.region import Region
from optsched.solver.problem.arrays import Mask
from optsched.solver.problem.problem import Problem
from optsched.timing.hazards import Ints

NOUNS = {"ds": "LDS", "vmem": "memory", "smem": "scalar memory", "salu": "SALU", "valu": "VALU", "trans": "TRANS"}
NOUNS["none"] = "queued"  # markers take no turns, so these are turns at a queued unit


class Block(NamedTuple):
    """Instructions that take turns, none before the ramp ends, and all followed by the drain."""

    ramp: int
    work: int
    drain: int
    members: Ints
    users: Mask  # all that take turns with them

    @property
    def cycles(self) -> int:
        return self.ramp + self.work + self.drain

    def in_words(self, region: Region) -> str:
        timings = [region.timings[i] for i in self.members]
        if len(timings) < 2:
            name = region.instructions[self.members[0]].op
            return f"a {name} cannot issue before cycle {self.ramp}, and {self.work + self.drain} cycles must follow it"
        counts = Counter(timing.slot for timing in timings).most_common()
        who = ", ".join(f"{count} {NOUNS.get(slot, slot)}" for slot, count in counts)
        shared = sorted(
            set.intersection(*({unit for unit, hold in timing.units.items() if hold} for timing in timings))
        )
        text = f"{who} instructions {f'hold {shared[0].upper()}' if shared else 'take turns'} for {self.work} cycles"
        text += f" after a {self.ramp}-cycle ramp" if self.ramp > 0 else ""
        text += f", and {self.drain} more must follow" if self.drain > 0 else ""
        outside = max(-self.ramp, 0) + max(-self.drain, 0)
        return text + (f", less {outside} that can fall outside the schedule" if outside else "")


def longest_block(problem: Problem, head: Ints, tail: Ints) -> Block:
    critical = int((head + tail).argmax())
    blocks = []
    for work, start, end in zip(*(table[problem.kind].T for table in problem.cliques), strict=True):
        members, before, after = np.flatnonzero(work), head + start, tail - end
        for key in (before, after) if len(members) else ():
            ranked = members[np.argsort(-key[members], kind="stable")]
            ramp, drain = np.minimum.accumulate(before[ranked]), np.minimum.accumulate(after[ranked])
            total = np.cumsum(work[ranked])
            last = len(ranked) - 1 - int((ramp + total + drain)[::-1].argmax())
            blocks.append(Block(int(ramp[last]), int(total[last]), int(drain[last]), ranked[: last + 1], work > 0))
    on_longest_path = head + tail == head[critical] + tail[critical]
    blocks.append(Block(int(head[critical]), 0, int(tail[critical]), np.array([critical]), on_longest_path))
    return max(blocks, key=lambda block: block.cycles)
