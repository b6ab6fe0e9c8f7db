"""How inputs become regions."""

from dataclasses import dataclass
from pathlib import Path

from optsched.core.code import Launch
from optsched.core.errors import InputError


@dataclass(frozen=True)
class LoadOptions:
    target: str | None = None  # for a file that does not name one
    machine: str | None = None  # a profile's name, or a machine file
    overrides: tuple[str, ...] = ()  # `key=value`, each replacing one number of the machine
    max_vector: int | None = None
    waves: int | None = None
    all_regions: bool = False
    one_pass: bool = False
    llc: str | None = None
    compilers: tuple[str, ...] = ()  # `name=[llc] flags`, each a column of that compiler's orders
    workgroup_waves: int | None = None
    lds: int | None = None  # bytes for each workgroup
    through: tuple[str, ...] = ()  # blocks of an assembly loop that the timed path passes
    skip: tuple[str, ...] = ()
    other_waves: bool = False  # also compile for the occupancies on either side of the stock code's
    programs: tuple[str, ...] = ()  # `llc flags`, each a column by that name. They read the files unless `llc` does
    only_rows: tuple[str, ...] | None = None  # of the real compilers' orders, record only these
    may_rewrite: bool = True  # keep what a search for a better order of the stock code needs
    cache: Path | None = None  # a folder that keeps what compilers write
    jobs: int | None = None  # files at once; by default, one for each core

    def __post_init__(self) -> None:
        if self.max_vector is not None and self.waves is not None:
            raise InputError("--max-vector and --waves set the same limit: give one of them")
        Launch(self.workgroup_waves, self.lds)  # refuses a bad figure before any file is read

    @property
    def launch(self) -> Launch:
        return Launch(self.workgroup_waves, self.lds, self.waves)
