from pathlib import Path

import pytest

from optsched.core.region import CarriedEdge, Edge, Instruction, Loop, Region, Timing, Value
from optsched.core.validation import validate
from optsched.final import read_loops
from optsched.formats.mir import parse_mir
from optsched.machine import UnknownOpcodeError, load_machine
from optsched.program.mir import mir_regions
from optsched.program.retime import retime
from optsched.timing.order import time_order

EXAMPLES = Path(__file__).parents[2] / "regions" / "examples"


def read(name, profile):
    path = EXAMPLES / name
    if path.suffix == ".s":
        return read_loops(path, path.read_text(), machine=profile, all_regions=True)
    found = mir_regions(parse_mir(path.read_text(), path), lambda each: load_machine(each, profile), all_regions=True)
    return [each.region for each in found]


@pytest.mark.parametrize("name", ["gemm.mir", "gemm.s"])
@pytest.mark.parametrize(("saved", "wanted"), [("llvm", "hardware"), ("hardware", "coexec"), ("hardware", "hardware")])
def test_retiming_equals_reading_on_that_machine(name, saved, wanted):
    for old, new in zip(read(name, saved), read(name, wanted), strict=True):
        again = validate(retime(old, load_machine(old.target, wanted)))
        assert (again.machine, again.timings) == (new.machine, new.timings)
        assert time_order(again, range(again.size)).cycles == time_order(new, range(new.size)).cycles


def without_text(load="DS_READ_B128_gfx9"):
    mfma, anything = "V_MFMA_F32_16X16X32_F16_e64", Timing("valu", 1, 1)
    return Region(
        name="bare",
        target="gfx950",
        opcodes={load: anything, mfma: anything},
        values=(Value("%a", "vgpr", 4), Value("%b", "vgpr", 4), Value("%c", "vgpr", 4), Value("%c", "vgpr", 4)),
        instructions=(Instruction(load, (0,)), Instruction(mfma, (3,), (0, 1, 2))),
        edges=(Edge(0, 1, "data", 1),),
        loop=Loop((CarriedEdge(1, 1, "data", 1, 1),), 1),
    )


def test_a_region_without_text_is_retimed_from_its_values():
    llvm, slow = (
        retime(without_text(), load_machine("gfx950", *each)) for each in (["llvm"], [None, ["lds.latency=50"]])
    )
    assert (llvm.edges[0].latency, slow.edges[0].latency) == (9, 50)
    assert slow.loop == Loop((CarriedEdge(1, 1, "data", 4, 1),), 5)


def test_an_unknown_opcode_is_named_with_its_instruction():
    with pytest.raises(UnknownOpcodeError, match=r"instruction 0 .*unknown opcode LOAD_IT"):
        retime(without_text("LOAD_IT"), load_machine("gfx950"))
