"""The first weights: those under which the solver's picks, and others with no regret, are the most likely."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from heuristics.learned import choice, passes
from heuristics.learned.one_pass import begin, commit, run_pass
from heuristics.learned.rule import CLASSES, FIRST_URGENCY, NAMES, Urgency, goes_upward
from heuristics.learned.state import NONE, Moment, Pass, workspace_of
from optsched.core.region import Order, Region
from optsched.core.rematerialisation import as_scheduled
from optsched.timing.hazards import Floats

# The picks say little of what these should be, so the search starts from round numbers.
FIRST_SETTINGS = {
    "sgprs": -1,
    "per_stall": 8,
    "per_tight_register": 8,
    "carried_wait": 1,
    "carried_height": 1,
    "vector_margin": 12,
    "sgpr_margin": 12,
}
URGENCY = slice(FIRST_URGENCY, FIRST_URGENCY + len(Urgency._fields))
RIDGE, FITTING_ROUNDS = 1e-3, 12
SHARPNESS = 2  # scales the weights, to keep the search's first trials near what was imitated


class Lesson(NamedTuple):
    region: Region
    order: Order  # the best known
    harmless: Mapping[int, frozenset[int]]  # for some picks from the top, the instructions with no regret


class _Question(NamedTuple):
    features: list[tuple[float, ...]]  # of each choice
    right: list[bool]


def imitate(lessons: Sequence[Lesson], count: int) -> Floats:
    """A rule for each of so many passes. Each is fitted on what the passes before it leave."""
    rules = np.array([[FIRST_SETTINGS.get(name, 0) for name in NAMES]] * count, float)
    for number, rule in enumerate(rules):
        urgency = _fitted([each for lesson in lessons for each in _urgency_questions(lesson, rules, number)])
        if urgency.any():
            rule[URGENCY] += SHARPNESS * urgency / np.abs(urgency).sum()  # about in cycles, as the settings are
        scores = _fitted([each for lesson in lessons for each in _candidate_questions(lesson, rules, number)])
        rule[: len(scores)] = SHARPNESS * scores
    return rules


def _replayed(lesson: Lesson, rules: Floats, number: int) -> Iterator[tuple[Pass, Moment, frozenset[int]]]:
    """The pass before each of the solver's picks, with that pick as a candidate, and the picks that are as good."""
    space = workspace_of(as_scheduled(lesson.region))
    length = passes.start_from_source(space)
    for earlier in range(number):
        length, _ = run_pass(passes.next_pass(space, rules[earlier].tolist(), earlier), length)
        passes.count_last_order(space, earlier + 1)
    this = passes.next_pass(space, rules[number].tolist(), number)._replace(guarded=False)
    moment, upward = begin(this, length), goes_upward(number)
    for index in reversed(lesson.order) if upward else lesson.order:
        kind = this.graph.kind[index]
        choice.find_candidates(this, moment, choice.tightness(this))
        choice.nominate(this, kind, index, choice.kind_is_free(this, kind, moment.now), moment.now)
        yield this, moment, frozenset({index}).union(() if upward else lesson.harmless.get(moment.step, ()))
        moment = commit(this, moment, kind)


def _urgency_questions(lesson: Lesson, rules: Floats, number: int) -> Iterator[_Question]:
    """Which ready instruction of the kind that the solver took should go?"""
    for this, moment, right in _replayed(lesson, rules, number):
        taken = lesson.order[-1 - moment.step if this.graph.upward else moment.step]
        kind = this.graph.kind[taken]
        ready = this.picks.ready[kind][: this.picks.ready_count[kind]]
        shown = list({taken, *ready[:: 1 + len(ready) // choice.LOOKED_AT]})
        yield _Question([choice.urgency_of(this, each) for each in shown], [each in right for each in shown])


def _candidate_questions(lesson: Lesson, rules: Floats, number: int) -> Iterator[_Question]:
    for this, moment, right in _replayed(lesson, rules, number):
        field, tight = choice.field_of(this, moment), choice.tightness(this)
        question = _Question([], [])
        for kind, index in enumerate(this.picks.candidate):
            if index != NONE:
                classes = (float(each == this.graph.class_of[kind]) for each in range(len(CLASSES)))
                question.features.append((*choice.features_of(this, moment, field, kind, tight), *classes))
                question.right.append(index in right)
        yield question


def _fitted(questions: Sequence[_Question]) -> Floats:
    """A softmax over each question's choices, fitted by Newton's method to make a right one likely."""
    weights = np.zeros(len(questions[0].features[0]))
    telling = [each for each in questions if not all(each.right)]
    if not telling:
        return weights
    features = np.array([row for each in telling for row in each.features])
    right = np.array([flag for each in telling for flag in each.right])
    owner = np.repeat(np.arange(len(telling)), [len(each.right) for each in telling])
    starts = np.searchsorted(owner, np.arange(len(telling)))

    def shares(scores: Floats) -> Floats:
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[owner])
        return np.asarray(odds / np.add.reduceat(odds, starts)[owner])

    for _ in range(FITTING_ROUNDS):
        scores = features @ weights
        likely, wanted = shares(scores), shares(np.where(right, scores, -np.inf))
        spread = features - np.add.reduceat(features * likely[:, None], starts)[owner]
        slope = spread.T @ wanted / len(telling) - RIDGE * weights
        curvature = spread.T @ (spread * likely[:, None]) / len(telling) + RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, slope)
    return weights
