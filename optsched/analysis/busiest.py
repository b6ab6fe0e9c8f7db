"""Resource pressure on a region."""

from collections.abc import Iterator

from optsched.core.region import Region
from optsched.timing.resources import Resource, resources_of


def busiest_resource(region: Region) -> Resource:
    """The resource that needs the most cycles. Dependences are ignored."""
    return max(resources(region), key=lambda resource: resource.cycles)


def resources(region: Region) -> Iterator[Resource]:
    """Each unit, the issue port, and each unit with the slot classes that overflow its stages."""
    return resources_of(region.timings, region.loop.branch if region.loop else 0)
