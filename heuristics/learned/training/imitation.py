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


class Demonstration(NamedTuple):
    region: Region
    order: Order  # the best known
    harmless: Mapping[int, frozenset[int]]  # for some picks from the top, the instructions with no regret


class _Decision(NamedTuple):
    features: list[tuple[float, ...]]  # of each choice
    right: list[bool]


def imitate(demonstrations: Sequence[Demonstration], count: int) -> Floats:
    """A rule for each of so many passes. Each is fitted on what the passes before it leave."""
    rules = np.array([[FIRST_SETTINGS.get(name, 0) for name in NAMES]] * count, float)
    for number, rule in enumerate(rules):
        urgency = _fitted(
            [each for demonstration in demonstrations for each in _urgency_decisions(demonstration, rules, number)]
        )
        if urgency.any():
            rule[URGENCY] += SHARPNESS * urgency / np.abs(urgency).sum()  # about in cycles, as the settings are
        scores = _fitted(
            [each for demonstration in demonstrations for each in _candidate_decisions(demonstration, rules, number)]
        )
        rule[: len(scores)] = SHARPNESS * scores
    return rules


def _replayed(
    demonstration: Demonstration, rules: Floats, number: int
) -> Iterator[tuple[Pass, Moment, frozenset[int]]]:
    """The pass before each of the solver's picks, with that pick as a candidate, and the picks that are as good."""
    space = workspace_of(as_scheduled(demonstration.region))
    length = passes.start_from_source(space)
    for earlier in range(number):
        length, _ = run_pass(passes.next_pass(space, rules[earlier].tolist(), earlier), length)
        passes.count_last_order(space, earlier + 1)
    this = passes.next_pass(space, rules[number].tolist(), number)._replace(guarded=False)
    moment, upward = begin(this, length), goes_upward(number)
    for index in reversed(demonstration.order) if upward else demonstration.order:
        kind = this.graph.kind[index]
        choice.find_candidates(this, moment, choice.tightness(this))
        choice.nominate(this, kind, index, choice.kind_is_free(this, kind, moment.now), moment.now)
        yield this, moment, frozenset({index}).union(() if upward else demonstration.harmless.get(moment.step, ()))
        moment = commit(this, moment, kind)


def _urgency_decisions(demonstration: Demonstration, rules: Floats, number: int) -> Iterator[_Decision]:
    """Which ready instruction of the kind that the solver took should go?"""
    for this, moment, right in _replayed(demonstration, rules, number):
        taken = demonstration.order[-1 - moment.step if this.graph.upward else moment.step]
        kind = this.graph.kind[taken]
        ready = this.picks.ready[kind][: this.picks.ready_count[kind]]
        shown = list({taken, *ready[:: 1 + len(ready) // choice.LOOKED_AT]})
        yield _Decision([choice.urgency_of(this, each) for each in shown], [each in right for each in shown])


def _candidate_decisions(demonstration: Demonstration, rules: Floats, number: int) -> Iterator[_Decision]:
    for this, moment, right in _replayed(demonstration, rules, number):
        summary, tight = choice.summary_of(this, moment), choice.tightness(this)
        decision = _Decision([], [])
        for kind, index in enumerate(this.picks.candidate):
            if index != NONE:
                classes = (float(each == this.graph.class_of[kind]) for each in range(len(CLASSES)))
                decision.features.append((*choice.features_of(this, moment, summary, kind, tight), *classes))
                decision.right.append(index in right)
        yield decision


def _fitted(decisions: Sequence[_Decision]) -> Floats:
    """A softmax over each decision's choices, fitted by Newton's method to make a right one likely."""
    weights = np.zeros(len(decisions[0].features[0]))
    informative = [each for each in decisions if not all(each.right)]
    if not informative:
        return weights
    features = np.array([row for each in informative for row in each.features])
    right = np.array([flag for each in informative for flag in each.right])
    owner = np.repeat(np.arange(len(informative)), [len(each.right) for each in informative])
    starts = np.searchsorted(owner, np.arange(len(informative)))

    def shares(scores: Floats) -> Floats:
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[owner])
        return np.asarray(odds / np.add.reduceat(odds, starts)[owner])

    for _ in range(FITTING_ROUNDS):
        scores = features @ weights
        likely, wanted = shares(scores), shares(np.where(right, scores, -np.inf))
        spread = features - np.add.reduceat(features * likely[:, None], starts)[owner]
        slope = spread.T @ wanted / len(informative) - RIDGE * weights
        curvature = spread.T @ (spread * likely[:, None]) / len(informative) + RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, slope)
    return weights
