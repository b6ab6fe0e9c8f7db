"""What the search is told of a user's constraints. Missing one costs only time, so the answers would not show it."""

from random import Random

import networkx

import optsched
from optsched.solver.model.guesses import guess_from
from optsched.solver.model.implied import Capacity, implied_constraints
from optsched.solver.model.relaxed import relax


def free_model(size=6, **more):
    opcodes = {"LOAD": optsched.Timing("ds", 1, 10), "ADD": optsched.Timing("valu", 1, 1)}
    instructions = [{"op": ("LOAD", "ADD")[i % 2]} for i in range(size)]
    return optsched.Model(optsched.build(name="free", opcodes=opcodes, instructions=instructions, **more))


def test_direct_constraints_are_recognised():
    m = free_model()
    m.cp.add(m.start[3] >= m.start[1] + 20)
    m.cp.add(3 * m.start[0] - 3 * m.start[2] <= 7)
    m.cp.add(m.start[4] == 9)
    m.cp.add(m.cycles < 50)
    m.cp.add(m.position(5) < m.position(0))
    demands = implied_constraints(m)
    assert demands.lags == {(1, 3): 20, (0, 2): -2}
    assert (demands.earliest, demands.latest, demands.longest) == ({4: 9}, {4: 9}, 49)
    assert demands.orders == {(5, 0)}


def test_a_chain_through_the_users_own_variable_is_followed():
    m = free_model()
    last = m.cp.new_int_var(0, 100, "")
    m.cp.add_max_equality(last, [m.start[0], m.start[1] + 2])
    m.cp.add(m.start[2] >= last + 3)
    assert implied_constraints(m).lags == {(0, 2): 3, (1, 2): 5}


def test_a_condition_hides_a_constraint_unless_it_is_sure_to_hold():
    m = free_model()
    condition = m.cp.new_bool_var("")
    m.cp.add(m.start[1] >= m.start[0] + 4).only_enforce_if(condition)
    assert implied_constraints(m).lags == {}
    m.cp.add_bool_or([condition])
    assert implied_constraints(m).lags == {(0, 1): 4}


def test_the_helpers_are_recognised():
    m = free_model(loop={})
    m.keep_order([4, 2, 3])
    m.keep_together([0, 1])
    m.limit_in_flight("ds", 2)
    demands = implied_constraints(m)
    assert demands.orders == {(4, 2), (2, 3)}
    assert demands.together == [{0, 1}]
    assert demands.capacities == [Capacity({0: 10, 2: 10, 4: 10}, 2, wraps=True)]


def test_a_guess_takes_its_choices_from_the_order():
    m = free_model(loop={})
    m.limit_in_flight("ds", 2)
    m.follow_pattern([("valu", 1), ("ds", 2)])
    guess = guess_from([4, 2, 0, 5, 3, 1], m, implied_constraints(m), Random(0))
    assert guess.lags == {(4, 0): 10}
    assert guess.carried == {(2, 4, 1): 10, (0, 2, 1): 10}
    assert guess.orders == {(5, 4), (5, 2), (4, 3), (2, 3), (3, 0), (3, 1)}


def test_any_order_that_a_guess_allows_stays_near():
    m, given = free_model(12), [3, 1, 2, 0, 7, 5, 6, 4, 8, 11, 10, 9]
    m.stay_near(given, 2)
    for seed in range(20):
        guess = guess_from(range(12) if seed % 2 else [1, 3, *given[2:]], m, implied_constraints(m), Random(seed))
        graph = networkx.DiGraph(guess.orders)
        for home, i in enumerate(given):
            assert home - 2 <= len(networkx.ancestors(graph, i)) <= 11 - len(networkx.descendants(graph, i)) <= home + 2


def test_the_search_keeps_a_limit_on_live_results():

    for fragments, status in ((2, "infeasible"), (3, "optimal")):
        m = optsched.Model(optsched.gemm(2, 2, 1))
        m.limit_live("DS_READ*", 4 * fragments)
        assert optsched.solve(relax(m, implied_constraints(m)).region, workers=1).status == status
