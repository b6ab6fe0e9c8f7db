"""The file that a region's loop was read from. The checker needs the whole kernel, of which a region holds a part."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from optsched.apply.assembly.checking import checked_version
from optsched.apply.assembly.document import Document
from optsched.apply.assembly.kernel import Kernel, Loop
from optsched.apply.assembly.optimise import Outcome
from optsched.apply.assembly.options import SearchOptions
from optsched.core.errors import InputError
from optsched.final.compiled_loop import CompiledLoop
from optsched.final.surroundings import Surroundings
from optsched.formats.assembly.parser import parse_lines
from optsched.formats.assembly.syntax import Function, Listing
from optsched.formats.files import read_text


class SourceFile(NamedTuple):
    lines: list[str]
    listing: Listing
    function: Function

    def checked(self, compiled: CompiledLoop, outcome: Outcome, options: SearchOptions) -> Outcome:
        """Without the best orders, if the checker refuses them as it would in `apply`."""
        loop, machine = Loop("", compiled, outcome), compiled.machine
        if outcome.wins:
            kernel = Kernel(self.function, Surroundings(self.function, machine, self.listing.path), machine, [loop])
            checked_version(self._alone(), [kernel], machine, options, None)
        return loop.outcome

    def _alone(self) -> Document:
        """The other functions' instructions are blanked, or the checker would read them again for each loop."""
        lines = list(self.lines)
        for statement in (x for each in self.listing.functions if each is not self.function for x in each.statements):
            if "*" not in lines[statement.line - 1]:  # which may open or close a comment
                lines[statement.line - 1] = ""
        return Document("\n".join(lines))


def source_file_of(compiled: CompiledLoop, file: str) -> SourceFile | None:
    """None unless the file is at hand, still has this code, and is assembly that can be rewritten as it stands."""
    code = compiled.code
    if not compiled.is_loop and any(each.jump == 0 for each in code.blocks):
        return None  # an order for one pass of a loop is only for study
    try:
        read = _parsed(read_text(Path(file)), file) if Path(file).is_file() else None
    except (InputError, OSError):
        return None
    if read is None or read[1].target not in ("", compiled.machine.target):
        return None
    lines, listing = read
    first = code.blocks[0].lines[0].line
    for function in (x for x in listing.functions if x.statements[0].line <= first <= x.statements[-1].line):
        texts = {each.line: each.text for each in function.statements if each.address is None}
        if all(texts.get(each.line) == each.text for block in code.blocks for each in block.lines):
            return SourceFile(lines, listing, function)
    return None


@lru_cache(maxsize=1)
def _parsed(text: str, path: str) -> tuple[list[str], Listing] | None:
    lines = Document(text).lines
    try:
        return lines, parse_lines(lines, path)
    except InputError:
        return None
