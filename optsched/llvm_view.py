"""What LLVM's strategies decide with. It never affects timing or the optimum."""

from msgspec import Struct


class LlvmView(Struct, frozen=True, omit_defaults=True):
    """The `llvm` key of a region file."""
