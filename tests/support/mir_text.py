"""Short ways to read a few lines of MIR, and to ask what their DAG orders."""

from support.random_mir import function_text

from optsched.formats.mir import parse_mir
from optsched.machine import load_machine
from optsched.program.mir import mir_regions


def regions_of(text, target="gfx950", profile=None, **options):
    found = mir_regions(parse_mir(text, "k.mir"), lambda each: load_machine(each, profile), target=target, **options)
    return [each.region for each in found]


def body_region(*lines, loop=False, **options):
    """These lines, with the registers of `random_mir.PROLOGUE` defined."""
    found = regions_of(function_text("f", lines, loop), all_regions=True, **options)
    return next(each for each in found if each.origin.block == "bb.1")


def descendants(size, edges):
    """For each instruction, the bits of those that must follow it."""
    found = [0] * size
    for before, after, *_ in sorted(edges, reverse=True):
        if after < size:
            found[before] |= found[after] | 1 << after
    return found


def is_ordered(region, before, after):
    return bool(descendants(region.size, region.edges)[before] >> after & 1)


def random_order(region, random):
    waiting = [len(edges) for edges in region.edges_into]
    ready, order = [index for index, count in enumerate(waiting) if not count], []
    while ready:
        order.append(ready.pop(random.randrange(len(ready))))
        for edge in region.edges:
            if edge.before == order[-1]:
                waiting[edge.after] -= 1
                if not waiting[edge.after]:
                    ready.append(edge.after)
    return order
