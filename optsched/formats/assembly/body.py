"""One path through a function, with all that orders its instructions."""

from typing import NamedTuple

from optsched.formats.assembly.counters import Earlier, retirements
from optsched.formats.assembly.registers import Link, register_links
from optsched.formats.assembly.steps import Step


class Body(NamedTuple):
    steps: list[Step]
    loop: bool
    links: list[Link]
    retired: dict[int, list[Earlier]]  # by wait


def make_body(steps: list[Step], path: str, *, loop: bool) -> Body:
    return Body(steps, loop, register_links(steps, loop=loop), retirements(steps, path, loop=loop))
