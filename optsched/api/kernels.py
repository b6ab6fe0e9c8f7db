"""Ranking whole kernels, and writing faster ones."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from optsched.api.arguments import AnyPath, Loading, Paths, as_paths, load_options
from optsched.core.code import Launch
from optsched.formats.files import require_content
from optsched.solver.options import SolveOptions

if TYPE_CHECKING:
    from optsched.analysis.rank.ranks import Ranks
    from optsched.apply.assembly.run import Rewritten
    from optsched.apply.result import Applied


def rank(*paths: Paths, **options: Unpack[Loading]) -> "Ranks":
    """The configurations in Triton's cache, or in assembly, IR or MIR, best first. Bad files are in `.failures`."""
    from optsched.analysis.rank.ranks import rank_inputs

    return rank_inputs(as_paths(paths), load_options(options))


def apply_file(
    path: AnyPath,
    output: AnyPath,
    strategy: str | None = None,
    options: SolveOptions | None = None,
    *,
    lift: Iterable[str] = (),
    **loading: Unpack[Loading],
) -> "Applied":
    """Write assembly to `output` as faster assembly; or MIR or LLVM IR as MIR, in the best order or `strategy`'s."""
    from optsched.apply import files
    from optsched.apply.assembly.options import marks_named

    request = files.Request(load_options(loading), options or SolveOptions(), strategy, marks_named(lift))
    return files.apply_file(Path(path), Path(output), request)


def apply_assembly(
    text: str,
    launch: Launch | None = None,
    seconds: float = 10.0,
    *,
    lift: Iterable[str] = (),
    seed: int = 0,
    deterministic: bool = False,
    **loading: Unpack[Loading],
) -> "Rewritten":
    """Assembly with its hot loops reordered and checked, and what was done. If nothing wins, the text is the same.

    The LDS of `launch` is what is asked for at launch, on top of the kernel's own. `seconds` is for the whole search.
    """
    from optsched.apply.assembly.options import SearchOptions, marks_named
    from optsched.apply.assembly.run import rewrite_assembly

    require_content(text)
    options = SearchOptions(seconds, seed, deterministic, marks_named(lift), loading.get("max_vector"))
    given = load_options(loading)
    if launch and launch.waves:
        given = replace(given, waves=launch.waves)
    return rewrite_assembly(text, given, options, entry=launch, seconds=seconds)
