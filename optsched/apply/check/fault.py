"""What the checker reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """A reason not to trust a rewrite."""

    kernel: str  # empty for a fault outside every function
    line: int  # in the rewritten file
    cause: str

    def __str__(self) -> str:
        return f"{self.kernel}{', ' * bool(self.kernel)}line {self.line}: {self.cause}"


class Finding(Exception):
    """A fault whose kernel is not filled in yet. It is raised where nothing more can be checked."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line, self.cause = line, cause
