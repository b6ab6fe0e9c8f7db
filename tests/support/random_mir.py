"""Random MIR functions for gfx950 that LLVM accepts, with every kind of dependence."""

import random

PROLOGUE = [
    *(f"%{n}:vgpr_32 = V_MOV_B32_e32 {n}, implicit $exec" for n in range(4)),
    *(f"%{n}:vreg_128_align2 = IMPLICIT_DEF" for n in (4, 5, 6)),
    *(f"%{n}:sreg_32 = S_MOV_B32 {n}" for n in (7, 8)),
    "%9:sgpr_128 = IMPLICIT_DEF",
    "%10:vreg_64_align2 = IMPLICIT_DEF",
]
EXEC = "implicit $exec"


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def vector(self):
        return self.pick([f"%{self.pick([0, 1, 2, 3])}", f"%{self.pick([4, 5, 6])}.sub{self.pick([0, 1, 2, 3])}"])

    def tuple(self):
        return f"%{self.pick([4, 5, 6])}"

    def scalar(self):
        return f"%{self.pick([7, 8])}"

    def access(self, verb, space):
        volatile = self.pick(["volatile ", *[""] * 30])
        return f"({volatile}{verb} (s32), addrspace {space})"

    def arithmetic(self):
        v, s, t = self.vector, self.scalar, self.tuple
        return self.pick(
            [
                [f"{v()} = V_ADD_U32_e32 {v()}, {v()}, {EXEC}"],
                [f"{v()} = {self.pick(['', 'nofpexcept '])}V_MUL_F32_e32 {v()}, {v()}, implicit $mode, {EXEC}"],
                [f"{v()} = nofpexcept V_EXP_F32_e32 {v()}, implicit $mode, {EXEC}"],
                [f"{v()} = V_MAX3_F32_e64 0, {v()}, 0, {v()}, 0, {v()}, 0, 0, implicit $mode, {EXEC}"],
                [f"{v()} = V_CVT_F32_I32_e32 {v()}, implicit $mode, {EXEC}"],
                [f"{t()}.sub{self.pick(['0_sub1', '2_sub3'])} = COPY %10"],
                [f"{t()} = V_MFMA_F32_16X16X32_F16_vgprcd_e64 {t()}, {t()}, {t()}, 0, 0, 0, implicit $mode, {EXEC}"],
                [f"{s()} = S_ADD_I32 {s()}, 1, implicit-def dead $scc"],
                [f"S_CMP_LT_I32 {s()}, 2, implicit-def $scc", f"{s()} = S_CSELECT_B32 {s()}, 0, implicit $scc"],
                [f"{s()} = S_MOV_B32 1", f"{v()} = COPY {s()}"],
                [
                    f"V_CMP_EQ_U32_e32 0, {v()}, implicit-def $vcc, {EXEC}",
                    f"{v()} = V_CNDMASK_B32_e32 0, {v()}, implicit $vcc, {EXEC}",
                ],
                [f"{v()} = DS_BPERMUTE_B32 {v()}, {v()}, 0, {EXEC}"],
                [f'INLINEASM &"v_nop", 0, implicit {v()}'],
            ]
        )

    def memory(self):
        v, access = self.vector, self.access
        base, offset = self.pick(["%0", "%1"]), self.pick([0, 2, 4, 8])
        buffer = f"{base}, %9, {self.pick(['0', '4', '%7'])}, {offset}, 0, 0"
        return self.pick(
            [
                [f"{v()} = DS_READ_B32_gfx9 {base}, {offset}, 0, {EXEC} :: {access('load', 3)}"],
                [f"DS_WRITE_B32_gfx9 {base}, {v()}, {offset}, 0, {EXEC} :: {access('store', 3)}"],
                [
                    f"DS_WRITE2_B32_gfx9 {base}, {v()}, {v()}, 0, 9, 0, {EXEC}"
                    f" :: {access('store', 3)}, {access('store', 3)}"
                ],
                [f"{v()} = GLOBAL_LOAD_DWORD %10, {offset}, 0, {EXEC} :: {access('load', 1)}"],
                [f"GLOBAL_STORE_DWORD %10, {v()}, {offset}, 0, {EXEC} :: {access('store', 1)}"],
                [f"GLOBAL_STORE_DWORD_SADDR {base}, {v()}, %9.sub0_sub1, {offset}, 0, {EXEC} :: {access('store', 1)}"],
                [f"{v()} = BUFFER_LOAD_DWORD_OFFEN {buffer}, {EXEC} :: {access('load', 1)}"],
                [f"BUFFER_STORE_DWORD_OFFEN {v()}, {buffer}, {EXEC} :: {access('store', 1)}"],
                [f"{v()} = FLAT_LOAD_DWORD %10, {offset}, 0, {EXEC}, implicit $flat_scr :: (load (s32))"],
                [f"%9.sub2_sub3 = S_LOAD_DWORDX2_IMM %9.sub0_sub1, 0, 0 :: {access('load', 1).replace('s32', 's64')}"],
                [
                    f"$m0 = COPY {self.scalar()}",
                    f"BUFFER_LOAD_DWORD_LDS_OFFEN {buffer}, {self.pick([0, 1])}, {EXEC}, implicit $m0"
                    f" :: {access('load', 1)}, {access('store', 3)}",
                ],
            ]
        )

    def control(self):
        mask = self.pick([1, 2, 4, 6, 8, 16, 32, 128, 256, 512, 1024, 1030])
        return [
            self.pick(
                [
                    "S_BARRIER",
                    "ATOMIC_FENCE 5, 1",
                    "ASYNCMARK",
                    f"WAIT_ASYNCMARK {self.pick([0, 1, 2])}",
                    f"S_WAITCNT {0x0F70 + self.pick([0, 1, 2, 5])}",
                    f"S_WAITCNT {0xC07F + (self.pick([0, 1, 3]) << 8)}",
                    f"SCHED_BARRIER {mask}",
                    'INLINEASM &"s_nop 0", 1',
                    f"{self.vector()} = DS_READ_B32_gfx9 %0, 0, 0, {EXEC}",
                ]
            )
        ]

    def body(self, steps, control=1):
        makers = self.random.choices([self.arithmetic, self.memory, self.control], [5, 5, control], k=steps)
        return [line for make in makers for line in make()]


def function_text(name, body, loop=False):
    """`body` as bb.1, after a block that defines its registers and before one that reads them."""
    closing = ["S_CMP_LG_U32 %7, 0, implicit-def $scc", "S_CBRANCH_SCC1 %bb.1, implicit $scc"] if loop else []
    reads = "S_ENDPGM 0, " + ", ".join(f"implicit %{n}" for n in (0, 1, 4, 5, 7))
    lines = ["bb.0:", *PROLOGUE, "bb.1:", *body, *closing, "bb.2:", reads]
    return (
        f"# RUN: llc -mcpu=gfx950\n---\nname: {name}\ntracksRegLiveness: true\nbody: |\n"
        + "".join(f"  {line}\n" for line in lines)
        + "...\n"
    )


def random_mir(seeds, steps=20, loop=False, control=1):
    """One function for each seed."""
    return "".join(function_text(f"f{seed}", Writer(seed).body(steps, control), loop) for seed in seeds)
