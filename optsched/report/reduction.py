"""What `reduce` prints, and what it notes in the test that it writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from optsched.analysis.description import accuracy_of
from optsched.analysis.explain.explanation import best_name
from optsched.analysis.reduce.reduction import Measured, Reduction
from optsched.core.schedule import Objective
from optsched.formats.json_text import json_text
from optsched.report.cells import gap_text, proof_text, solution_text
from optsched.report.explanation import kind_text
from optsched.report.findings import place_of, plain
from optsched.report.layout import Block, Table, Verbatim, terminal
from optsched.report.names import short_name
from optsched.report.text import printable
from optsched.timing.order import time_order

FORMAT = "optsched-reduction/1"
_LONGEST_HEADER = 20
Written = Mapping[Path, str]  # each file, and what LLVM made of it


def reduction_json(reduction: Reduction, strategy: str, objective: Objective, written: Written) -> str:
    def measures(each: Measured) -> dict[str, object]:
        region = {"name": each.region.name, "instructions": each.region.size}
        return {**region, "order": each.order, "value": each.value, "solution": each.solution, "gap": each.gap}

    document = {
        "format": FORMAT,
        "strategy": strategy,
        "objective": objective,
        "machine": reduction.after.region.machine,
        "before": measures(reduction.before),
        "after": measures(reduction.after),
        "kept": reduction.kept,
        "minimal": reduction.minimal,
        "lifted": reduction.lifted,
        "files": [{"file": printable(str(path)), "verdict": verdict} for path, verdict in written.items()],
    }
    return json_text(document, expand=2)


def reduction_text(reduction: Reduction, strategy: str, objective: Objective, written: Written) -> str:
    before, after = reduction.before, reduction.after
    short = strategy if len(strategy) <= _LONGEST_HEADER else "compiler" if after.region.orders else "strategy"
    machine = after.region.machine or "the timing of its file"
    blocks: list[Block] = [
        f"{strategy} on {short_name(before.region.name)}, in {objective}, on {machine}:",
        Table(
            ["", "instructions", short, "optimum", "", "gap"],
            [_row("before", before), _row("after", after)],
            "lrrrlr",
        ),
    ]
    own, best = time_order(after.region, after.order).issue, after.solution.issue or ()
    width = max(len(short), 8)
    lines = [f"{short:>{width}} {best_name(after.solution):>10}  (the cycle at which each issues, and where it was)"]
    for index in after.order:
        instruction, was = after.region.instructions[index], place_of(before.region, reduction.kept[index])
        lines.append(f"{own[index]:{width}} {best[index]:10}  {was} {plain(instruction.text) or instruction.op}")
    blocks += [Verbatim("\n".join(map(printable, lines)) + "\n")]
    if before.costliest and after.costliest:
        whole = "the same" if before.costliest == after.costliest else kind_text(before.costliest)
        blocks.append(f"Its costliest stall is {kind_text(after.costliest)}. That of the whole region is {whole}.")
    if reduction.lifted:
        blocks.append(f"{strategy} is over the whole region's register limit, so the gap is measured without it.")
    if not reduction.minimal:
        blocks.append("Time ran out, so it may shrink further: reduce the result, or raise --time-limit.")
    blocks += accuracy_of([before.region])
    blocks += [f"Wrote {path}, {verdict}" if verdict else f"Wrote {path}" for path, verdict in written.items()]
    return terminal(blocks)


def _row(name: str, measured: Measured) -> list[object]:
    solution = measured.solution
    return [
        name,
        measured.region.size,
        measured.value,
        solution_text(solution),
        proof_text(solution),
        gap_text(measured.gap),
    ]


def closing_comment(reduction: Reduction, strategy: str, objective: Objective) -> str:
    """Comments that follow the test, so that its lines keep the numbers which the region file gives them."""
    after, best = reduction.after, reduction.after.solution
    lines = [
        f"Reduced by optsched from {reduction.before.region.name}, timed on {after.region.machine}.",
        f"{strategy} needs {after.value} {objective}, with the lines in the order {_lines(after, after.order)}.",
        f"The {best_name(best)} is {best.value}, in the order {_lines(after, best.order or ())}.",
    ]
    return "".join(f"# {printable(line)}\n" for line in lines)


def _lines(measured: Measured, order: Sequence[int]) -> str:
    return " ".join(str(measured.region.instructions[index].line) for index in order)
