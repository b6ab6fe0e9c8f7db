"""Regions from one-line sketches, such as `D0(p) a(D0) M0(D0,a;x)`, by way of real MIR.

`D` is an LDS read, `M` an MFMA and lower case a VALU instruction. Brackets list the sources, and `;x` is a second
result, of latency 1. A name that nothing defines is live on entry.
"""

import re

from optsched.formats.mir import parse_mir
from optsched.machine import load_machine
from optsched.program.mir import mir_regions
from optsched.strategy import run_strategy

MFMA = "V_MFMA_F32_32X32X16_F16_mac_vgprcd_e64"


def mir_region(lines, target="gfx950", machine="llvm"):
    """The largest region of a block of MIR."""
    text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n" + "".join(f"    {line}\n" for line in lines)
    found = mir_regions(
        parse_mir(f"---\n{text}...\n", "f.mir"), lambda _: load_machine(target, machine), all_regions=True
    )
    return max(found, key=lambda each: each.instructions[0].line).region


def sketch(text, exit_reads="", memory=""):
    """The region and the names of its instructions. MFMAs with two sources share the accumulator `acc`."""
    parsed = re.findall(r"(\w+)\(([\w,]*);?(\w*)\)", text)
    defined = {name for each, _, extra in parsed for name in (each, extra)}
    classes, lines = {}, []
    for name, listed, extra in parsed:
        sources = listed.split(",")
        second = f", implicit-def %{extra}:vgpr_32" if extra else ""
        if name[0] == "D":
            lines.append(f"%{name}:av_128_align2 = DS_READ_B128_gfx9 %{sources[0]}, 0, 0, implicit $exec{memory}")
        elif name[0] == "M":
            a, b, c = [*sources, "acc"][:3]
            classes |= {a: "av_128_align2", b: "av_128_align2", c: "vreg_512_align2"}
            lines.append(
                f"%{c}:vreg_512_align2 = {MFMA} %{a}, %{b}, %{c}, 0, 0, 0, implicit $mode, implicit $exec{second}"
            )
        else:
            lines.append(f"%{name}:vgpr_32 = V_ADD_U32_e32 %{sources[0]}, %{sources[-1]}, implicit $exec")
        classes |= {source: classes.get(source, "vgpr_32") for source in sources}
    entry = [f"%{name}:{kind} = IMPLICIT_DEF" for name, kind in classes.items() if name not in defined]
    closing = "S_ENDPGM 0" + "".join(f", implicit %{name}" for name in exit_reads.split())
    return mir_region([*entry, "SCHED_BARRIER 0", *lines, closing]), [name for name, _, _ in parsed]


def ordered(strategy, *description, **options):
    region, names = sketch(*description, **options)
    return " ".join(names[index] for index in run_strategy(strategy, region))
