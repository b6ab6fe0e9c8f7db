"""`optsched corpus`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from optsched.core.errors import InputError

if TYPE_CHECKING:
    from optsched.corpus import Kernel


def command(
    folder: Annotated[
        Path | None, Argument(metavar="[FOLDER]", file_okay=False, help="Where to write.", show_default=False)
    ] = None,
    only: Annotated[str, Option(metavar="FILTERS", help="Such as kind=attention,target=gfx950,split=test.")] = "",
    regions: Annotated[
        bool, Option("--regions", help="Write region files with their best known schedules, in place of the IR.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that differ from the corpus.")] = False,
    format: Annotated[Literal["table", "json"], Option("--format", help="How to list the kernels.")] = "table",
) -> None:
    """Write each bundled kernel to FOLDER as LLVM IR. With no folder, list the kernels.

    Other commands take the corpus as it is, by the input `corpus` or `corpus:FILTERS`.
    """
    from optsched.corpus.selection import PREFIX, some_kernels
    from optsched.formats.json_text import json_text
    from optsched.report.cells import counted

    if str(folder).startswith(PREFIX):
        raise InputError("this is where the folder goes; give filters with --only", folder)
    if regions and folder is None:
        raise InputError("--regions needs a folder to write to")
    chosen = some_kernels(only)
    if folder is not None:
        files = _region_files(chosen) if regions else {f"{kernel.name}.ll": kernel.ir() for kernel in chosen}
        _write({folder / name: text for name, text in files.items()}, overwrite)
    if format == "json":
        sys.stdout.write(json_text({"kernels": chosen}, expand=2))
    elif folder is None:
        print(_listing(chosen))
    else:
        of_kernels = f"{counted(len(files), 'region')} of " * regions
        print(f"Wrote {of_kernels}{counted(len(chosen), 'kernel')} into {folder}/")


def _region_files(chosen: "list[Kernel]") -> dict[str, str]:
    from optsched.formats.region_file import region_text
    from optsched.inputs.from_corpus import stored_regions
    from optsched.inputs.options import LoadOptions
    from optsched.running.best_known import known_solutions

    regions = (region for kernel in chosen for region in stored_regions(kernel, LoadOptions()))
    return {f"{each.name}.json": region_text(each, best_known=known_solutions(each)) for each in regions}


def _write(files: dict[Path, str], overwrite: bool) -> None:
    from optsched.formats.files import write_text

    for path, text in files.items():
        if not overwrite and path.exists() and path.read_bytes().splitlines() != text.encode().splitlines():
            raise InputError("this differs from the corpus, so nothing was written; --overwrite replaces it", path)
    for path, text in files.items():
        write_text(path, text)


def _listing(chosen: "list[Kernel]") -> str:
    from tabulate import tabulate

    rows = [
        {
            "Kernel": each.name,
            "Kind": each.kind,
            "Split": each.split,
            "Waves": each.launch.workgroup_waves,
            "LDS": each.launch.lds_bytes,
            "Registers": each.registers,
        }
        for each in chosen
    ]
    return tabulate(rows, "keys")
