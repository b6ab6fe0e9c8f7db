"""Random regions, wishes and objectives against exhaustion. benchmarks/model_check.py runs thousands more."""

from collections import Counter

from support.random_wishes import check_question


def test_the_model_equals_brute_force_with_help_and_without():
    statuses = Counter(map(check_question, range(120)))
    assert statuses["optimal"] > 50
    assert statuses["infeasible"] > 15
