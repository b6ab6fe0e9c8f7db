"""Writes the orders that were found, and gives up those that the checker or the assembler refuses."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from optsched.apply.assembly.counts import raised_counts
from optsched.apply.assembly.document import Document, Edits, Version
from optsched.apply.assembly.kernel import Kernel, Loop
from optsched.apply.assembly.options import SearchOptions
from optsched.apply.check import check_rewrite
from optsched.llvm.assembler import Assembler
from optsched.machine import Machine

# After a fault, a loop first tries its next best order and then stays as it is. At last its whole kernel does.
SECOND_TRIES, LOOP_TRIES, KERNEL_TRIES = 2, 4, 5


class _Objection(NamedTuple):
    kernel: str  # empty if it is not known
    line: int  # of the rewrite; 0 likewise
    reason: str


def checked_version(
    document: Document, kernels: Sequence[Kernel], machine: Machine, options: SearchOptions, assembler: Assembler | None
) -> Version:
    """The whole file is checked at once, so that the time does not grow with the square of its loops."""
    attempt = 0
    while changed := [each for each in kernels if each.changed]:
        version = _written(document, changed, machine)
        objections = list(_objections(document, version, machine, options, assembler))
        if not objections:
            return version
        blamed: dict[Loop, str] = {}
        for name, line, reason in objections:
            named = [each for each in changed if each.function.name == name and attempt < KERNEL_TRIES]
            loops = [loop for each in named or changed for loop in each.changed]
            if line and attempt < LOOP_TRIES:
                loops = [min(loops, key=lambda loop: loop.distance(version.origins[line - 1]))]
            blamed = dict.fromkeys(loops, reason) | blamed
        for loop, reason in blamed.items():
            loop.refuse(reason, every_order=attempt >= SECOND_TRIES)
        attempt += 1
    return document.edited(Edits())


def _written(document: Document, kernels: Sequence[Kernel], machine: Machine) -> Version:
    edits, grown = Edits(), {}
    for kernel in kernels:
        kernel.write(document, edits)
        code = kernel.loops[0].compiled.code
        if (used := kernel.registers()) != (code.allocation.vgprs, code.allocation.agprs):
            grown[kernel.function.name] = used._replace(vgprs=max(used.vgprs, code.given_vgprs))
    edits.instead |= {number: [line] for number, line in raised_counts(document.lines, grown, machine.registers)}
    return document.edited(edits)


def _objections(
    document: Document, version: Version, machine: Machine, options: SearchOptions, assembler: Assembler | None
) -> Iterator[_Objection]:
    faults = check_rewrite("\n".join(document.lines), "\n".join(version.lines), machine.target, lifted=options.lifted)
    for fault in faults:
        yield _Objection(fault.kernel, fault.line, f"the checker could not prove the new order safe: {fault.cause}")
    if assembler and not faults:
        for line, cause in assembler.refusals(version.lines):
            yield _Objection("", line, f"the new order does not assemble: {cause}")
