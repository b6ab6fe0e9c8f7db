"""The worked examples of the strategies' specifications."""

import pytest
from support.sketches import mir_region, ordered, sketch

from heuristics.coexec import Coexec
from heuristics.default import Default
from heuristics.min_reg import MinReg
from heuristics.pipeline import Pipeline
from optsched.strategy import inactive_reason, run_strategy
from optsched.timing.order import time_order

FREE = " :: (load (s128), addrspace 3)"


@pytest.mark.parametrize(
    ("text", "exit_reads", "expected"),
    [
        ("a(p) b(p) c(p) d(p) e(a,c) f(b,d) g(e,f)", "g", "a c e b d f g"),
        ("a(p) b(p) c(a) d(b,b)", "c d", "a b d c"),
        ("a(p) b(p) c(a) d(b) e(b)", "c d e", "b a c d e"),
        ("a(p) b(p) c(p)", "a c", "b a c"),
        ("D0(p) D1(p) a(p)", "", "a D0 D1"),
        ("M0(X,Y,A;x) a(x) M1(X,Y,B) M2(X,Y,B)", "", "M1 M0 a M2"),
    ],
)
def test_min_reg(text, exit_reads, expected):
    assert ordered(MinReg(), text, exit_reads, FREE) == expected


def window_example():
    mfma = "vreg_128_align2 = V_MFMA_F32_16X16X32_F16_vgprcd_e64 %a, %a, 0, 0, 0, 0, implicit $mode, implicit $exec"
    lines = [
        *("%a:vreg_128_align2 = IMPLICIT_DEF", "%p:vgpr_32 = IMPLICIT_DEF", "SCHED_BARRIER 0"),
        *(f"%0:{mfma}", f"%1:{mfma}"),
        "%2:vgpr_32 = nofpexcept V_ADD_F32_e32 %p, %p, implicit $mode, implicit $exec",
        "%3:vgpr_32 = DS_READ_B32_gfx9 %p, 0, 0, implicit $exec :: (load (s32), addrspace 3)",
        "%4:sreg_32 = S_ADD_U32 1, 2, implicit-def dead $scc",
        "%5:vgpr_32 = nofpexcept V_EXP_F32_e32 %p, implicit $mode, implicit $exec",
        "S_ENDPGM 0",
    ]
    return mir_region(lines, machine="coexec")


@pytest.mark.parametrize("view", [True, False])
def test_coexec_fills_the_window(view):
    region = window_example() if view else window_example().replace(llvm=None)
    order = run_strategy(Coexec(revision="latest"), region)
    assert order == (0, 4, 2, 3, 1, 5)
    assert [time_order(region, order).issue[index] for index in order] == [0, 1, 2, 3, 4, 12]


def test_coexec_of_llvm_24_sees_no_window():
    assert run_strategy(Coexec(), window_example())[:2] == (0, 5)


CLUSTERED = (
    "D0(p) D1(p) D2(q) s0(r) a0(s0) s1(t) a1(s1) D3(q) D4(a1) D5(a0) D6(a1) M0(D0,D1;x) f0(x) f1(f0) "
    "M1(D0,D2) M2(D3,D0) M3(D3,D4) M4(D4,D2) M5(D5,D6)"
)
FIRST_PIPELINE = "D0 D1 D2 D3 s1 a1 s0 a0 M0 D4 D5 f0 f1 M1 D6 M2 M3 M4 M5"
FIRST_BASE = "D0 D1 M0 D2 M1 D3 M2 s1 a1 D4 M3 s0 a0 M4 D5 D6 f0 f1 M5"
PAIRS = "0/1 0/2 3/0 3/4 4/2 5/6 5/7 8/5 8/9 9/7 10/11 10/12 13/10 13/14 14/12 15/16 15/17 18/15 18/19 19/17 20/21 20/22 23/20"  # noqa: E501
SOURCES = [[int(read) for read in pair.split("/")] for pair in PAIRS.split()]


def mfma(number, extra=""):
    return "M{}(D{},D{}{})".format(number, *SOURCES[number], extra)


