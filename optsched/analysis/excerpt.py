"""Some of a region's instructions as a region of their own."""

from collections.abc import Sequence

from msgspec import structs

from optsched.core.region import Edge, Loop, Region


def excerpt(region: Region, kept: Sequence[int], *, bystanders: bool = True) -> Region:
    """The instructions `kept`, renumbered in that order, which must be legal, with the edges between them.

    A value whose writer is gone lives on entry. `bystanders` keeps those that live through the region untouched.
    """
    new = {old: index for index, old in enumerate(kept)}
    code = [region.instructions[old] for old in kept]
    wanted = {value for each in code for value in each.defs + each.uses}
    if bystanders:
        touched = {value for each in region.instructions for value in each.defs + each.uses}
        wanted |= set(range(len(region.values))) - touched
    renamed = {old: index for index, old in enumerate(sorted(wanted))}

    edges = [Edge(new[a], new[b], kind, latency) for a, b, kind, latency in region.edges if a in new and b in new]
    # A reader may have followed its writer only through instructions that are gone.
    writer = {value: new[old] for value, old in region.writers.items() if old in new}
    reads = {(writer[value], index) for index, each in enumerate(code) for value in each.uses if value in writer}
    edges += [Edge(*pair, "order", 0) for pair in sorted(reads - {edge[:2] for edge in edges})]

    carried = tuple(
        edge._replace(before=new[edge.before], after=new[edge.after])
        for edge in (region.loop or Loop()).carried
        if edge.before in new and edge.after in new
    )
    return Region(
        name=region.name,
        target=region.target,
        machine=region.machine,
        limits=region.limits,
        queues=region.queues,
        opcodes={each.op: region.opcodes[each.op] for each in code if each.op in region.opcodes},
        values=tuple(region.values[old] for old in renamed),
        instructions=tuple(
            structs.replace(each, defs=tuple(renamed[v] for v in each.defs), uses=tuple(renamed[v] for v in each.uses))
            for each in code
        ),
        edges=tuple(edges),
        loop=region.loop and structs.replace(region.loop, carried=carried),
        origin=region.origin,
        llvm=region.llvm and region.llvm.subset(kept),
    )
