"""Random MIR loops that are short of registers, with something for each of the compiler's freedoms to work on."""

import random

TARGETS = ("gfx942", "gfx950", "gfx90a", "gfx1250")
_EXEC, _FLOAT = "implicit $exec", "implicit $mode, implicit $exec"
# By target: the opcode, the registers of an input, and those of the accumulator.
_MATRIX = {
    "gfx90a": [("16X16X16F16", 2, 4), ("32X32X8F16_mac", 2, 16)],
    "gfx942": [("16X16X16F16", 2, 4), ("32X32X8F16_mac", 2, 16)],
    "gfx950": [("16X16X32_F16", 4, 4), ("32X32X16_F16_mac", 4, 16)],
}


def _parts(width):
    """An LDS access moves at most four registers. For each access, its first register and its sub-register."""
    if width <= 4:
        return [(0, "")]
    return [(first, "." + "_".join(f"sub{first + each}" for each in range(4))) for first in range(0, width, 4)]


class _Kernel:
    def __init__(self, seed, target):
        self.random, self.target, self.count = random.Random(f"{seed} {target}"), target, 10
        self.before, self.loop, self.after = [], [], []

    def new(self, lines, kind, text):
        self.count += 1
        lines.append(f"%{self.count}:{kind} = {text}")
        return f"%{self.count}"

    def load(self, lines, bank, width, address="%0"):
        self.count += 1
        kind, step = "vgpr_32" if width == 1 else f"{bank}_{32 * width}_align2", min(width, 4)
        for first, part in _parts(width):
            result = f"{'undef ' * (bool(part) and not first)}%{self.count}{part}:{kind}"
            access = f"{64 * self.count + 4 * first}, 0, {_EXEC} :: (load (s{32 * step}), addrspace 3)"
            lines.append(f"{result} = DS_READ_B{32 * step}_gfx9 {address}, {access}")
        return f"%{self.count}"

    def store(self, register, width):
        bits = 32 * min(width, 4)
        for _, part in _parts(width):
            access = f"{16 * len(self.after)}, 0, {_EXEC} :: (store (s{bits}), addrspace 3)"
            self.after.append(f"DS_WRITE_B{bits}_gfx9 %0, {register}{part}, {access}")

    def invariants(self):
        """Constants, values derived from one that stays live, and values that only memory has."""
        pick, made = self.random.choice, []
        for number in range(pick([2, 20, 40, 60])):
            kind = pick(["constant", "derived", "derived", "chained", "loaded"])
            if kind == "loaded":
                made.append(self.load(self.before, "vreg", 1))
            elif kind == "constant":
                made.append(self.new(self.before, "vgpr_32", f"V_MOV_B32_e32 {1000 + number}, {_EXEC}"))
            else:
                source = pick(made) if kind == "chained" and made else "%0"
                made.append(self.new(self.before, "vgpr_32", f"V_XOR_B32_e32 {100 + number}, {source}, {_EXEC}"))
        return made

    def matrix_steps(self):
        if self.target not in _MATRIX or self.random.random() < 0.2:
            return
        shape, inputs, outputs = self.random.choice(_MATRIX[self.target])
        bank, form = self.random.choice([("vreg", "_vgprcd"), ("areg", "")])
        fragment = self.load(self.before, "av", inputs)
        for _ in range(self.random.randint(1, 4)):
            total = self.load(self.before, bank, outputs)
            self.store(total, outputs)
            other = self.load(self.loop, self.random.choice(["av", "vreg"]), inputs) if self.chance(0.5) else fragment
            product = f"V_MFMA_F32_{shape}{form}_e64 {fragment}, {other}, {total}, 0, 0, 0, {_FLOAT}"
            yield f"{total}:{bank}_{32 * outputs}_align2 = {product}"

    def vector_steps(self, invariants):
        pair, factor = (self.load(self.before, "vreg", 2) for _ in range(2))
        self.store(pair, 2)
        sums = [self.load(self.before, "vreg", 1) for _ in range(self.random.randint(1, 6))]
        for total in sums:
            self.store(total, 1)
        for _ in range(self.random.randint(2, 14)):
            total, other = self.random.choice(sums), self.random.choice(invariants)
            kind = self.random.choice(["packed", "packed", "add", "add", "copy", "shared", "load", "exp"])
            if kind == "packed":
                yield f"{pair}:vreg_64_align2 = nofpexcept V_PK_MUL_F32 8, {pair}, 8, {factor}, 0, 0, 0, 0, 0, {_FLOAT}"
                continue
            if kind == "copy":
                other = self.new(self.loop, "vgpr_32", f"COPY {total}")
            elif kind == "load":
                other = self.load(self.loop, "vreg", 1, other)
            elif kind == "exp":
                other = self.new(self.loop, "vgpr_32", f"nofpexcept V_EXP_F32_e32 {total}, {_FLOAT}")
            elif kind == "shared":
                other = self.new(self.loop, "vgpr_32", f"V_ADD_U32_e32 {self.count}, %0, {_EXEC}")
                yield f"{sums[0]}:vgpr_32 = V_XOR_B32_e32 {other}, {sums[0]}, {_EXEC}"
            yield f"{total}:vgpr_32 = nofpexcept V_ADD_F32_e32 {other}, {total}, {_FLOAT}"

    def chance(self, share):
        return self.random.random() < share

    def body(self):
        invariants = self.invariants()
        # Ballast brings the count near an occupancy step, or past the VGPRs that a wave can address.
        for _ in range(self.random.choice([0, 1, 2, 3, 4, 6, 9, 14, 17])):
            bank = self.random.choice(["vreg", "av"]) if self.target in _MATRIX else "vreg"
            self.store(self.load(self.before, bank, 16), 16)
        steps = [self.matrix_steps(), self.vector_steps(invariants)]
        while steps:
            source = self.random.choice(steps)
            if (step := next(source, None)) is None:
                steps.remove(source)
            else:
                self.loop.append(step)
        read = {word.strip(",") for line in self.loop for word in line.split()}
        for each in invariants:
            for _ in range((each not in read) + self.chance(0.1)):
                self.store(each, 1)
        blocks = [
            ["liveins: $vgpr0, $sgpr0", "%0:vgpr_32 = COPY $vgpr0", "%1:sreg_32 = COPY $sgpr0", *self.before],
            [
                "successors: %bb.1, %bb.2",
                *self.loop,
                "%1:sreg_32 = S_ADD_I32 %1, -1, implicit-def dead $scc",
                "S_CMP_LG_U32 %1, 0, implicit-def $scc",
                "S_CBRANCH_SCC1 %bb.1, implicit $scc",
                "S_BRANCH %bb.2",
            ],
            [*self.after, "S_ENDPGM 0"],
        ]
        return "".join(f"  bb.{n}:\n" + "".join(f"    {x}\n" for x in lines) for n, lines in enumerate(blocks))


def crowded_mir(seeds, target):
    """A file with one kernel for each seed."""
    declared = "".join(f"  define amdgpu_kernel void @k{seed}() #0 {{ ret void }}\n" for seed in seeds)
    attributes = f'"amdgpu-flat-work-group-size"="64,64" "amdgpu-waves-per-eu"="1" "target-cpu"="{target}"'
    header = "tracksRegLiveness: true\nmachineFunctionInfo: { isEntryFunction: true, stackPtrOffsetReg: '$sgpr32' }"
    functions = (f"---\nname: k{seed}\n{header}\nbody: |\n{_Kernel(seed, target).body()}...\n" for seed in seeds)
    return f"--- |\n{declared}  attributes #0 = {{ {attributes} }}\n...\n" + "".join(functions)
