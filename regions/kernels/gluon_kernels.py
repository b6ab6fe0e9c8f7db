"""Kernels in Gluon, which states its layouts and its pipeline. Inputs are 16-bit, and contiguous along K."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd import AMDMFMALayout, AMDWMMALayout, cdna3, cdna4, cdna5


@gluon.constexpr_function
def mfma_layout(generation, side, waves_down, waves_across):
    """Accumulators of `side` x `side`, for the deepest 16-bit MFMA of CDNA 3 or 4."""
    depth = (512 if generation == 4 else 256) // side
    return AMDMFMALayout(generation, [side, side, depth], True, [waves_down, waves_across])


@gluon.constexpr_function
def row_major(width, waves):
    """Each lane holds 16 bytes of a row."""
    return gl.BlockedLayout([1, 8], [512 // width, width // 8], [waves, 1], [1, 0])


@gluon.constexpr_function
def swizzled(width):
    """Rows in LDS, permuted so that a column of 16 bytes falls in different banks."""
    return gl.SwizzledSharedLayout(8, max(1, 64 // width), min(8, width // 8), [1, 0])


@gluon.jit
def offsets(pitch, ROWS: gl.constexpr, COLUMNS: gl.constexpr, layout: gl.constexpr):
    rows = gl.arange(0, ROWS, gl.SliceLayout(1, layout))
    return rows[:, None] * pitch + gl.arange(0, COLUMNS, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def store_tile(c, total, width):
    M: gl.constexpr = total.shape[0]
    N: gl.constexpr = total.shape[1]
    corner = c + gl.program_id(0) * M * width + gl.program_id(1) * N
    gl.store(corner + offsets(width, M, N, total.type.layout), total.to(c.dtype.element_ty))


@gluon.jit
def gluon_gemm(a, b, c, width, depth, M: gl.constexpr, N: gl.constexpr, K: gl.constexpr, CDNA: gl.constexpr):
    """One stage in LDS, and the next in registers."""
    sums: gl.constexpr = mfma_layout(CDNA, 16, 2, gl.num_warps() // 2)
    a_tile = gl.program_id(0) * M * depth + offsets(depth, M, K, row_major(K, gl.num_warps()))
    b_tile = gl.program_id(1) * N * depth + offsets(depth, N, K, row_major(K, gl.num_warps()))
    left = gl.allocate_shared_memory(a.dtype.element_ty, [M, K], swizzled(K), cdna3.buffer_load(a, a_tile))
    right = gl.allocate_shared_memory(b.dtype.element_ty, [N, K], swizzled(K), cdna3.buffer_load(b, b_tile))
    total = gl.zeros((M, N), gl.float32, sums)
    for start in range(K, depth + K, K):
        ahead = gl.multiple_of(gl.minimum(start, depth - K), K)
        next_left, next_right = cdna3.buffer_load(a + ahead, a_tile), cdna3.buffer_load(b + ahead, b_tile)
        rows = left.load(gl.DotOperandLayout(0, sums, 8))
        total = cdna3.mfma(rows, right.permute((1, 0)).load(gl.DotOperandLayout(1, sums, 8)), total)
        left.store(next_left)
        right.store(next_right)
    store_tile(c, total, width)


@gluon.constexpr_function
def padded(sums, rows, width, dtype):
    """For copies straight into LDS, whose lanes land side by side: rows are interleaved and padded, not permuted."""
    return cdna4.compute_efficient_padded_shared_layout(gl.DotOperandLayout(0, sums, 8), [rows, width], dtype)


@gluon.constexpr_function
def side_by_side(buffer, waves):
    """The layout in which each lane's 16 bytes follow those of the lane before it, in this padded buffer."""
    bases, after_waves = buffer.offset_bases, 9 + waves.bit_length() - 1
    return gl.DistributedLinearLayout(
        bases[:3] + bases[after_waves:], bases[3:9], bases[9:after_waves], [], buffer.shape
    )


@gluon.jit
def copy_tile(buffer, corner, pitch):
    tile = offsets(pitch, buffer.shape[0], buffer.shape[1], side_by_side(buffer.layout, gl.num_warps()))
    cdna4.async_copy.buffer_load_to_shared(buffer, corner, tile)


