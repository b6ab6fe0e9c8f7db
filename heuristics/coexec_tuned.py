"""Coexec with the parameters that `optsched tune` found."""

from dataclasses import dataclass

from heuristics.coexec import Coexec, Revision


@dataclass(frozen=True)
class CoexecTuned(Coexec):
    """The latest revision's rules."""

    revision: Revision = "latest"
