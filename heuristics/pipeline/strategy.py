"""LLVM's proposed pipeline of LDS reads and MFMAs (pull request 212330), on top of the default strategy."""

import re
from dataclasses import dataclass, fields

from heuristics.common.dag import Dag
from heuristics.common.picks import Outcome
from heuristics.common.view import view_of
from heuristics.default.bidirectional import Bidirectional
from heuristics.default.settings import Limits
from heuristics.default.strategy import Default
from heuristics.pipeline.fragments import MFMA, OTHER, READ
from heuristics.pipeline.scheduler import FragmentScheduler
from heuristics.pipeline.settings import PipelineSettings
from optsched.core.region import Region
from optsched.isa import has_feature, isa_targets

_READS = re.compile(r"DS_(READ|LOAD)")


@dataclass(frozen=True)
class Pipeline(PipelineSettings, Default):
    """Issues reads in pairs, a few MFMAs ahead of their use. Where it is inactive, it is `default`."""

    def inactive(self, region: Region) -> str | None:
        if not self.any_opcode and region.target and not has_feature(region.target, "read_pipeline"):
            served = (each for each in isa_targets() if has_feature(each, "read_pipeline"))
            return f"the pipeline is for {', '.join(served)} only"
        kinds = self._kinds(region)
        edges = view_of(region).edges
        if any(kind == "data" and kinds[before] == READ and kinds[after] == MFMA for before, after, kind, _ in edges):
            return None
        if self.any_opcode:
            return "no LDS read feeds a matrix instruction"
        return f"no {(*self.reads, 'read')[0]} feeds a {(*self.mfmas, 'matrix instruction')[0]}"

    def schedule(self, region: Region) -> Outcome:
        if self.inactive(region):
            return Default(**{each.name: getattr(self, each.name) for each in fields(Default)}).schedule(region)
        return super().schedule(region)

    def scheduler(self, region: Region, dag: Dag, limits: Limits) -> Bidirectional:
        return FragmentScheduler(region, dag, self, limits, self._kinds(region))

    def _kinds(self, region: Region) -> list[int]:
        """The kind of each node, the exit included. A bundle counts as what it holds."""
        kinds = []
        for instruction, timing in zip(region.instructions, region.timings, strict=True):
            opcodes = re.findall(r"\w+", instruction.text) if instruction.op == "BUNDLE" else [instruction.op]
            if self.any_opcode:
                read, mfma = any(map(_READS.match, opcodes)), timing.slot == "matrix"
            else:
                read, mfma = (any(opcode in listed for opcode in opcodes) for listed in (self.reads, self.mfmas))
            kinds.append(READ if read else MFMA if mfma else OTHER)
        return [*kinds, OTHER]
