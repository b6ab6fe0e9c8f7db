"""Resource pressure on a region."""

from collections.abc import Iterator

from optsched.core.region import Region
from optsched.core.relaxation import relax
from optsched.timing.resources import Resource, resources_of


def busiest_resource(region: Region) -> Resource:
    """The resource that needs the most cycles. Dependences are ignored."""
    return max(resources(region), key=lambda resource: resource.cycles)


def resources(region: Region) -> Iterator[Resource]:
    """Each unit, the issue port, and each unit with the slot classes that overflow its stages.

    Instructions count in the cheapest form that the compiler can give them.
    """
    relaxation = relax(region.replace(limits={}))
    cheapest = relaxation.region if relaxation else region
    loop = cheapest.loop
    for each in resources_of(cheapest.timings, *((loop.branch, cheapest.queues) if loop else ())):
        if relaxation and (cycles := relaxation.in_cycles(each.cycles)) != each.cycles:
            each = Resource(each.name, cycles, f"it has work for {cycles} cycles even if every pair issues at once")
        yield each
