"""Which loop of the assembly a loop of MIR is taken for."""

from optsched.inputs.matching import Shape


def test_padding_and_moves_do_not_make_a_short_loop_look_like_a_long_one():
    short, long = ["v_add_f32"] * 20, ["v_add_f32"] * 26
    added = ["s_waitcnt", "s_nop", "v_mov_b32"] * 2
    assert Shape.of(long).distance(Shape.of(long + added)) < Shape.of(long).distance(Shape.of(short + added))