@gluon.jit
def copy_stage(a, b, left, right, step, depth):
    """Starts the copy of one step along K into its buffers in LDS. Past the end, it copies the last step again."""
    BUFFERS: gl.constexpr = left.shape[0]
    K: gl.constexpr = left.shape[2]
    start = gl.minimum(step, depth // K - 1) * K
    copy_tile(left.index(step % BUFFERS), a + start, depth)
    copy_tile(right.index(step % BUFFERS), b + start, depth)
    cdna4.async_copy.commit_group()


@gluon.jit
def start_rings(
    a, b, depth, sums: gl.constexpr, M: gl.constexpr, N: gl.constexpr, K: gl.constexpr, BUFFERS: gl.constexpr
):
    """The buffers for A and for B, with copies on their way into all but the last."""
    dtype: gl.constexpr = a.dtype.element_ty
    left = gl.allocate_shared_memory(dtype, [BUFFERS, M, K], padded(sums, M, K, dtype))
    right = gl.allocate_shared_memory(dtype, [BUFFERS, N, K], padded(sums, N, K, dtype))
    for step in gl.static_range(BUFFERS - 1):
        copy_stage(a, b, left, right, step, depth)
    return left, right


@gluon.jit
def gluon_gemm_async(a, b, c, width, depth, M: gl.constexpr, N: gl.constexpr, K: gl.constexpr, BUFFERS: gl.constexpr):
    """Copies straight into a ring of buffers in LDS. With four waves, the accumulators are kept in AGPRs."""
    sums: gl.constexpr = mfma_layout(4, 16, 2, gl.num_warps() // 2)
    FILE: gl.constexpr = "a" if gl.num_warps() == 4 else "v"
    a += gl.program_id(0) * M * depth
    b += gl.program_id(1) * N * depth
    left, right = start_rings(a, b, depth, sums, M, N, K, BUFFERS)
    total = gl.zeros((M, N), gl.float32, sums)
    for step in range(depth // K):
        cdna4.async_copy.wait_group(BUFFERS - 2)
        copy_stage(a, b, left, right, step + BUFFERS - 1, depth)
        rows = cdna4.async_copy.load_shared_relaxed(left.index(step % BUFFERS), gl.DotOperandLayout(0, sums, 8))
        turned = right.index(step % BUFFERS).permute((1, 0))
        columns = cdna4.async_copy.load_shared_relaxed(turned, gl.DotOperandLayout(1, sums, 8))
        total = cdna4.mfma(rows, columns, total, cd_regclass=FILE)
    cdna4.async_copy.wait_group(0)
    store_tile(c, total, width)


@gluon.jit
def gluon_gemm_tensor(a, b, c, width, depth, M: gl.constexpr, N: gl.constexpr, K: gl.constexpr, BUFFERS: gl.constexpr):
    """For gfx1250, with four waves: the tensor data mover fills a ring of buffers, and gives zeros past the end."""
    sums: gl.constexpr = AMDWMMALayout(3, True, [[0, 1], [1, 0]], instr_shape=[16, 16, 32])
    a_layout: gl.constexpr = gl.PaddedSharedLayout.with_identity_for([[K, 8]], [M, K], [1, 0])
    b_layout: gl.constexpr = gl.PaddedSharedLayout.with_identity_for([[K, 8]], [N, K], [1, 0])
    a_rows = cdna5.tdm.make_tensor_descriptor(
        a + gl.program_id(0) * M * depth, (M, depth), (depth, 1), (M, K), a_layout
    )
    b_rows = cdna5.tdm.make_tensor_descriptor(
        b + gl.program_id(1) * N * depth, (N, depth), (depth, 1), (N, K), b_layout
    )
    left = gl.allocate_shared_memory(a.dtype.element_ty, [BUFFERS, M, K], a_layout)
    right = gl.allocate_shared_memory(b.dtype.element_ty, [BUFFERS, N, K], b_layout)
    for step in gl.static_range(BUFFERS - 1):
        cdna5.tdm.async_load(a_rows, [0, step * K], left.index(step))
        cdna5.tdm.async_load(b_rows, [0, step * K], right.index(step))
    total = gl.zeros((M, N), gl.float32, sums)
    for step in range(depth // K):
        ahead = step + BUFFERS - 1
        cdna5.tdm.async_load(a_rows, [0, ahead * K], left.index(ahead % BUFFERS))
        cdna5.tdm.async_load(b_rows, [0, ahead * K], right.index(ahead % BUFFERS))
        cdna5.tdm.async_wait(2 * (BUFFERS - 1))
        rows = left.index(step % BUFFERS).load(gl.DotOperandLayout(0, sums, 8))
        columns = right.index(step % BUFFERS).permute((1, 0)).load(gl.DotOperandLayout(1, sums, 8))
        total = cdna5.wmma(rows, columns, total)
    cdna5.tdm.async_wait(0)
    store_tile(c, total, width)


@gluon.jit
def gluon_attention(q, k, v, out, scale, length, M: gl.constexpr, N: gl.constexpr, D: gl.constexpr, CDNA: gl.constexpr):
    """One head, with V as [feature, position]. The next tile's scores are multiplied beside this tile's softmax."""
    sums_layout: gl.constexpr = mfma_layout(CDNA, 32, gl.num_warps(), 1)
    by_row: gl.constexpr = gl.SliceLayout(1, sums_layout)
    keys_layout: gl.constexpr = gl.DotOperandLayout(1, sums_layout, 8)
    k_tile = offsets(D, N, D, row_major(D, gl.num_warps()))
    v_tile = offsets(length, D, N, row_major(N, gl.num_warps()))
    queries = cdna3.buffer_load(q + gl.program_id(0) * M * D, offsets(D, M, D, gl.DotOperandLayout(0, sums_layout, 8)))
    keys = gl.allocate_shared_memory(k.dtype.element_ty, [N, D], swizzled(D), cdna3.buffer_load(k, k_tile))
    values = gl.allocate_shared_memory(v.dtype.element_ty, [D, N], swizzled(N))
    nothing = gl.zeros((M, N), gl.float32, sums_layout)
    scores = cdna3.mfma(queries, keys.permute((1, 0)).load(keys_layout), nothing)
    next_keys = cdna3.buffer_load(k + gl.minimum(N, length - N) * D, k_tile)
    largest, sums = gl.full((M,), -1e30, gl.float32, by_row), gl.zeros((M,), gl.float32, by_row)
    total = gl.zeros((M, D), gl.float32, sums_layout)
    for start in range(0, length, N):
        keys.store(next_keys)
        next_values = cdna3.buffer_load(v + start, v_tile)
        next_keys = cdna3.buffer_load(k + gl.minimum(start + 2 * N, length - N) * D, k_tile)
        raised = gl.maximum(largest, gl.max(scores, 1) * scale)
        weights = gl.exp2(scores * scale - raised[:, None])
        decay = gl.exp2(largest - raised)
        largest, sums = raised, sums * decay + gl.sum(weights, 1)
        scores = cdna3.mfma(queries, keys.permute((1, 0)).load(keys_layout), nothing)
        values.store(next_values)
        narrow = gl.convert_layout(weights.to(queries.dtype), gl.DotOperandLayout(0, sums_layout, 4))
        turned = values.permute((1, 0)).load(gl.DotOperandLayout(1, sums_layout, 4))
        total = cdna3.mfma(narrow, turned, total * decay[:, None])
    store_tile(out, total / sums[:, None], D)


@gluon.jit
def gluon_gemm_pingpong(
    a, b, c, width, depth, M: gl.constexpr, N: gl.constexpr, K: gl.constexpr, BUFFERS: gl.constexpr
):
    """Half of the eight waves run a stage behind, so each wave waits for its copies a step before their use."""
    sums: gl.constexpr = mfma_layout(4, 16, 2, 4)
    a += gl.program_id(0) * M * depth
    b += gl.program_id(1) * N * depth
    left, right = start_rings(a, b, depth, sums, M, N, K, BUFFERS)
    cdna4.async_copy.wait_group(BUFFERS - 2)
    total = gl.zeros((M, N), gl.float32, sums)
    for step in range(depth // K):
        with gl.amd.warp_pipeline_stage("load", priority=1):
            rows = cdna4.async_copy.load_shared_relaxed(left.index(step % BUFFERS), gl.DotOperandLayout(0, sums, 8))
            turned = right.index(step % BUFFERS).permute((1, 0))
            columns = cdna4.async_copy.load_shared_relaxed(turned, gl.DotOperandLayout(1, sums, 8))
            copy_stage(a, b, left, right, step + BUFFERS - 1, depth)
        cdna4.async_copy.wait_group(BUFFERS - 2)
        with gl.amd.warp_pipeline_stage("multiply", priority=0):
            total = cdna4.mfma(rows, columns, total)
    cdna4.async_copy.wait_group(0)
    store_tile(c, total, width)
