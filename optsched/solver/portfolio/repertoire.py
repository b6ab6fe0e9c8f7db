"""Which relaxations of a problem are worth searching. Any choice is valid, so this affects only speed and strength."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from optsched.solver.bounds.distances import MAX_SIZE, Distances
from optsched.solver.bounds.hubs import hubs_of
from optsched.solver.bounds.merging import merged
from optsched.solver.bounds.pooling import (
    by_opcode,
    by_phase,
    by_product,
    by_reach,
    by_role,
    by_side,
    by_structure,
    pooled,
)
from optsched.solver.bounds.recurrences import from_window_to_window
from optsched.solver.bounds.relaxations import keep_only
from optsched.solver.bounds.resource_bound import longest_block
from optsched.solver.clock import Clock
from optsched.solver.problem.arrays import Mask
from optsched.solver.problem.problem import MATRIX, OTHER, SCALAR, VECTOR, Problem
from optsched.solver.search.states import NEVER
from optsched.solver.search.symmetry import break_symmetry
from optsched.timing.hazards import Ints

SEARCHABLE_SIZE = 150  # up to this, the search often finishes with nothing pooled or dropped
MOST_UNPOOLED = 300  # and past this it adds nothing to the others
Relax = Callable[[Problem, Mask, Clock], Problem | None]
Pools = Callable[[Problem], Ints]


def relaxations(problem: Problem, length: int, clock: Clock, *, is_loop: bool = False) -> Iterator[Problem]:
    """The likeliest to be both tight and quick come first. Slack is measured against `length`."""
    distances = Distances(problem, clock, all_pairs=False)
    whole = distances.bounded
    slack, pipe = (length - whole.head - whole.tail) / max(length, 1), whole.pipe[whole.kind]
    is_critical, touched = longest_block(whole, whole.head, whole.tail).users, whole.registers.touched
    every, urgent, bare = slack < np.inf, slack <= np.where(is_critical, 0.8, 0.5), (slack <= 0.05) | is_critical
    commonest_vector = (pipe == VECTOR) & (whole.kind == np.bincount(whole.kind, pipe == VECTOR).argmax())
    heavy = urgent & ~commonest_vector & (pipe != SCALAR)
    wraps = every & (is_loop and whole.window_length[whole.kind].any())
    is_vector_bound = bool(is_critical[commonest_vector].any())
    without_scalars, heavy_or_critical = urgent & ((pipe != SCALAR) | is_critical), heavy | (slack <= 0.08)
    # Where some work needs a matrix result, the rest is mostly addresses and loads. The heads keep much of its effect.
    is_setup = (whole.phase == 0) & (pipe != MATRIX) & whole.phase.any()
    without_addresses = (pipe != SCALAR) & ~(is_setup & (pipe == VECTOR))
    without_early_setup = without_addresses & ~(is_setup & distances.precedes[:, hubs_of(distances, 1)].any(axis=1))
    holds_port = whole.gap[:, np.unique(whole.kind)].min(axis=1)[whole.kind] > 1
    without_fillers = (pipe != SCALAR) & ~commonest_vector & ((pipe != OTHER) | holds_port)
    choices: list[tuple[Relax, Mask]] = [
        (_wrapped_kinds, wraps),
        (_phases, every),
        (_unpooled, every & (whole.size <= SEARCHABLE_SIZE)),
        (_pipes, every) if is_vector_bound else (_phases, heavy),
        (_shadows, urgent),
        (_limited, (touched | (slack <= 0.05)) & touched.any()),
        (_phases, heavy) if is_vector_bound else (_pipes, every),
        (_phases, without_addresses),
        (partial(_shadows, pools=by_reach), without_early_setup),
        (_sides, without_scalars),
        (partial(_phases, pools=by_opcode), without_fillers),
        (_sides, without_early_setup),
        (partial(_shadows, pools=by_product), without_addresses & ((pipe != OTHER) | holds_port)),
        (_shadows, without_early_setup),
        (_phases, urgent),
        (_phases, bare),
        (_wrapped_roles, wraps),
        (partial(_wrapped_roles, pools=by_structure), wraps),
        (_roles, bare),
        (_roles, urgent),
        (_sides, heavy_or_critical),
        (_roles, every),
        (partial(_roles, pools=by_structure), without_early_setup),
        (_unpooled, urgent & (urgent.sum() <= MOST_UNPOOLED)),
        (_unpooled, every & (whole.size <= MOST_UNPOOLED)),
    ]
    for relax, kept in {(relax, kept.tobytes()): (relax, kept) for relax, kept in choices if kept.any()}.values():
        if relaxed := relax(whole, kept, clock):
            yield relaxed


def _phases(problem: Problem, kept: Mask, clock: Clock, pools: Pools = by_phase) -> Problem:
    part = keep_only(problem.without_limits(), kept)
    return pooled(part, pools(part), clock)


def _pipes(problem: Problem, kept: Mask, clock: Clock) -> Problem | None:
    part = coarse = keep_only(problem.without_limits(), kept).without_unused_kinds()
    for pipe in (VECTOR, SCALAR):
        coarse = merged(coarse, coarse.pipe == pipe)
    return None if coarse is part or coarse.size > MAX_SIZE else pooled(coarse, coarse.kind, clock)


def _shadows(problem: Problem, kept: Mask, clock: Clock, pools: Pools = by_phase) -> Problem | None:
    """As `_pipes`, but a kind that waits longer after a matrix instruction, as packed VALU does, stays apart."""
    part = keep_only(problem.without_limits(), kept).without_unused_kinds()
    wait, is_vector = part.gap[part.pipe == MATRIX].max(axis=0, initial=0), part.pipe == VECTOR
    coarse = merged(part, is_vector & (wait == wait[is_vector].min(initial=NEVER)))
    if coarse is part or coarse.size > MAX_SIZE:
        return None
    return pooled(coarse, pools(coarse), clock)


def _sides(problem: Problem, kept: Mask, clock: Clock) -> Problem | None:
    part = keep_only(problem.without_limits(), kept)
    hubs = hubs_of(Distances(part, clock, all_pairs=False), 1)
    return pooled(part, by_side(part, hubs[0]), clock) if hubs else None


def _roles(problem: Problem, kept: Mask, clock: Clock, pools: Pools = by_role) -> Problem:
    part = break_symmetry(keep_only(problem.without_limits(), kept), clock, matrix_only=True)
    return pooled(part, pools(part), clock)


def _unpooled(problem: Problem, kept: Mask, clock: Clock) -> Problem:
    return _limited(problem.without_limits(), kept, clock)


def _limited(problem: Problem, kept: Mask, clock: Clock) -> Problem:
    return break_symmetry(keep_only(problem, kept), clock)


def _wrapped_kinds(problem: Problem, kept: Mask, clock: Clock) -> Problem:
    part = keep_only(problem.without_limits(), kept)
    return from_window_to_window(pooled(part, part.kind, clock))


def _wrapped_roles(problem: Problem, kept: Mask, clock: Clock, pools: Pools = by_role) -> Problem:
    return from_window_to_window(_roles(problem, kept, clock, pools))
