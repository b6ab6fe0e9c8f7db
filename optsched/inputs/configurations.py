"""Names the configurations of a kernel in Triton's cache by what differs between them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from optsched.core.errors import InputError
from optsched.formats.files import read_text
from optsched.formats.launch_file import entry_beside
from optsched.formats.triton_ir import Tile, tiles

Facts = Mapping[str, str]  # each as a name would give it; empty for one that is left to Triton

# Each option in Triton's JSON, and its short form. A value of 0 leaves the choice to Triton.
_OPTIONS = {"num_warps": "warps", "num_stages": "stages", "matrix_instr_nonkdim": "nonkdim", "schedule_hint": "hint"}
_OPTIONS |= {"waves_per_eu": "waves_per_eu", "kpack": "kpack"}
_LAST_RESORTS = ("other tiles", "ping-pong", "entry")  # each only for the names that are still alike
HASH_LENGTH = 8  # of an entry's folder, in a report


def configuration_of(path: Path) -> Facts:
    """Empty for a file that is in no cache entry."""
    with suppress(InputError):
        if entry := entry_beside(path):
            on_gpu = triton_ir_beside(path)
            first, *others = tiles(triton_ir_beside(path, ".ttir") or on_gpu) or [Tile((), "")]
            return {
                "target": str(entry.arch),
                "tile": str(first),
                "type": first.element,
                **{key: f"{word}={x}" if (x := getattr(entry, key)) else "" for key, word in _OPTIONS.items()},
                "other tiles": " ".join(map(str, others)),
                "ping-pong": "ping-pong" * ("cond_barrier" in on_gpu),
                "entry": path.absolute().parent.name[:HASH_LENGTH],
            }
    return {}


def triton_ir_beside(path: Path, suffix: str = ".ttgir") -> str:
    """Empty if there is none."""
    return read_text(path.with_suffix(suffix)) if path.name and path.with_suffix(suffix).is_file() else ""


def differences(configurations: Sequence[Facts]) -> list[str]:
    """For each configuration of one kernel, the facts that are not the same in all."""
    keys = [key for key in configurations[0] if key not in _LAST_RESORTS]
    varying = [key for key in keys if len({each[key] for each in configurations}) > 1]
    names = [tuple(each[key] for key in varying) for each in configurations]
    for key in _LAST_RESORTS:
        values = Counter(
            name for name, _ in {(name, each[key]) for name, each in zip(names, configurations, strict=True)}
        )
        names = [
            (*name, each[key]) if values[name] > 1 else name for name, each in zip(names, configurations, strict=True)
        ]
    return [" ".join(filter(None, name)) for name in names]
