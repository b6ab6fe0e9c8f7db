"""What `explain`, `hints` and `reduce` share: each works on one region."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from typer import Option

from optsched.cli.output import say
from optsched.core.errors import InputError
from optsched.core.region import Region
from optsched.inputs.options import LoadOptions
from optsched.report.names import short_names

RegionName = Annotated[
    str | None,
    Option("--region", metavar="NAME", help="A region, its end, such as bb6, or its kernel.  [default: hottest]"),
]
_MOST_NAMES = 12


def reaching(loading: LoadOptions, name: str | None) -> LoadOptions:
    """A region that the user names need not be a hot one."""
    return replace(loading, all_regions=loading.all_regions or name is not None)


def choose_region(regions: Sequence[Region], name: str | None) -> int:
    """The place of the named region, or of the hottest: of all, or of the named kernel."""
    names = [region.name for region in regions]
    shown = short_names(names)
    if not names:
        raise InputError("the input holds no region")
    if name is None:
        if len(names) > 1:
            say(f"Taking {shown[names[0]]}. --region chooses another: {_some([shown[each] for each in names[1:]])}")
        return 0
    kernel = tuple(name + after for after in ".<[")  # or any of its instances or configurations
    matches = (
        [each for each in names if name in (each, shown[each])]
        or [each for each in names if each.endswith(f".{name}")]
        or [each for each in names if any(x.startswith(kernel) for x in (each, shown[each]))][:1]
    )
    if len(matches) != 1:
        problem = "several regions are" if matches else "no region is"
        raise InputError(f"{problem} called {name!r}; choose from: {_some([shown[each] for each in matches or names])}")
    return names.index(matches[0])


def usual_strategy(region: Region) -> str:
    """Assembly has been scheduled already, so the order that matters is the one written."""
    return "default" if region.code is None else "source"


def prepare_to_solve(doing: str) -> None:
    from optsched.solver.driver import warm_up  # slow to import

    warm_up(say)
    if sys.stderr.isatty():
        say(f"{doing}.")


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (", ..." if len(names) > _MOST_NAMES else "")
