"""A real compiler's orders, made to fit our regions."""

from collections.abc import Sequence
from functools import partial

from optsched.apply.mir.rewrite import Plan
from optsched.core.region import Order, Region
from optsched.formats.mir import MirFile, MirRegion
from optsched.llvm.columns import COEXEC, DEFAULT, OTHER_STRATEGIES, Column, has_coexec
from optsched.llvm.compiler import Compiler, CompilerError, run_together
from optsched.llvm.mir_runs import START, Places, places_anywhere, run_mir, tagged
from optsched.llvm.orders import scheduled

OWN = "LLVM's own"  # whichever strategy the function asks for
AFTER_ALLOCATION = "LLVM's own, after its second scheduler"


def llvm_plans(mir: MirFile, regions: Sequence[MirRegion], compiler: Compiler) -> dict[str, Plan]:
    """A plan for each way in which this compiler can schedule the file."""
    text, target = tagged(mir), regions[0].region.target

    def plan(column: Column) -> Plan | None:
        if COEXEC in column.flags and not has_coexec(compiler):
            return None
        try:
            if column.name == AFTER_ALLOCATION:
                found = places_anywhere(run_mir(compiler, text, target, column.flags))  # blocks have merged by then
            else:
                found = scheduled(mir, text, target, column, compiler)
        except CompilerError:
            return None
        return {each.region.name: following(each.region, found) for each in regions}

    columns = Column(OWN), Column(AFTER_ALLOCATION, (START, "-stop-after=postmisched")), DEFAULT, *OTHER_STRATEGIES
    plans = run_together([partial(plan, column) for column in columns])
    return {column.name: each for column, each in zip(columns, plans, strict=True) if each is not None}


def following(region: Region, found: Places) -> Order:
    """The compiler's order where our edges allow it. What the compiler removed goes just before its first need."""
    known = {
        index: found[each.line] for index, each in enumerate(region.instructions) if each.line and each.line in found
    }
    order: dict[int, None] = {}
    for wanted in (*sorted(known, key=known.__getitem__), *range(region.size)):
        needed, pending = set(), [wanted]
        while pending:
            if (index := pending.pop()) not in order and index not in needed:
                needed.add(index)
                pending += (edge.before for edge in region.edges_into[index])
        order |= dict.fromkeys(sorted(needed))  # the source order is legal
    return tuple(order)
