"""Small loops in assembly, written out or random."""

from pathlib import Path

from optsched.final import read_loops

MFMA = "v_mfma_f32_16x16x32_f16 a[0:3], v[0:3], v[4:7], a[0:3]"


def looped(*lines):
    return "\n".join([".LBB0_1:", *lines, "s_cbranch_scc1 .LBB0_1", "s_endpgm", ""])


def regions_of(text, target="gfx950", **options):
    return read_loops(Path("k.s"), text, target=target, **options)


def loop_of(*lines, **options):
    [region] = regions_of(looped(*lines), **options)
    return region


def random_lines(rng, count):
    def quad():
        low = 4 * rng.randrange(4)
        return f"v[{low}:{low + 3}]"

    def v():
        return f"v{rng.randrange(16)}"

    def s():
        return f"s{rng.randrange(4, 7)}"

    makers = [
        lambda: f"v_mfma_f32_16x16x32_f16 {(c := quad())}, {quad()}, {quad()}, {c}",
        lambda: f"v_add_f32_e32 {v()}, {v()}, {v()}",
        lambda: f"v_fmac_f32_e32 {v()}, {v()}, {v()}",
        lambda: f"v_exp_f32_e32 {v()}, {v()}",
        lambda: f"v_cmp_lt_f32_e32 vcc, {v()}, {v()}",
        lambda: f"v_cndmask_b32_e32 {v()}, {v()}, {v()}, vcc",
        lambda: f"v_readfirstlane_b32 {s()}, {v()}",
        lambda: f"s_add_u32 {s()}, {s()}, 1",
        lambda: f"s_addc_u32 {s()}, {s()}, 0",
        lambda: f"ds_read_b128 {quad()}, {v()}",
        lambda: f"ds_write_b32 {v()}, {v()}",
        lambda: f"buffer_load_dwordx4 {quad()}, {v()}, s[0:3], 0 offen",
        lambda: f"buffer_load_dwordx4 {v()}, s[0:3], 0 offen lds",
        lambda: f"s_waitcnt vmcnt({rng.randrange(4)})",
        lambda: f"s_waitcnt lgkmcnt({rng.randrange(3)})",
        lambda: f"s_nop {rng.randrange(3)}",
        lambda: "s_barrier",
    ]
    return [rng.choice(makers)() for _ in range(count)]
