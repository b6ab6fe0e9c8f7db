"""The report of `apply` on assembly, and on a folder."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from optsched.apply.result import Applied, AppliedFolder, LoopChange
from optsched.inputs.configurations import HASH_LENGTH
from optsched.inputs.names import configuration_labels
from optsched.report.cells import counted, cycles_text, signed
from optsched.report.final import DOUBT, DOUBT_LEGEND, doubt_of_turns, launch_text, speed_text
from optsched.report.layout import Block, Heading, Table
from optsched.report.names import short_names

CHECK_ON_A_GPU = "Nothing here was run on a GPU: check the kernel's results, and its speed, on yours."
MOST_NAMED = 3
INTERRUPTED = "The search was interrupted; this is the best that it had found."


def rewritten_blocks(applied: Applied, output: Path, details: bool = False) -> Iterator[Block]:
    several = len({each.kernel for each in applied.loops}) > 1
    changed = [each for each in applied.loops if each.after]
    yield Heading("Result")
    if changed:
        assembles = (
            f"assembles with {applied.assembler}" if applied.assembler else "was not assembled, for lack of llvm-mc"
        )
        kinds = Counter("loop" if each.is_loop else "block" for each in changed)
        what = " and ".join(counted(count, kind) for kind, count in kinds.items())
        yield f"Wrote {output}, with {what} rewritten. It passes the checker, and {assembles}."
        yield CHECK_ON_A_GPU
    else:
        yield f"Wrote {output} unchanged."
    yield from [INTERRUPTED] * applied.interrupted
    yield from applied.warnings
    yield from _loops(_named(applied), details)
    yield from (f"{each}." for each in _left_alone(_named(applied)))
    short = short_names(each.kernel for each in applied.loops)
    launches = {each.kernel: each.before for each in applied.loops if each.before}
    for kernel, final in launches.items() if details or not several else ():
        yield f"{short[kernel]}. " * several + launch_text(final)
    yield applied.accuracy


def folder_blocks(folder: AppliedFolder, output: Path) -> Iterator[Block]:
    names = _file_names(folder, output)
    done = [(name, each.applied) for name, each in zip(names, folder.files, strict=True) if each.applied]
    faster = sum(applied.verdict == "faster" for _, applied in done)
    yield Heading("Result")
    yield f"Wrote {counted(len(done), 'file')} to {output}, {faster} of them faster."
    if any(each.verdict == "faster" and each.is_of_assembly and not each.assembler for _, each in done):
        yield "Not all were assembled, for lack of llvm-mc."
    yield from [CHECK_ON_A_GPU] * bool(faster)
    yield from [INTERRUPTED] * folder.interrupted
    yield from (f"{name}: {warning}" for name, applied in done for warning in applied.warnings)
    yield from _loops([(f"{name} {loop}", each) for name, applied in done for loop, each in _named(applied)], False)
    yield from (f"{name}: {each}." for name, applied in done for each in _left_alone(_named(applied)))
    if compiled := [[name, applied.verdict] for name, applied in done if not applied.is_of_assembly]:
        yield Table(["MIR", "verdict"], compiled, "ll")
    yield from dict.fromkeys(applied.accuracy for _, applied in done)


def _file_names(folder: AppliedFolder, output: Path) -> Iterator[str]:
    """In Triton's cache only a hash tells the files apart, so they go by their configurations, as in `gap`."""
    labels = configuration_labels([Path(each.input) for each in folder.files])
    for each in folder.files:
        file, label = Path(each.output).relative_to(output), labels.get(Path(each.input))
        yield f"{file.stem}[{label}] in {file.parent.name[:HASH_LENGTH]}" if label else str(file)


def in_one_line(applied: Applied) -> str:
    """What became of a kernel's loops."""
    named = [(each.loop or "it", each) for each in applied.loops]
    faster = [
        f"{name} {speed_text(each.before, each.after)} by the model"
        for name, each in named
        if each.before and each.after
    ]
    others = [f"and {len(faster) - MOST_NAMED} more"] * (len(faster) > MOST_NAMED)
    return "; ".join([*faster[:MOST_NAMED], *others, *_left_alone(named)]) or "there is nothing to reorder"


def _left_alone(named: Sequence[tuple[str, LoopChange]]) -> Iterator[str]:
    """Once for each reason. A kernel may have a small loop for each of hundreds of atomics."""
    by_reason = defaultdict(list)
    for name, change in (each for each in named if not each[1].after):
        by_reason[change.reason].append(name)
    for reason, names in by_reason.items():
        listed = ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
        yield f"{listed} is left alone: {reason}" if len(names) == 1 else f"{listed} are each left alone: {reason}"


def _named(applied: Applied) -> list[tuple[str, LoopChange]]:
    several = len({each.kernel for each in applied.loops}) > 1
    short = short_names(name for each in applied.loops for name in (each.kernel, each.loop))
    return [(_name(each, several, short), each) for each in applied.loops]


def _name(change: LoopChange, with_kernel: bool, short: Mapping[str, str]) -> str:
    names = dict.fromkeys([*[change.kernel] * (with_kernel or not change.loop), change.loop])
    return " ".join(short[name] for name in names).strip() + " (no loop)" * (not change.is_loop)


def _loops(named: Sequence[tuple[str, LoopChange]], details: bool) -> Iterator[Block]:
    columns = ["loop", "speed", "at least", "cycles", "waves", "registers", *["moved", "renamed", "split"] * details]
    rows = [
        [
            name,
            speed_text(each.before, each.after),
            signed(each.least_gain),
            f"{cycles_text(each.before.cycles or 0)} -> {cycles_text(each.after.cycles or 0)}",
            each.after.waves,
            " -> ".join(map(str, dict.fromkeys((each.before.registers, each.after.registers)))),
            *[each.moved, each.renamed, each.split] * details,
        ]
        for name, each in named
        if each.before and each.after
    ]
    if rows:
        yield Heading("On a whole CU: as written -> rewritten")
        yield Table(columns, rows, "l".ljust(len(columns), "r"))
        yield "At least: the smallest gain with memory's figures, the queues and bank conflicts halved or doubled."
        yield from [DOUBT_LEGEND] * any(str(row[1]).startswith(DOUBT) for row in rows)
        yield from doubt_of_turns(each.before for _, each in named if each.before and each.after)
