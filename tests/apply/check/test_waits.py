"""Results in flight, and what the original had waited for."""

import pytest
from support.checked_files import assert_verdict, causes, causes_in_function, looped

EARLY, RELIED = "does not wait for the result", "no longer waits"
LOAD, READ = "global_load_dword v{}, v20, s[0:1]".format, "ds_read_b128 v[{0}0:{0}3], v20 offset:{0}".format
USE, VM, LGKM = "v_not_b32 v9, v{}".format, "s_waitcnt vmcnt({})".format, "s_waitcnt lgkmcnt({})".format
COPY, STORE = "global_load_lds_dword v20, s[0:1]", "global_store_dword v20, v8, s[0:1]"
SCALAR, FLAT = "s_load_dword s9, s[0:1], 0", "flat_load_dword v5, v[20:21]"
NONE = "s_nop 0"


@pytest.mark.parametrize(
    ("code", "written", "enough", "too_little", "cause"),
    [
        (f"{LOAD(0)} | {LOAD(1)} | @ | {USE(0)}", VM(0), VM(1), VM(2), EARLY),
        (f"{LOAD(0)} | s_nop 0 | {STORE} | @ | v_mov_b32 v0, 0", VM(0), VM(1), LGKM(0), EARLY),
        (f"{READ(1)} | {READ(3)} | @ | {USE(13)}", LGKM(0), LGKM(1), LGKM(2), EARLY),
        (f"{READ(1)} | @ | {LOAD(10)}", "s_waitcnt 0", LGKM(0), VM(0), EARLY),
        # What is in no queue counts as younger than nothing, and needs a wait for 0.
        (f"{READ(1)} | {SCALAR} | @ | {USE(10)}", "s_waitcnt 0", LGKM(0), LGKM(1), EARLY),
        (f"{SCALAR} | {READ(1)} | @ | s_not_b32 s8, s9", "s_waitcnt 0", LGKM(0), LGKM(1), EARLY),
        (f"{LOAD(0)} | {FLAT} | @ | {USE(0)}", "s_waitcnt 0", VM(0), VM(1), EARLY),
        (f"{FLAT} | @ | {USE(5)}", "s_waitcnt 0", "s_waitcnt vmcnt(0) lgkmcnt(0)", VM(0), EARLY),
        # The largest count is a wait for nothing, however many are younger.
        (" | ".join([READ(1), *["ds_write_b32 v20, v8"] * 20, "@", USE(10)]), LGKM(0), LGKM(14), LGKM(15), EARLY),
        # Round the back edge, after the loop, and on one of two paths.
        (looped(f"@ | {USE(0)} | {LOAD(0)} | {LOAD(1)}"), VM(0), VM(1), VM(2), EARLY),
        (f"{looped(f'{LOAD(0)} | {LOAD(1)}')} | @ | {USE(0)}", VM(0), VM(1), VM(2), EARLY),
        (f"{LOAD(0)} | {LOAD(1)} | s_cbranch_vccz .L1 | {LOAD(2)} | .L1: | @ | {USE(0)}", VM(0), VM(1), VM(2), EARLY),
        # No register shows that these are needed.
        ("ds_write_b32 v20, v8 | @ | s_barrier", "s_waitcnt 0", LGKM(0), NONE, RELIED),
        (f"{READ(1)} | @ | s_barrier", "s_waitcnt 0", LGKM(0), NONE, RELIED),
        (f"{COPY} | {LOAD(0)} | @ | {READ(1)}", VM(0), VM(1), VM(2), RELIED),
        (f"{READ(1)} | @ | {COPY}", "s_waitcnt 0", LGKM(0), NONE, RELIED),
        (f"{STORE} | buffer_wbl2 sc1 | @ | global_atomic_add v20, v8, s[0:1]", "s_waitcnt 0", VM(0), VM(1), RELIED),
        (f"global_load_dword v0, v20, s[0:1] sc1 | @ | buffer_inv sc1 | {LOAD(1)}", "s_waitcnt 0", VM(0), NONE, RELIED),
        (f"ds_read_b32 v0, v20 | @ | {LOAD(1)}", "s_waitcnt 0", LGKM(0), NONE, RELIED),
        (f"{COPY} | @", "s_waitcnt 0", VM(0), NONE, RELIED),
        # The original may count on a cache instruction to raise the counter. A rewrite may not.
        (f"{COPY} | buffer_inv sc0 | @ | {READ(1)}", VM(1), VM(0), NONE, RELIED),
        # Three buffers: the barrier relies on the copy of two iterations ago.
        (looped(f"{COPY} | @ | s_barrier"), VM(2), VM(1), VM(3), RELIED),
    ],
)
def test_a_wait_may_be_as_weak_as_is_safe_and_no_weaker(code, written, enough, too_little, cause):
    before = code.replace("@", written)
    assert not causes(before, code.replace("@", enough))
    assert cause in causes(before, code.replace("@", too_little))


