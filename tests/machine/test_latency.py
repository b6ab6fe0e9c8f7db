import pytest

from optsched.machine import load_machine

XDL, OTHER_XDL, ADD = "v_mfma_f32_16x16x16f16", "v_mfma_f32_32x32x8f16", "v_add_f32"


def latency(name, before, after, kind="data", via="vector"):
    machine = load_machine(None, name)
    return machine.edge_latency(machine.opcode(before), machine.opcode(after), kind, via)


@pytest.mark.parametrize(
    ("name", "before", "after", "kind", "via", "cycles"),
    [
        ("gfx950/llvm", "ds_read_b128", XDL, "data", "first", 9),
        ("gfx950/llvm", "ds_read_b128", XDL, "data", "vector", 5),
        ("gfx950/llvm", XDL, ADD, "data", "first", 9),
        ("gfx90a", XDL, ADD, "data", "first", 12),
        ("gfx90a", ADD, "v_mov_b32_dpp", "data", "first", 3),
        ("gfx1250", "v_wmma_f32_16x16x32_f16", ADD, "anti", "vector", 5),
        ("gfx950/llvm", "ds_write_b32", "ds_read_b32", "order", "memory", 1),
        ("gfx950/llvm", "ds_read_b32", "ds_write_b32", "order", "memory", 0),
        ("gfx950/llvm", "ds_write_b32", "ATOMIC_FENCE", "order", "memory", 0),
        ("gfx950/llvm", ADD, ADD, "output", "vector", 1),
        ("gfx1250/llvm", "ds_load_b128", "v_wmma_f32_16x16x32_f16", "data", "first", 20),
        ("gfx950", "ds_read_b128", XDL, "data", "first", 14),
        ("gfx950", XDL, XDL, "data", "accumulator", 4),
        ("gfx950", XDL, OTHER_XDL, "data", "overlap", 7),
        ("gfx942", XDL, OTHER_XDL, "data", "overlap", 6),
        ("gfx950", XDL, ADD, "data", "first", 9),
        ("gfx942", XDL, ADD, "data", "first", 8),
        ("gfx950", "v_mfma_f32_4x4x4f16", ADD, "data", "first", 6),
        ("gfx950", "v_mfma_f32_16x16x4f32", ADD, "data", "first", 11),
        ("gfx950", "v_mfma_f64_16x16x4f64", ADD, "data", "first", 20),
        ("gfx950", OTHER_XDL, ADD, "anti", "accumulator", 8),
        ("gfx950", OTHER_XDL, ADD, "anti", "vector", 0),
        ("gfx950", ADD, XDL, "data", "vector", 3),
        ("gfx950", "v_exp_f32", ADD, "data", "first", 3),
        ("gfx950", "v_exp_f32", "v_rcp_f32", "data", "first", 2),
        ("gfx950", ADD, "v_permlane32_swap_b32", "data", "first", 3),
        ("gfx950", "v_cmp_lt_f32", "v_cndmask_b32", "data", "vcc", 3),
        ("gfx950", "v_readfirstlane_b32", "s_mov_b32", "data", "scalar", 5),
        ("gfx950", "v_readfirstlane_b32", "buffer_load_dword", "data", "scalar", 6),
        ("gfx950", "s_mov_b32", "BUFFER_LOAD_DWORDX4_LDS_OFFEN", "data", "m0", 2),
        ("gfx950", "BUFFER_LOAD_DWORDX4_LDS_OFFEN", "s_waitcnt", "data", "completion", 200),
        ("gfx950", "ds_write_b128", "ATOMIC_FENCE", "order", "memory", 18),
        ("gfx950", "ASYNCMARK", "s_waitcnt", "data", "completion", 0),
    ],
)
def test_edge_latency(name, before, after, kind, via, cycles):
    assert latency(name, before, after, kind, via) == cycles
