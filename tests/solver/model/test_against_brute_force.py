"""Random regions, wishes and objectives against exhaustion. benchmarks/model_check.py runs thousands more."""

from collections import Counter

from support.random_wishes import check_question

import optsched


def test_the_model_equals_brute_force_with_help_and_without():
    statuses = Counter(map(check_question, range(100)))
    assert statuses["optimal"] > 50
    assert statuses["infeasible"] > 15


def test_a_loop_with_no_port_and_no_branch_can_be_timed():
    opcodes = {"A": optsched.Timing("valu", 1, 1, window={"valu": "0101"})}
    region = optsched.build(name="portless", opcodes=opcodes, instructions=[{"op": "A"}], loop={})
    assert optsched.Model(region, without="share_port").solve().value == 3  # stage 2 is closed
