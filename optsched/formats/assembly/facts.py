"""What a file's descriptors and metadata say of each kernel."""

import re
from collections.abc import Mapping

from optsched.formats.assembly.expressions import evaluate

ENTRY_START = re.compile(r"\s*-(?=\s+[.{]|\s*$)")  # of a kernel in the metadata, or further in of an argument

_FACT = re.compile(r"[\s-]*\.(?:amdhsa_)?(\w+):?\s+((?:[^;#/]|/(?![/*]))+)")
_VECTOR_COUNT = re.compile(r"\.(amdhsa_next_free_vgpr|amdhsa_accum_offset|[va]gpr_count)\b")
_PLAIN_COUNT = re.compile(r"\s*(?:- )?\.\w+:?\s+(?:0|[1-9][0-9]*)\s*(?:(?:;|//|#).*)?")


class Facts:
    def __init__(self) -> None:
        self.of_kernel: dict[str, dict[str, int]] = {}
        self._fixed: set[str] = set()  # the empty name stands for every kernel
        self._entry: dict[str, int] = {}
        self._depth = 0

    def has_fixed_counts(self, kernel: str) -> bool:
        """Whether a count of its vector registers is anything but a decimal number on a line of its own."""
        return not self._fixed.isdisjoint((kernel, ""))

    def read_descriptor(self, kernel: str, line: str, symbols: Mapping[str, int]) -> None:
        self._note_fixed(kernel, line)
        if (
            (found := _FACT.match(line))
            and (value := evaluate(found[2].strip(), symbols)) is not None
            and 0 <= value < 10**9
        ):
            self.of_kernel.setdefault(kernel, {})[found[1]] = value

    def read_metadata(self, line: str) -> None:
        """The line has its indent. A kernel's keys may come in any order."""
        self._note_fixed("", line)
        if (start := ENTRY_START.match(line)) and start.end() <= (self._depth or start.end()):
            self._entry, self._depth = {}, start.end()
        if line.lstrip("- \t").startswith(".reqd_workgroup_size:"):
            self._entry["reqd_workgroup_size"] = 1  # its three sizes multiply to `max_flat_workgroup_size`
        elif found := _FACT.match(line):
            key, value = found[1], found[2].strip().strip("'\"")
            if key == "max_flat_workgroup_size" and re.fullmatch("[0-9]{1,9}", value):
                self._entry[key] = int(value)
            elif key == "symbol":
                known = self.of_kernel.setdefault(value.removesuffix(".kd"), {})
                known.update(self._entry)
                self._entry = known

    def _note_fixed(self, kernel: str, line: str) -> None:
        if _VECTOR_COUNT.search(line) and not _PLAIN_COUNT.fullmatch(line):
            self._fixed.add(kernel)
