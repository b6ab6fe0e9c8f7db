"""`optsched machine`"""

import sys
from typing import Annotated, Literal

from typer import Argument, Option

from optsched.cli.options import MachineName, Overrides, Target


def command(
    name: Annotated[
        str | None, Argument(metavar="[NAME|FILE]", help="Such as gfx950, gfx942/coexec or a machine file.")
    ] = None,
    target: Target = None,
    machine: MachineName = None,
    overrides: Overrides = None,
    format: Annotated[Literal["toml", "json"], Option("--format", help="How to print the machine.")] = "toml",
) -> None:
    """Print a machine as a machine file, to edit and pass to --machine. With no name, list the machines."""
    from optsched.formats.json_text import json_text
    from optsched.machine import TARGETS, available_machines, load_machine
    from optsched.machine.loading import relatives

    if name and machine:
        target = name
    if target or name or machine or overrides:
        chosen = load_machine(target, machine or name, overrides or ())
        sys.stdout.write(json_text(chosen.to_dict(), expand=2) if format == "json" else chosen.to_toml())
    elif format == "json":
        sys.stdout.write(json_text({"machines": available_machines()}, expand=1))
    else:
        defaults = {load_machine(each).name for each in TARGETS}
        for each in available_machines():
            print(f"{each} (default)" if each in defaults else each)
        print("", *relatives(), sep="\n")
