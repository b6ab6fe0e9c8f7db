"""Small loops in assembly, written out or random."""

import json
from pathlib import Path

from optsched.final import read_loops
from optsched.final.as_written import time_as_written
from optsched.final.compiled_loop import CompiledLoop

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


def is_wait(instruction):
    return instruction.op.startswith("s_wait")


def as_padded(region, body):
    """The order of a padded body. Each of the region's waits stands where the first that covers its access does."""
    numbers = {each.line: index for index, each in enumerate(region.instructions) if not is_wait(each)}
    at = {place: numbers[line] for place in body.kept if (line := body.steps[place].statement.line) in numbers}
    for wait in (index for index, each in enumerate(region.instructions) if is_wait(each)):
        [access] = (edge.before for edge in region.edges_into[wait])
        place = min(each.wait for each in body.retired if at[each.operation] == access and not each.distance)
        assert place not in at, "two of the region's waits have merged"
        at[place] = wait
    return [at[place] for place in sorted(at)]


def written(region):
    """Its timing on one wave."""
    return time_as_written(region, CompiledLoop.of(region))


def final_of(region):
    return CompiledLoop.of(region).final()


def trace_of(rows, idle=True):
    """A thread trace from rows of text, hits, and for each hit its clocks and idle clocks. Each takes four bytes."""
    code = [["; kernel", 0, 0, "", 1, 256, 0, 0, 0, 0]]
    for index, (text, hits, clocks, before) in enumerate(rows):
        times = [round(hits * clocks), 0, round(hits * before)]
        code.append([text, 0, index + 1, "/src/k.py:7", 1, 256 + 4 * index, hits, *times])
    return json.dumps({"code": [row[: 10 if idle else 8] for row in code], "version": "3.0.0"})
