"""Random IR kernels whose loads and stores exercise alias analysis."""

import random

FOOTER = """
@tile = addrspace(3) global [8192 x i8] poison, align 16
@other = addrspace(3) global [8192 x i8] poison, align 16
declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.amdgcn.load.to.lds.p1(ptr addrspace(1), ptr addrspace(3), i32, i32, i32)
!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = distinct !{!2, !0}
!3 = !{!1}
!4 = !{!2}
!5 = !{!"types"}
!6 = !{!"char", !5, i64 0}
!7 = !{!"int", !6, i64 0}
!8 = !{!"float", !6, i64 0}
!9 = !{!6, !6, i64 0}
!10 = !{!7, !7, i64 0}
!11 = !{!8, !8, i64 0}
"""
ARGUMENTS = "ptr addrspace(1) noalias %own, ptr addrspace(1) %a, ptr addrspace(1) %b, ptr addrspace(3) %shared, i32 %n"


def kernel(seed, steps):
    pick = random.Random(seed).choice
    lines = ["%id = call i32 @llvm.amdgcn.workitem.id.x()"]
    numbers = ["%id", "%n"]
    pointers = {1: ["%own", "%a", "%b"], 3: ["@tile", "@tile", "@other", "%shared"]}
    for step in range(steps):
        operation = pick(["and", "and", "or", "xor", "add", "mul", "shl", "lshr"])
        right = pick([1, 2, 5]) if "sh" in operation else pick([3, 7, 12, 16, 60, 64, pick(numbers)])
        lines.append(f"%x{step} = {operation} i32 {pick(numbers[-4:] + numbers[:2])}, {right}")
        numbers.append(f"%x{step}")
        space = pick([1, 3, 3])
        element, index = pick(["i8", "i32", "[2 x i8]", "<4 x i32>"]), pick([*numbers[-2:], 2, 4, 64, 1024])
        lines.append(f"%p{step} = getelementptr {element}, ptr addrspace({space}) {pick(pointers[space])}, i32 {index}")
        pointers[space].append(f"%p{step}")
        if not step % 5:
            arms = ", ".join(f"ptr addrspace({space}) {pick(pointers[space])}" for _ in range(2))
            lines += [f"%c{step} = icmp eq i32 %n, {step}", f"%s{step} = select i1 %c{step}, {arms}"]
            pointers[space].append(f"%s{step}")
        notes = pick(["", "", ", !tbaa !9", ", !tbaa !10", ", !tbaa !11"])
        notes += pick(["", "", "", ", !alias.scope !3", ", !noalias !3", ", !alias.scope !4, !noalias !3"])
        place = f"ptr addrspace({space}) %p{step}, align 4{notes}"
        kind = pick(["load", "store"] * 5 + ["copy"])
        if kind == "load":
            lines.append(f"%v{step} = load i32, {place}")
            numbers.append(f"%v{step}")
        elif kind == "store":
            lines.append(f"store i32 {pick(numbers)}, {place}")
        else:
            ends = f"ptr addrspace(1) {pick(pointers[1])}, ptr addrspace(3) {pick(pointers[3])}"
            lines.append(f"call void @llvm.amdgcn.load.to.lds.p1({ends}, i32 4, i32 0, i32 0){notes}")
    return (
        f"define amdgpu_kernel void @k{seed}({ARGUMENTS}) {{\n" + "".join(f"  {x}\n" for x in lines) + "  ret void\n}\n"
    )


def random_ir(seeds, steps=12):
    return 'target triple = "amdgcn-amd-amdhsa"\n' + "".join(kernel(seed, steps) for seed in seeds) + FOOTER
