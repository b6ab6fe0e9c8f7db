"""Real compilers, where a command takes them in place of a strategy."""

from optsched.core.errors import InputError
from optsched.core.region import Region

COMPILER_HELP = "'LLC FLAGS', triton, or a compiler's order such as llvm-default"


def require_order(region: Region, name: str) -> None:
    """Says why a real compiler has no order of the region, if it has none."""
    if name in region.orders:
        return
    failed = region.builds.failed.get(name) if region.builds else None
    moved = next((note for note in region.origin.notes if note.startswith(f"{name} is left out")), None)
    why = failed or moved or "that takes MIR or LLVM IR, and an LLVM that reads it and has this scheduler"
    raise InputError(f"{region.name} has no order from {name}: {why}")
