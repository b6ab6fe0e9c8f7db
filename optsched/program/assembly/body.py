"""One path through a function, with all that orders its instructions."""

from typing import NamedTuple

from optsched.program.assembly.counters import Earlier, retirements
from optsched.program.assembly.registers import Link, register_links
from optsched.program.assembly.steps import Step


class Body(NamedTuple):
    steps: list[Step]
    loop: bool
    links: list[Link]
    retired: dict[int, list[Earlier]]  # by wait


def make_body(steps: list[Step], path: str, *, loop: bool) -> Body:
    return Body(steps, loop, register_links(steps, loop=loop), retirements(steps, path, loop=loop))