def adjacent():
    parts = {part.partition("(")[0]: part for part in CLUSTERED.split()}
    return " ".join(map(parts.get, "s0 a0 s1 a1 D0 D1 M0 D2 M1 D3 M2 D4 f0 f1 M3 M4 D5 D6 M5".split()))  # noqa: SIM905


def extra_long():
    text = " ".join([*(f"D{k}(p)" for k in range(24)), *map(mfma, range(23))])
    steady = (f"D{k} D{k + 1} M{k - 4} M{k - 3}" for k in range(6, 23, 2))
    base, issued = [], 0
    for number, reads in enumerate(SOURCES):
        base += [*(f"D{k}" for k in range(issued, max(reads) + 1)), f"M{number}"]
        issued = max(issued, max(reads) + 1)
    return text, "", " ".join(["D0 D1 D2 D3 M0 D4 D5 M1", *steady, "M20 M21 M22"]), " ".join(base)


def long():
    parts = [
        f"D0(p) D1(p) D2(p) s0(r) a0(s0) s1(t) a1(s1) D3(p) D4(a1) {mfma(0, ';x')} f0(x) f1(f0) D5(a0) {mfma(1, ';y')}",
        *(f"D{k}(y)" for k in range(6, 10)),
        *(*map(mfma, (2, 3, 4)), mfma(5, ";z"), "a2(z)"),
        *(f"D{k}(a2)" for k in range(10, 15)),
        *map(mfma, range(6, 15)),
    ]
    return (
        " ".join(parts),
        "",
        "D0 D1 D2 D3 s1 a1 s0 a0 M0 D4 D5 M1 D6 D7 M2 M3 D8 D9 M4 M5 a2 D10 M6 D11 D12 M7 M8 M9 D13 D14 M10 M11 "
        "M12 M13 M14 f0 f1",
        "D0 D1 M0 D2 M1 D3 M2 s1 a1 D4 M3 s0 a0 M4 D5 D6 M5 D7 M6 D8 M7 D9 M8 a2 M9 D10 D11 M10 D12 M11 D13 M12 D14 "
        "M13 f0 f1 M14",
    )


@pytest.mark.parametrize(
    ("text", "exit_reads", "pipeline", "base"),
    [
        (CLUSTERED, "f1", FIRST_PIPELINE, FIRST_BASE),
        (adjacent(), "f1", FIRST_PIPELINE, FIRST_BASE),
        extra_long(),
        long(),
    ],
    ids=["clustered", "adjacent", "extra long", "long"],
)
def test_pipeline_and_its_base(text, exit_reads, pipeline, base):
    assert ordered(Default(), text, exit_reads) == base
    assert ordered(Pipeline(), text, exit_reads) == pipeline


def test_pipeline_names_the_rule_of_each_pick():
    region, names = sketch(CLUSTERED, "f1")
    trace = [(names[pick.instruction], pick.rule.split()[0], pick.top) for pick in Pipeline().picks(region)]
    assert [rule for _, rule, _ in trace[:9]] == ["S7"] * 9
    assert trace[9:] == [
        *(("D4", "S11", True), ("D5", "S3", True), ("f0", "S13", True), ("f1", "S13", True), ("M5", "only", False)),
        *(("M1", "S4", True), ("D6", "S12", True), ("M4", "only", False), ("M3", "only", False), ("M2", "only", False)),
    ]


def test_pipeline_is_default_where_it_is_inactive():
    region, _ = sketch(CLUSTERED, "f1")
    assert inactive_reason(Pipeline(), region) is None
    for inactive, reason in ((Pipeline(mfmas=("V_MFMA_OTHER",)), "feeds"), (Pipeline(reads=()), "feeds")):
        assert reason in inactive_reason(inactive, region)
        assert inactive.order(region) == Default().order(region)
    assert "gfx950" in inactive_reason(Pipeline(), region.replace(target="gfx942"))
    widened = Pipeline(any_opcode=True, mfmas=())
    assert widened.order(region.replace(target="gfx942")) == Pipeline().order(region)
