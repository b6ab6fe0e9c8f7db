"""Says whether recompiled code still holds up against the stock code when what the model assumes is wrong."""

from optsched.apply.assembly.scenarios import ALL_SCALINGS, TIE_OF_SEVERAL, scaling_text
from optsched.apply.mir.judge import Compiled, Judge
from optsched.apply.mir.requirements import paired_loops
from optsched.final.compiled_loop import CompiledLoop
from optsched.final.score import hot_loops


def first_loss(judge: Judge, code: Compiled) -> str:
    """In words, the first loop that is slower by more than a tie with the assumed figures moved. Empty if none is."""
    before, after = _loops(judge, judge.stock), _loops(judge, code)
    for name, kernel in code.kernels.items():
        for old, new in paired_loops(judge.stock.kernels[name].score, kernel.score):
            if loss := _loss(before[name, old.label], after[name, new.label]):
                return f"{name} at {new.label} {loss}"
    return ""


def _loops(judge: Judge, code: Compiled) -> dict[tuple[str, str], CompiledLoop]:
    return {
        (function.name, part.label): loop
        for function, parts, loops in hot_loops(code.assembly, judge.machine, judge.launch, judge.entry)
        for part, loop in zip(parts, loops, strict=True)
    }


def _loss(before: CompiledLoop, after: CompiledLoop) -> str:
    if not (before.waves.total and after.waves.total):
        return ""
    for factors in ALL_SCALINGS:
        old, new = (each.cycles(each.figures.scaled(**factors)) / each.waves.total for each in (before, after))
        if new > old * (1 + TIE_OF_SEVERAL):
            return f"takes {new / old - 1:.1%} longer with {scaling_text(factors)}"
    return ""
