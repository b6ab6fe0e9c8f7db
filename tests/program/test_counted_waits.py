"""In MIR, a counted wait covers the same operations in every legal order."""

import random

import pytest
from support.mir_text import body_region, is_ordered, random_order, regions_of

from optsched.core.validation import validate


def load(number, flags=""):
    memory = f"({flags}load (s32), addrspace 1)"
    return f"%n{number}:vgpr_32 = GLOBAL_LOAD_DWORD undef %p:vreg_64, {4 * number}, 0, implicit $exec :: {memory}"


def wait(count, inline=False):
    return f'INLINEASM &"s_waitcnt vmcnt($0)", 1, 13, {count}' if inline else f"S_WAITCNT {0xF70 + count}"


def covered(lines, laps=3):
    issued, found = [], []
    for lap in range(laps):
        for line in lines:
            if "LOAD" in line:
                issued.append((lap, line))
            elif "WAITCNT" in line or "waitcnt" in line:
                count = int(line.split()[-1]) % 16
                found.append(set(issued[: max(0, len(issued) - count)]))
    return found


@pytest.mark.parametrize("seed", range(40))
def test_every_order_covers_the_same(seed):
    rng = random.Random(seed)
    lines = [load(number, rng.choice(["", "", "dereferenceable invariant "])) for number in range(7)]
    for _ in range(rng.randrange(1, 3)):
        lines.insert(rng.randrange(len(lines) + 1), wait(rng.randrange(1, 9), rng.random() < 0.5))
    region = validate(body_region(*lines, loop=True))
    texts = [each.text for each in region.instructions]
    for _ in range(5):
        assert covered([texts[each] for each in random_order(region, rng)]) == covered(texts)


def test_loads_on_one_side_of_the_count_stay_free():
    region = body_region(*map(load, range(4)), wait(2))
    assert [is_ordered(region, each, each + 1) for each in range(3)] == [False, True, False]
    assert not any(edge.kind == "artificial" and edge.after < region.size for edge in region.llvm.edges)


def test_the_wait_may_stand_in_a_later_block():
    text = "\n".join(["bb.0:", load(0), load(1), load(2), "bb.1:", load(3), "S_SETPRIO 1", wait(2), "S_ENDPGM 0"])
    [region] = regions_of(text)
    assert [is_ordered(region, 0, 1), is_ordered(region, 1, 2)] == [False, True]
