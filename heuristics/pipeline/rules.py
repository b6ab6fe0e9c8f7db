"""The pipeline's rules F1 to F21, which compare two nodes of one side."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from heuristics.pipeline.fragments import MFMA, NO_SCORE, OTHER, READ, Fragments

_ANY, _NON_READ = (OTHER, READ, MFMA), (OTHER, MFMA)


class _Rule(NamedTuple):
    """In a state `f`, a node `a` of the winner's kinds beats a node `b` of the loser's."""

    name: str
    winner: tuple[int, ...]
    loser: tuple[int, ...]
    when: Callable[[Fragments], bool]
    beats: Callable[[Fragments, int, int], bool] = lambda f, a, b: True
    incumbent_only: bool = False


def _always(f: Fragments) -> bool:
    return True


def _better_score(f: Fragments, a: int, b: int) -> bool:
    return f.consumers.score(a) < f.consumers.score(b)


def _scored(f: Fragments, *nodes: int) -> bool:
    return all(f.consumers.score(node) != NO_SCORE for node in nodes)


def _fills_gap(f: Fragments, read: int, mfma: int) -> bool:
    room = not f.started or (f.live < f.cap and f.reads_since < f.settings.gap_reads)
    return room and f.stall(read) <= f.side.issue_stall(mfma)


def _height(f: Fragments, node: int) -> int:
    return (f.side.ahead_path if f.side.top else f.side.behind_path)[node]


def _tie_break(f: Fragments, read: int) -> tuple[int, ...]:
    key = f.consumers.tie_break(read)
    return key if f.settings.unneeded_read_wins else (key[0] < 0, *key[:-1], key[-1] < 0, key[-1])


_RULES = (
    _Rule("F1 older fragments", (MFMA,), (MFMA,), lambda f: f.started, lambda f, a, b: f.spacing(a) > f.spacing(b)),
    _Rule(
        "F2 keeps a read that an MFMA hides", (READ,), (MFMA,), _always,
        lambda f, a, b: f.free(b) and f.hideable(a, b, f.settings.max_window), incumbent_only=True,
    ),
    _Rule(
        "F3 prepares a read before the first MFMA", (OTHER,), (MFMA,),
        lambda f: not f.started and f.live >= f.window, lambda f, a, b: _scored(f, a),
    ),
    _Rule("F4 the prologue is full", _NON_READ, (READ,), lambda f: not f.started and f.live >= f.window),
    _Rule("F5 nearer the first MFMA", _ANY, _ANY, lambda f: not f.started, _better_score),
    _Rule("F6 addresses before reads", _NON_READ, (READ,), lambda f: not f.started and f.live == 0, _scored),
    _Rule(
        "F6 lower height", (OTHER,), (OTHER,), lambda f: not f.started,
        lambda f, a, b: _scored(f, a, b) and _height(f, a) < _height(f, b),
    ),
    _Rule("F7 nearer an MFMA", (READ,), (READ,), _always, _better_score),
    _Rule(
        "F8 a read before an early MFMA", (READ,), (MFMA,), lambda f: f.started and f.live < f.settings.max_window,
        lambda f, a, b: f.early(b) and f.is_useful_read(a),
    ),
    _Rule(
        "F9 not straight after its read", (READ, MFMA), (MFMA,), lambda f: f.started,
        lambda f, a, b: f.stalls_on_last_read(b) and not f.stall(a),
    ),
    _Rule(
        "F10 an MFMA before an uncovered read", (MFMA,), (READ,), lambda f: f.started and not f.after_read,
        lambda f, a, b: (
            f.drainable(a) and not f.early(a) and f.is_useful_read(b) and f.cover(b) < f.settings.mfma_group
        ),
    ),
    _Rule(
        "F11 a read that an MFMA hides", (READ,), (MFMA,), _always,
        lambda f, a, b: f.free(b) and f.hideable(a, b, f.cap),
    ),
    _Rule(
        "F12 completes a group of reads", (READ,), (MFMA,),
        lambda f: f.started and f.after_read and f.live < f.cap and f.reads_since < f.settings.read_group,
        lambda f, a, b: f.drainable(b),
    ),
    _Rule(
        "F13 completes a group of MFMAs", (MFMA,), (READ,),
        lambda f: f.started and f.mfmas_since < f.settings.mfma_group, lambda f, a, b: f.drainable(a),
    ),
    _Rule("F14 a read fills the gap", (READ,), (MFMA,), _always, lambda f, a, b: f.blocked(b) and _fills_gap(f, a, b)),
    _Rule("F14 no read fits the gap", (MFMA,), (READ,), _always, lambda f, a, b: f.blocked(a)),
    _Rule(
        "F15 the matrix unit is free sooner", (MFMA,), (MFMA,), _always,
        lambda f, a, b: f.blocked(a) and f.blocked(b) and f.side.issue_stall(a) < f.side.issue_stall(b),
    ),
    _Rule("F16 the window is full", (MFMA,), (READ,), lambda f: f.live >= f.cap, lambda f, a, b: f.ready(a)),
    _Rule(
        "F17 completes an MFMA's operands", (READ,), (READ,), _always,
        lambda f, a, b: _tie_break(f, a) < _tie_break(f, b),
    ),
    _Rule(
        "F18 does not wait for fragments", _ANY, (MFMA,), _always,
        lambda f, a, b: f.waiting(b) and (not f.waiting(a) or f.side.ready[a] < f.side.ready[b]),
    ),
    _Rule("F19 fills the window", (READ,), _NON_READ, lambda f: f.live < f.window),
    _Rule("F20 a free MFMA", (MFMA,), _ANY, lambda f: f.live >= f.window, lambda f, a, b: f.free(a) and not f.free(b)),
    _Rule("F21 the window is full", _NON_READ, (READ,), lambda f: f.live >= f.cap),
)  # fmt: skip

# By the kinds of the incumbent and the challenger: the rules to try, each with whether it would make the latter win.
_BY_KINDS = {
    (incumbent, challenger): [
        (rule, wins)
        for rule in _RULES
        for wins, winner, loser in ((True, challenger, incumbent), (False, incumbent, challenger))
        if winner in rule.winner and loser in rule.loser and not (wins and rule.incumbent_only)
    ]
    for incumbent, challenger in product(_ANY, _ANY)
}


class Comparison:
    """The rules that are in force for one side's next pick."""

    def __init__(self, state: Fragments) -> None:
        self.state = state
        self.rules: dict[tuple[int, int], list[tuple[_Rule, bool]]] = {}

    def verdict(self, incumbent: int, challenger: int) -> tuple[bool, str] | None:
        """Whether the challenger wins, and by which rule, if any decides."""
        state = self.state
        kinds = state.kinds[incumbent], state.kinds[challenger]
        if kinds not in self.rules:
            self.rules[kinds] = [each for each in _BY_KINDS[kinds] if each[0].when(state)]
        for rule, wins in self.rules[kinds]:
            if rule.beats(state, challenger, incumbent) if wins else rule.beats(state, incumbent, challenger):
                return wins, rule.name
        return None
