import contextlib
import random

import pytest

from optsched.core.errors import InputError
from optsched.machine import available_machines, load_machine

HEADER = 'format = "optsched-machine/1"\nbase = "gfx950/hardware"\n'


def saved(tmp_path, text):
    path = tmp_path / "ma machine é.toml"
    path.write_bytes(text.encode())
    return path


def test_defaults():
    assert [load_machine(each).profile for each in ("gfx950", "gfx942", "gfx90a", "gfx1250")] == [
        *["hardware"] * 2,
        *["coexec"] * 2,
    ]
    assert load_machine("gfx950:sramecc+:xnack-", "llvm").name == "gfx950/llvm"
    assert load_machine("gfx950", "gfx942").name == "gfx942/hardware"


@pytest.mark.parametrize("name", available_machines())
def test_a_printed_machine_loads_as_itself_however_it_is_saved(name, tmp_path):
    machine = load_machine(None, name)
    text = "\ufeff# mine\r\n\r\n" + machine.to_toml().replace("\n", "\r\n")
    loaded = load_machine(None, saved(tmp_path, text))
    assert loaded.tables == machine.tables
    assert list(loaded.tables.matrix) == list(machine.tables.matrix)


def test_a_printed_machine_that_is_cut_short_is_refused_or_the_same(tmp_path):
    machine = load_machine("gfx950")
    text = machine.to_toml()
    for length in random.Random(0).sample(range(len(text)), 60) + list(range(len(text) - 25, len(text))):
        with contextlib.suppress(InputError):
            assert load_machine(None, saved(tmp_path, text[:length])).tables == machine.tables


def test_a_file_changes_its_base_and_adds_opcodes(tmp_path):
    text = """[lds]\nlatency = 30\n[opcodes]\nv_future_f32 = "trans"\nV_MFMA_F32_64X64X8_F16 = "huge"
        [matrix.huge]\npasses = 32"""
    machine = load_machine(None, saved(tmp_path, HEADER + text))
    assert machine.opcode("ds_read_b32").timing.latency == 30
    assert machine.opcode("V_FUTURE_F32_e32").timing == machine.opcode("v_exp_f32").timing
    assert machine.llvm.opcode("V_FUTURE_F32_e32").llvm.flavor == "TRANS"
    assert machine.opcode("v_mfma_f32_64x64x8_f16").timing.units == {"xdl": 32}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "format ="),
        (HEADER + "[lds\n", r"toml:3: not a TOML"),
        (HEADER + "[lds]\nlatncy = 3", r"toml:4: .*unknown field `latncy`"),
        (HEADER + "\n[classes.trans]\nissue = -1", r"toml:5: .*classes\.trans\.issue"),
        (HEADER + "[classes.valu]\nissue = 0", '0 for the slot "none"'),
        (HEADER + "[matrix.dense_16x16.window]\nvlau = 2", "`vlau`, which is no class's slot"),
        (HEADER + '[matrix.mine]\nmatch = "("\npasses = 2', "not a regular expression"),
        (HEADER + '[opcodes]\nv_new = "nothing"', "neither"),
        (HEADER + '[wait_states.mine]\nbefore = ["vlau"]\nafter = ["valu"]', "`vlau`"),
        (HEADER.replace("gfx950/hardware", "gfx1"), "`base` must be one of"),
        (HEADER + "x = " + "[" * 5000, "not a TOML"),
        ("#" * 2_000_000, "at most"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_its_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_machine(None, saved(tmp_path, text))


def test_settings_change_one_number_and_are_named():
    machine = load_machine("gfx950", None, ["lds.latency=20", "bank_conflicts = 2", "trans.issue=3"])
    assert machine.name == "gfx950/hardware lds.latency=20 bank_conflicts=2 trans.issue=3"
    read = machine.opcode("ds_read_b128").timing
    assert (read.latency, read.units, machine.opcode("v_exp_f32").timing.issue) == (20, {"lds": 8}, 3)
    assert load_machine("gfx950").opcode("ds_read_b128").timing.latency == 14
    assert "2-way bank conflicts" in " ".join(machine.assumptions())


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("lds.latncy=3", "try lds.latency"),
        ("passes=3", "names several"),
        ("lds=3", "is a table"),
        ("lds.latency=fast", "whole number"),
        ("lds.latency", "whole number"),
        ("lds.latency=-1", ">= 0"),
        ("memory.latency=99999999", "<= 10000"),
    ],
)
def test_a_bad_setting_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        load_machine("gfx950", None, [setting])


@pytest.mark.parametrize(
    ("target", "choice", "message"),
    [
        (None, None, "no target"),
        ("gfx1030", None, "not supported"),
        ("gfx1250", "hardware", "no profile 'hardware'"),
        ("gfx950", "missing.toml", "not a file"),
    ],
)
def test_a_machine_that_does_not_exist_is_refused(target, choice, message):
    with pytest.raises(InputError, match=message):
        load_machine(target, choice)
