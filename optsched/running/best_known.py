"""The corpus's best known schedules and bounds, checked against the region in hand."""

from pathlib import Path

from optsched.core.region import Region
from optsched.core.relaxation import relax
from optsched.core.schedule import Objective, Solution
from optsched.corpus.selection import kernel_behind
from optsched.corpus.stored import Answers, Searched, function_answers
from optsched.running.cache import CacheEntries, digest, problem_digest, read_entries
from optsched.running.cached_solve import holds
from optsched.running.earlier_orders import legal_orders


def entries_for(cache: Path | None, region: Region) -> CacheEntries:
    """What the cache holds for the region, and what the corpus knows of it."""
    entries = read_entries(cache, region)
    if answers := stored_answers(region):
        entries.best_known = holding(region, answers)
        entries.starts = [] if entries.best_known else legal_orders(region, answers.orders)
    return entries


def known_solutions(region: Region) -> dict[Objective, Solution]:
    return {objective: each.solution for objective, each in entries_for(None, region).best_known.items()}


def stored_answers(region: Region) -> Answers | None:
    """For a region of this name from the corpus, which may since have been given another machine or limit."""
    kernel = kernel_behind(region.origin.file) if region.code is None else None
    return function_answers(kernel.function).get(region.name) if kernel else None


def holding(region: Region, answers: Answers) -> dict[Objective, Searched]:
    """All the answers, if they are for this very problem and their schedules time and count as stated. Else none."""
    is_same = answers.problem == proof_digest(region)
    are_true = is_same and all(holds(region, key, each.solution) for key, each in answers.objectives.items())
    return answers.objectives if are_true else {}


def proof_digest(region: Region) -> str:
    """A bound rests on the problem, and on what is left of it once the compiler's freedom is allowed for."""
    objectives: tuple[Objective, ...] = ("cycles", "registers")
    relaxed = [problem_digest(found.region) if (found := relax(region, each)) else "" for each in objectives]
    return digest(problem_digest(region), relaxed)
