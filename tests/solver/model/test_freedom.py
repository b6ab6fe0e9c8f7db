"""`Model.solve(allow_for_compiler=True)`."""

import pytest

import optsched
from optsched import Model, Timing


def with_a_copy():
    """Four cycles as it stands, and three if LLVM deletes the copy."""
    instructions = [{"op": "ADD"}, {"op": "ADD"}, {"op": "ADD"}, {"op": "COPY", "freedom": "removal"}]
    opcodes = dict.fromkeys(("ADD", "COPY"), Timing("valu", 1, 1))
    return optsched.build(name="copy", opcodes=opcodes, instructions=instructions)


def claim(found):
    return found.status, found.lower_bound, found.value, found.by_reordering, found.allows_for


def test_with_no_constraint_it_claims_what_the_solver_does():
    found = Model(with_a_copy()).solve(allow_for_compiler=True)
    assert claim(found) == claim(optsched.solve(with_a_copy())) == ("bounded", 3, 4, "optimal", ("removal",))
    assert claim(Model(with_a_copy()).solve()) == ("optimal", 4, 4, None, ())


def test_a_lag_holds_for_the_compiler_too():
    m = Model(with_a_copy())
    m.cp.add(m.start[1] >= m.start[0] + 9)
    assert claim(m.solve(allow_for_compiler=True)) == ("optimal", 10, 10, None, ())
    assert m.value(m.start[1]) == 9


def test_what_only_the_compiler_can_meet_is_not_called_infeasible():
    m = Model(with_a_copy())
    m.cp.add(m.cycles <= 3)
    assert claim(m.solve(allow_for_compiler=True)) == ("unknown", 3, None, "infeasible", ("removal",))


def test_a_recomputable_value_need_hold_no_register():
    region = optsched.build(
        name="constant",
        opcodes={"ADD": Timing("valu", 1, 1)},
        values=[{"name": "c", "file": "vgpr", "width": 2, "live_out": True, "recomputable": True}],
        instructions=[{"op": "ADD", "uses": [0]}],
    )
    m = Model(region)
    m.cp.minimize(m.registers)
    assert claim(m.solve(allow_for_compiler=True)) == ("bounded", 0, 2, "optimal", ("rematerialisation",))


def test_another_objective_is_refused():
    m = Model(with_a_copy())
    m.cp.minimize(m.cycles + 1)
    with pytest.raises(optsched.InputError, match="`cycles` or `registers` alone"):
        m.solve(allow_for_compiler=True)
