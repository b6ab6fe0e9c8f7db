import operator
import random

import pytest

from optsched.program.mir.known_bits import KnownBits

OPERATIONS = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor")},
    **{"and": operator.and_, "or": operator.or_, "shl": operator.lshift, "lshr": operator.rshift},
    **{"udiv": operator.floordiv, "urem": operator.mod, "ashr": lambda a, b: a - (a & 128) * 2 >> b},
}


@pytest.mark.parametrize("seed", range(30))
def test_no_value_contradicts_what_is_known(seed):
    rng = random.Random(seed)
    texts, values = {}, {"%x": list(range(256))}
    for name in (f"%{number}" for number in range(40)):
        operation, left, right = rng.choice([*OPERATIONS, "and", "select"]), *rng.choices(list(values)[-4:], k=2)
        if operation in ("shl", "lshr", "ashr", "udiv", "urem") or rng.random() < 0.5:
            right = str(rng.randrange(1, 8) if "sh" in operation else rng.randrange(1, 256))
        pairs = list(zip(values[left], values.get(right) or [int(right)] * 256, strict=True))
        if operation == "select":
            texts[name], values[name] = f"select i1 %c, i8 {left}, i8 {right}", list(map(rng.choice, pairs))
        else:
            texts[name] = f"{operation} i8 {left}, {right}"
            values[name] = [OPERATIONS[operation](*pair) % 256 for pair in pairs]
    known = KnownBits(texts)
    for name in texts:
        surely, maybe = known.of(name)
        assert all(value & surely == surely and not value & ~maybe for value in values[name]), texts[name]
    assert any(known.of(name).maybe < 255 for name in texts)
