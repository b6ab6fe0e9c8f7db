"""How inputs become regions."""

from dataclasses import dataclass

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

    def __post_init__(self) -> None:
        if self.max_vector is not None and self.waves is not None:
            raise InputError("--max-vector and --waves set the same limit: give one of them")