def test_a_count_that_is_kept_means_something_else_in_another_order():
    before = looped(f"{COPY} | s_nop 0 | {LOAD(0)} | {VM(1)} | s_barrier")
    assert RELIED in causes(before, looped(f"{LOAD(0)} | s_nop 0 | {COPY} | {VM(1)} | s_barrier"))
    loads = [looped(f"{LOAD(one)} offset:{one} | {LOAD(1 - one)} offset:{1 - one}") for one in (0, 1)]
    assert EARLY in causes(*(f"{each} | {VM(1)} | {USE(0)}" for each in loads))
    assert not causes(f"{loads[0]} | {VM(1)} | {USE(0)}", f"{loads[1]} | {VM(0)} | {VM(1)} | {USE(0)}")


def test_a_read_may_pass_a_copy_only_if_it_had_not_waited_for_it():
    assert not causes(f"{COPY} | {READ(1)} | {VM(0)}", f"{READ(1)} | {COPY} | {VM(0)}")
    assert RELIED in causes(f"{COPY} | {VM(0)} | {READ(1)}", f"{READ(1)} | {COPY} | {VM(0)}")


def test_nothing_passes_what_may_be_an_acquire():
    flag = "ds_read_b32 v0, v20"
    assert "acquire" in causes(
        f"{flag} | {LGKM(0)} | {READ(1)} | {USE(0)}", f"{READ(1)} | {flag} | {LGKM(0)} | {USE(0)}"
    )
    assert not causes(f"{flag} | {LGKM(0)} | {READ(1)} | {USE(0)}", f"{flag} | {READ(1)} | {LGKM(1)} | {USE(0)}")


def test_what_the_original_waited_for_on_one_path_counts_on_that_path():
    code = f"{COPY} | s_cbranch_vccz .L1 | s_mov_b32 s9, 0 | @ | .L1: | s_barrier"
    assert RELIED in causes(code.replace("@", VM(0)), code.replace("@", NONE))


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        (f"{LOAD(0)} | v_mov_b32 v8, 0 | {USE(0)} | {VM(0)} | v_bfrev_b32 v7, v0", ""),
        (f"{LOAD(0)} | {USE(0)} | v_bfrev_b32 v7, v0 | {VM(0)} | v_mov_b32 v8, 0", EARLY),
    ],
)
def test_a_race_of_the_original_is_no_new_fault(after, cause):
    before = f"{LOAD(0)} | {USE(0)} | {VM(0)} | v_bfrev_b32 v7, v0 | v_mov_b32 v8, 0"
    assert_verdict(cause, causes(before, after))


@pytest.mark.parametrize("end", ["s_setpc_b64 s[30:31]", "s_endpgm"])
@pytest.mark.parametrize(
    ("after", "cause"),
    [
        (f"s_waitcnt 0 | {READ(1)} | {USE(0)}", ""),
        (f"{READ(1)} | {USE(0)}", "earlier code"),
        (f"{USE(0)} | s_waitcnt 0 | {READ(1)}", "earlier code"),
        (f"{VM(0)} | {USE(0)} | {READ(1)}", "earlier code"),
    ],
)
def test_a_called_function_still_waits_for_what_its_caller_left_in_flight(after, cause, end):
    before = f"s_waitcnt 0 | {USE(0)} | {READ(1)}"
    assert_verdict(cause, causes_in_function(*(f"{each} | {LGKM(0)} | {end}" for each in (before, after))))


def test_a_pasted_piece_keeps_its_waits_for_the_code_before_it():
    before, same, weaker = (f"{VM(each)} | {USE(0)}" for each in (2, 1, 3))
    assert not causes_in_function(before, same, is_whole=False)
    assert "earlier code" in causes_in_function(before, weaker, is_whole=False)


def test_a_return_keeps_its_wait():
    code = "s_waitcnt 0 | " + LOAD(0) + " | {} | s_setpc_b64 s[30:31]"
    assert RELIED in causes_in_function(code.format(VM(0)), code.format(NONE))
