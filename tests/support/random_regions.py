"""Small seeded regions on random machines."""

import random

from msgspec import structs

from optsched.core.region import CarriedEdge, Edge, Instruction, Loop, Queue, Region, Timing, Value

SLOTS = ("matrix", "valu", "trans", "ds")
MARKER = Timing("none", 0, 0)


def random_timing(rng, holes):
    window = {}
    if rng.random() < 0.4:
        for slot in rng.sample(SLOTS, rng.randint(1, 3)):
            length = rng.randint(1, 6)
            window[slot] = "".join(rng.choices("01", k=length)) if holes else "0" * length
    units = {unit: rng.randint(0, 5) for unit in ("xdl", "lds") if rng.random() < 0.35}
    return Timing(rng.choice(SLOTS), rng.choice((1, 1, 1, 2, 3)), rng.randint(1, 7), units, window)


def random_region(seed, size=None, *, holes=None, loop=False, limits=True):
    """Few opcodes and few latencies, so that instructions are often interchangeable."""
    rng = random.Random(seed)
    size = rng.randint(1, 8) if size is None else size
    holes = rng.random() < 0.35 if holes is None else holes
    opcodes = {f"OP{k}": random_timing(rng, holes) for k in range(rng.randint(1, 4))}
    names = list(opcodes)
    opcodes["MARK"] = MARKER
    files = rng.choice((("vgpr",), ("vgpr",), ("vgpr", "vgpr", "agpr", "sgpr")))
    widths, odd = rng.choice(((1,), (1, 2), (1, 2, 4))), rng.choice((0, 0.1, 0.3))

    def value():
        values.append(Value(f"%{len(values)}", rng.choice(files), rng.choice(widths), rng.random() < 0.2))
        return len(values) - 1

    values, writer, instructions, edges = [], {}, [], []
    for _ in range(rng.randint(0, 3)):
        value()
    for i in range(size):
        op = "MARK" if rng.random() < odd / 2 else rng.choice(names)
        uses = [] if op == "MARK" else rng.sample(range(len(values)), min(len(values), rng.randint(0, 2)))
        defs = [] if op == "MARK" else [value() for _ in range(rng.choice((0, 1, 1, 1, 1, 2)))]
        instructions.append(Instruction(op, tuple(defs), tuple(uses), early_clobber=bool(defs) and rng.random() < odd))
        edges += [Edge(writer[v], i, "data", opcodes[instructions[writer[v]].op].latency) for v in uses if v in writer]
        writer.update(dict.fromkeys(defs, i))
        for j in range(i):
            if rng.random() < odd * 4 / max(size, 8):
                edges.append(Edge(j, i, "order", 0 if instructions[j].op == "MARK" else rng.choice((0, 0, 1, 4))))
    region = Region(
        name=f"random{seed}",
        opcodes=opcodes,
        values=tuple(values),
        instructions=tuple(instructions),
        edges=tuple(edges),
    )
    if loop:
        region = region.replace(loop=random_loop(rng, region))
    return region.replace(limits=random_limits(rng, region)) if limits else region


def with_queues(region, seed):
    """The region with one or two shallow queues that many of its opcodes use, often enough to fill them."""
    rng = random.Random(f"queues {seed}")
    queues = {
        unit: Queue(rng.choice((1, 1, 2, 3)), rng.choice((1, 1, 2))) for unit in ("lds", "vmem")[: rng.randint(1, 2)]
    }

    def queued(timing):
        holds = {unit: rng.randint(1, 4) for unit in queues if timing.issue and rng.random() < 0.65}
        units = {unit: hold for unit, hold in timing.units.items() if unit not in queues}
        return structs.replace(timing, units=units, queued=holds)

    return region.replace(queues=queues, opcodes={name: queued(each) for name, each in region.opcodes.items()})


