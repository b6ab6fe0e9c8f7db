"""A gain that rests on which of many waves goes first is not given with the measured error alone."""

import pytest
from support.command_line import optsched

EXP, COUNT = ["v_exp_f32_e32 v2, v3"], ["v_add_u32_e32 v1, -1, v1", "v_cmp_eq_u32_e32 vcc, 0, v1"]
REST = [
    "s_or_b64 s[2:3], vcc, s[2:3]",
    "v_fmac_f32_e32 v2, v0, v3",
    "v_mov_b32_e32 v3, v2",
    "s_andn2_b64 exec, exec, s[2:3]",
    "s_cbranch_execnz .Lloop",
    "s_endpgm",
]


@pytest.mark.parametrize(
    ("first", "waves", "warns"), [(EXP + COUNT, 8, True), (EXP + COUNT, 2, False), (COUNT + EXP, 8, False)]
)
def test_waves_that_queue_at_no_full_resource_get_a_warning(tmp_path, first, waves, warns):
    (path := tmp_path / "k.s").write_text("\n".join(["k:", ".Lloop:", *first, *REST]))
    run = optsched("gap", path, "--target=gfx942", f"--waves={waves}", "--time-limit=0")
    assert run.status == 0, run.err
    assert ("depend on which goes first" in " ".join(run.out.split())) == warns
