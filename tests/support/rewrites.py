"""Small kernels that have something to win, and a way to make `apply` write orders that win nothing."""

from support.checked_files import kernel, looped

import optsched
from optsched.apply.assembly import optimise, stress_test
from optsched.final.compiled_loop import CompiledLoop

MFMA = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]"
ONE_WAVE = optsched.Launch(workgroup_waves=4, lds_bytes=60_000)  # on gfx942


def serial_reads(count=4, between=""):
    """Each read waits for the MFMA before it, only because they share registers."""
    step = "ds_read_b128 v[0:3], v8 offset:{} | s_waitcnt lgkmcnt(0) | " + MFMA
    return f" | {between}".join(step.format(16 * each) for each in range(count))


def small_kernel(body, before="s_mov_b32 s4, 0", after="s_nop 15 | s_nop 3", target="gfx942"):
    """It has 12 VGPRs and 16 AGPRs, and stores one of each."""
    loop = looped(f"{body} | s_add_i32 s4, s4, 1 | s_cmp_lt_i32 s4, s5")
    code = f"{before} | {loop} | {after} | global_store_dword v8, a0, s[0:1] | global_store_dword v8, v11, s[0:1]"
    return kernel(code, target, total=28, offset=12, vectors=12, accumulators=16)


def rewritten(text, launch=ONE_WAVE, seconds=0.2, **options):
    """The small kernels' metadata is too bare for an assembler."""
    return optsched.apply_assembly(text, launch, seconds, deterministic=True, **{"llc": "none"} | options)


def take_any_order(monkeypatch):
    """Every loop is searched, and the first order found counts as a win."""
    win = stress_test.Gains(1, 1, 1, is_confirmed=True)
    monkeypatch.setattr(stress_test.StressTest, "screened", lambda *_: win)
    monkeypatch.setattr(optimise, "PATIENCE", 0)
    monkeypatch.setattr(CompiledLoop, "floors_of_any_rewrite", property(lambda self: [stress_test.Floors({}, {}, {})]))