def random_loop(rng, region):
    carried = []
    for _ in range(rng.randint(0, 3)):
        before, after = rng.randrange(region.size), rng.randrange(region.size)
        latency = rng.choice((1, 3, 8, 20)) if region.timings[before].issue else 0
        carried.append(CarriedEdge(before, after, "data", latency, rng.choice((1, 1, 1, 2))))
    return Loop(tuple(carried), rng.choice((0, 0, 1, 3)))


def random_order(rng, region):
    waiting = [{edge.before for edge in incoming} for incoming in region.edges_into]
    order = []
    while len(order) < region.size:
        done = set(order)
        order.append(rng.choice([i for i in range(region.size) if i not in done and waiting[i] <= done]))
    return order


def random_limits(rng, region):
    """Limits near what the best of a few orders needs, so that they bind and are sometimes out of reach."""
    from support.brute_force import peaks

    found = [peaks(region, random_order(rng, region)) for _ in range(3)]
    chosen = rng.choice(((), ("vector",), ("vector",), ("vgpr", "agpr"), ("vector", "sgpr")))
    return {limit: max(0, min(peak[limit] for peak in found) + rng.choice((-1, 0, 0, 1))) for limit in chosen}


def twinned_region(seed, parts=2, copies=3, *, holes=False):
    """Copies of one small region that share its live-in values and a last reader, so that it has symmetries."""
    rng, part = random.Random(seed), random_region(seed, parts, holes=holes, limits=False)
    written = {v for instruction in part.instructions for v in instruction.defs}
    values, instructions, edges, read = list(part.values), [], [], []
    for copy in range(copies):
        number = {
            v: v if copy == 0 or v not in written else len(values) + sorted(written).index(v)
            for v in range(len(part.values))
        }
        values += [part.values[v] for v in sorted(written) if copy]
        base = len(instructions)
        edges += [edge._replace(before=base + edge.before, after=base + edge.after) for edge in part.edges]
        for each in part.instructions:
            instructions.append(
                structs.replace(each, defs=tuple(map(number.get, each.defs)), uses=tuple(map(number.get, each.uses)))
            )
        read += [(len(instructions) - 1, v) for v in instructions[-1].defs[:1] if copy or rng.random() < 0.8]
    edges += [Edge(writer, len(instructions), "data", part.timings[-1].latency) for writer, _ in read]
    instructions.append(Instruction("OP0", uses=tuple(v for _, v in read)))
    region = part.replace(values=tuple(values), instructions=tuple(instructions), edges=tuple(edges))
    return region.replace(limits=random_limits(rng, region))


def product_region(seed):
    """A small matrix product. Vector work prepares each step of its inner dimension, and scales each accumulator."""
    rng = random.Random(f"product {seed}")
    opcodes = {
        "MFMA": Timing("matrix", 1, 1, {"xdl": rng.randint(1, 4)}, {"valu": "0" * rng.choice((0, 0, 2, 4))}),
        "EXP": Timing("trans", rng.randint(1, 2), rng.randint(1, 6)),
        **{op: Timing("valu", 1, 1) for op in ("CVT", "MUL")},
        "SUB": Timing("valu", 1, rng.randint(1, 4)),
    }
    instructions, edges = [], []

    def add(op, *producers):
        edges.extend(Edge(i, len(instructions), "data", opcodes[instructions[i].op].latency) for i in producers)
        instructions.append(Instruction(op, (), ()))
        return len(instructions) - 1

    scalings, operands, packed = rng.randint(0, 3), rng.randint(1, 2), rng.randint(1, 2)
    accumulators = [[add("MUL") for _ in range(scalings)] for _ in range(rng.randint(2, 4))]
    for _ in range(2):
        step = [add("CVT", *(add("EXP", add("SUB")) for _ in range(packed))) for _ in range(operands)]
        accumulators = [[add("MFMA", *step, *each)] for each in accumulators]
    return Region(
        name=f"product{seed}", opcodes=opcodes, values=(), instructions=tuple(instructions), edges=tuple(edges)
    )
