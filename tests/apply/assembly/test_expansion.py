import re
import shutil

import pytest
from support.rewrites import MFMA, rewritten, small_kernel

from optsched.core.errors import InputError

pytestmark = pytest.mark.skipif(not shutil.which("llvm-mc-22"), reason="needs llvm-mc-22")

STEP = f".macro STEP at\nds_read_b128 v[0:3], v8 offset:\\at\ns_waitcnt lgkmcnt(0)\n{MFMA}\n.endm\n"


def with_macros(body):
    return STEP + small_kernel(body).partition("\t.amdgpu_metadata")[0]


def test_macros_are_expanded_and_the_marks_hold():
    text, applied = rewritten(with_macros("STEP 0 | STEP 16 | ; sched_barrier mask(0x0) | STEP 32 | STEP 48"), llc=None)
    assert (applied.verdict, bool(applied.assembler)) == ("faster", True)
    assert "as llvm-mc expands it" in applied.warnings[0]
    assert [sorted(re.findall(r"offset:(\d+)", each)) for each in text.split("sched_barrier")] == [["16"], ["32", "48"]]


@pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang-22")
def test_the_preprocessor_runs_first():
    body = "#define FAR 16 | STEP 0 | #if FAR | STEP FAR | #else | STEP 32 | #endif"
    text, applied = rewritten(with_macros(body), llc=None)
    assert (applied.verdict, re.findall(r"offset:(\d+)", text)) == ("faster", ["16"])


def test_if_nothing_wins_the_macros_stay():
    assert rewritten(text := with_macros("STEP 0"), seconds=0, llc=None).text == text


@pytest.mark.parametrize(
    ("body", "llc", "error"),
    [
        ("STEP nonsense(", None, r"assembly:\d+: llvm-mc\S* cannot expand it"),
        ("#if 0 | STEP 0 | #endif", "none", "assembly:12: `#if` needs a preprocessor"),
        ("STEP 0", "none", "assembly:1: `.macro` needs an assembler; give the output of `llvm-mc "),
    ],
)
def test_what_cannot_be_expanded_is_refused(body, llc, error):
    with pytest.raises(InputError, match=error):
        rewritten(with_macros(body), llc=llc)
