"""Random divergent programs, and a wave of four lanes that really runs them. It uses nothing of optsched."""

import random
import re

LANES, FULL, PRIME = 4, 0b1111, 1_000_003
REGISTERS = 6  # that a program uses; a rewrite may use two more


def random_program(rng):
    """Lines with the compiler's patterns for if, if-else and divergent loops, in a loop that runs twice."""
    labels = iter(range(1000))

    def v():
        return f"v{rng.randrange(REGISTERS)}"

    def pair():
        low = 2 * rng.randrange(REGISTERS // 2)
        return f"v[{low}:{low + 1}]"

    def bits(name):
        return f" {name}:[{rng.randrange(2)},{rng.randrange(2)}]" * (rng.random() < 0.5)

    def plain():
        return rng.choice(
            [
                *[f"v_add_f32_e32 {v()}, {v()}, {v()}", f"v_mov_b32_e32 {v()}, {rng.randrange(9)}"] * 3,
                f"v_sub_f32_e32 {v()}, s20, {v()}",
                f"v_pk_mul_f32 {pair()}, {pair()}, {pair()}" + "".join(map(bits, ("op_sel", "op_sel_hi", "neg_hi"))),
                f"v_mov_b32_dpp {v()}, {v()} row_ror:1 row_mask:0xf bank_mask:0xf",
                f"v_readlane_b32 s20, {v()}, {rng.randrange(LANES)}",
                f"global_store_dword {v()}, {v()}, s[30:31]",
            ]
        )

    def code(depth):
        lines = []
        for _ in range(rng.randrange(1, 4) if depth else 6):
            lines += [plain()] if depth > 1 or rng.random() < 0.75 else divergent(depth + 1)
        return lines

    def divergent(depth):
        mask, label, test = (
            f"s[{2 * depth}:{2 * depth + 1}]",
            f".L{next(labels)}",
            f"v_cmp_lt_u32_e32 vcc, {v()}, {v()}",
        )
        enter, leave = [test, f"s_and_saveexec_b64 {mask}, vcc"], f"s_or_b64 exec, exec, {mask}"
        form = rng.randrange(4)
        if form == 0:
            return [*enter, *code(depth), leave]
        if form == 1:
            return [*enter, f"s_cbranch_execz {label}", *code(depth), f"{label}:", leave]
        if form == 2:
            other = f"s_andn2_saveexec_b64 {mask}, {mask}"
            return [*enter, f"s_xor_b64 {mask}, exec, {mask}", *code(depth), other, *code(depth), leave]
        ending = [f"s_or_b64 {mask}, vcc, {mask}", f"s_andn2_b64 exec, exec, {mask}", f"s_cbranch_execnz {label}"]
        return [f"s_mov_b64 {mask}, 0", f"{label}:", *code(depth), test, *ending, leave]

    closing = ["s_add_u32 s21, s21, 1", "s_cmp_lg_u32 s21, 2", "s_cbranch_scc1 .Lloop"]
    return ["s_mov_b32 s21, 0", ".Lloop:", *code(0), *closing, *code(0), "s_endpgm"]


def changed(lines, rng):
    """With a rename, a swap or a split that may or may not be right."""
    lines, at = list(lines), rng.randrange(len(lines) - 2)
    packed = re.match(r"v_pk_mul_f32 v\[(\d).*?v\[(\d).*?v\[(\d)", lines[at])
    if packed and rng.random() < 0.8:
        result, *sources = map(int, packed.groups())
        for half in rng.sample([0, 1], 2):
            picks = _bits(lines[at], "op_sel_hi" if half else "op_sel", half)
            signs = _bits(lines[at], "neg_hi" if half else "neg_lo", 0)
            named = [f"{'-' * sign}v{low + pick}" for low, pick, sign in zip(sources, picks, signs, strict=True)]
            named[0] = named[0].lstrip("-") if rng.random() < 0.1 else named[0]
            lines.insert(at + 1, f"v_mul_f32_e64 v{result + half}, {', '.join(rng.sample(named, 2))}")
        del lines[at]
    elif (result := re.match(r"v_\w+ (v\d),", lines[at])) and rng.random() < 0.8:
        old, new = result[1], f"v{rng.randrange(REGISTERS - 2, REGISTERS + 2)}"
        lines[at] = lines[at].replace(old, new, 1)
        for later in range(at + 1, min(at + rng.randrange(2, 14), len(lines))):
            if lines[later].startswith("v_") and lines[later].split()[1] == f"{old},":  # it is defined anew
                head, _, rest = lines[later].partition(",")
                lines[later] = f"{head},{re.sub(rf'{old}(?![0-9:])', new, rest)}"
                break
            lines[later] = re.sub(rf"{old}(?![0-9:])", new, lines[later])
    else:
        lines[at : at + 2] = lines[at + 1], lines[at]
    return lines


def _bits(line, name, default):
    found = re.search(rf"{name}:\[(\d),(\d)\]", line)
    return list(map(int, found.groups())) if found else [default] * 2


class Wave:
    """Floats are stood in for by integers modulo a prime."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.vector = {f"v{number}": [rng.randrange(PRIME) for _ in range(LANES)] for number in range(REGISTERS + 2)}
        self.scalar = {name: rng.randrange(FULL + 1) for name in ("vcc", "s[2:3]", "s[4:5]", "s20", "s21", "scc")}
        self.scalar["exec"] = FULL
        self.stores = []

    def run(self, lines):
        """What it stores, or None if it does not end soon."""
        at = 0
        for _ in range(400):
            name, *operands = re.split(r",? ", lines[at])
            if name == "s_endpgm":
                return self.stores
            on, scc = self.scalar["exec"], self.scalar["scc"]
            if {"s_cbranch_execz": not on, "s_cbranch_execnz": on, "s_cbranch_scc1": scc}.get(name):
                at = lines.index(f"{operands[0]}:")
            elif name.startswith(("v_", "global")):
                self._vector(name, operands, lines[at])
            elif operands and "branch" not in name:
                self._scalar(name, *operands)
            at += 1
        return None

    def _scalar(self, name, result, *sources):
        values = [self.scalar[each] if each in self.scalar else int(each) for each in sources]
        if name == "s_cmp_lg_u32":
            self.scalar["scc"] = self.scalar[result] != values[0]
            return
        if "saveexec" in name:
            values.append(self.scalar["exec"])
            self.scalar[result], result = values[1], "exec"
        a, b = values[0], values[-1]
        outcome = {"mov": a, "add": a + b, "and": a & b, "or": a | b, "xor": a ^ b, "andn2": a & ~b}[name.split("_")[1]]
        self.scalar[result] = outcome
        if "mov" not in name:
            self.scalar["scc"] = outcome != 0 and "add" not in name

    def _read(self, operand):
        if operand[0] == "-":
            return [-each for each in self._read(operand[1:])]
        return self.vector.get(operand) or [self.scalar[operand] if operand[0] == "s" else int(operand)] * LANES

    def _write(self, register, values):
        on, old = self.scalar["exec"], self.vector[register]
        self.vector[register] = [values[lane] % PRIME if on >> lane & 1 else old[lane] for lane in range(LANES)]

    def _vector(self, name, operands, line):
        result, active = operands[0], [lane for lane in range(LANES) if self.scalar["exec"] >> lane & 1]
        if name == "v_pk_mul_f32":
            low, *sources = (int(each[2]) for each in operands[:3])
            halves = []
            for half, (picks, signs) in enumerate((("op_sel", "neg_lo"), ("op_sel_hi", "neg_hi"))):
                chosen = zip(sources, _bits(line, picks, half), _bits(line, signs, 0), strict=True)
                a, b = (self._read(f"{'-' * sign}v{first + pick}") for first, pick, sign in chosen)
                halves.append([x * y for x, y in zip(a, b, strict=True)])
            for half, values in enumerate(halves):
                self._write(f"v{low + half}", values)
        elif name == "global_store_dword":
            self.stores += [(self._read(result)[lane], self._read(operands[1])[lane]) for lane in active]
        elif name == "v_readlane_b32":
            self.scalar[result] = self._read(operands[1])[int(operands[2])]
        elif name.startswith("v_mov"):
            values = self._read(operands[1])
            self._write(result, values[1:] + values[:1] if "dpp" in name else values)
        elif name.startswith("v_cmp"):
            a, b = map(self._read, operands[1:])
            self.scalar[result] = sum((a[lane] <= b[lane]) << lane for lane in active)
        else:
            pairs = zip(*map(self._read, operands[1:]), strict=True)
            self._write(result, [{"add": a + b, "sub": a - b, "mul": a * b}[name[2:5]] for a, b in pairs])
