"""Small kernels for the checker. Their lines are given in one string, with ` | ` between them."""

from optsched.apply.check import check_rewrite

_FILE = """\t.amdgcn_target "amdgcn-amd-amdhsa--{target}"
\t.text
\t.type k,@function
k:
{code}
\t.section .rodata,"a",@progbits
\t.amdhsa_kernel k
\t\t.amdhsa_next_free_vgpr {total}
\t\t.amdhsa_next_free_sgpr {scalars}
\t\t.amdhsa_accum_offset {offset}
\t.end_amdhsa_kernel
\t.text
\t.set k.num_vgpr, {vectors}
\t.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count: {accumulators}
    .max_flat_workgroup_size: {threads}
    .sgpr_count: {sgpr_count}
    .symbol: k.kd
    .vgpr_count: {vgpr_count}
...
\t.end_amdgpu_metadata
"""
FIRST_LINE = 5


def kernel(code, target="gfx950", **counts):
    """It has 64 VGPRs and 64 AGPRs, unless `counts` say otherwise."""
    usual = {"total": 128, "offset": 64, "vectors": 64, "accumulators": 64, "scalars": 32, "threads": 256}
    counts = usual | {"vgpr_count": counts.get("total", 128), "sgpr_count": 38} | counts
    return _FILE.format(target=target, code="\n".join([*code.split(" | "), "s_endpgm"]), **counts)


def causes(before, after, target="gfx950", **options):
    """All in one string, which is empty if the rewrite is right."""
    return "\n".join(
        each.cause for each in check_rewrite(kernel(before, target), kernel(after, target), target, **options)
    )


def causes_in_function(before, after, *, is_whole=True):
    """As `causes`, for code with no descriptor."""
    texts = ("\n".join([*[".type f,@function", "f:"] * is_whole, *each.split(" | ")]) for each in (before, after))
    return "\n".join(each.cause for each in check_rewrite(*texts, "gfx950"))


def assert_verdict(cause, found):
    """An empty `cause` expects no fault."""
    assert cause in found if cause else not found


def looped(code):
    return f".Lloop: | {code} | s_cbranch_scc1 .Lloop"
