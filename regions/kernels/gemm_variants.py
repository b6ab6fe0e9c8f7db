"""Matrix products as libraries write them: with ragged edges, fused epilogues and other memory orders."""

import triton
import triton.language as tl


@triton.jit
def gemm_ragged(a, b, c, bias, height, width, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """relu(A B + bias) of any size, with B contiguous along N. Tiles go in bands of 8, to share the cache."""
    across = tl.cdiv(width, N)
    first = tl.program_id(0) // (8 * across) * 8
    band = tl.minimum(tl.cdiv(height, M) - first, 8)
    place = tl.program_id(0) % (8 * across)
    rows = (first + place % band) * M + tl.arange(0, M)
    columns = place // band * N + tl.arange(0, N)
    inner = tl.arange(0, K)
    left = a + (rows % height)[:, None] * depth + inner[None, :]
    right = b + inner[:, None] * width + (columns % width)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for step in range(tl.cdiv(depth, K)):
        inside = inner < depth - step * K
        total = tl.dot(tl.load(left, inside[None, :], 0.0), tl.load(right, inside[:, None], 0.0), total)
        left += K
        right += K * width
    result = tl.maximum(total + tl.load(bias + columns % width)[None, :], 0.0)
    wanted = (rows < height)[:, None] & (columns < width)[None, :]
    tl.store(c + rows[:, None] * width + columns[None, :], result.to(c.dtype.element_ty), wanted)


@triton.jit
def gemm_split(a, b, c, turns, width, depth, share, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """Each workgroup takes a `share` of K. They add to C in turn, so that the sum is the same in every run."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    inner = tl.program_id(2) * share + tl.arange(0, K)
    left = a + rows[:, None] * depth + inner[None, :]
    right = b + columns[None, :] * depth + inner[:, None]
    total = tl.zeros((M, N), tl.float32)
    for _ in range(share // K):
        total = tl.dot(tl.load(left), tl.load(right, cache_modifier=".cg"), total)
        left += K
        right += K
    turn = turns + tl.program_id(0) * tl.num_programs(1) + tl.program_id(1)
    while tl.atomic_add(turn, 0, sem="acquire") != tl.program_id(2):
        pass
    own = c + rows[:, None] * width + columns[None, :]
    tl.store(own, tl.load(own) + total)
    tl.debug_barrier()
    tl.atomic_add(turn, 1, sem="release")


@triton.jit
def gemm_persistent(a, b, c, height, width, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """gelu(A B), with one workgroup for each compute unit, which takes tile after tile."""
    across = width // N
    for tile in range(tl.program_id(0), height // M * across, tl.num_programs(0)):
        rows = tile // across * M + tl.arange(0, M)
        columns = tile % across * N + tl.arange(0, N)
        total = tl.zeros((M, N), tl.float32)
        for start in range(0, depth, K):
            inner = start + tl.arange(0, K)
            left = tl.load(a + rows[:, None] * depth + inner[None, :])
            total = tl.dot(left, tl.load(b + columns[None, :] * depth + inner[:, None]), total)
        result = total * tl.sigmoid(1.702 * total)
        tl.store(c + rows[:, None] * width + columns[None, :], result.to(c.dtype.element_ty))


@triton.jit
def gemm_zero_points(a, b, c, scales, zeros, width, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """B holds eight 4-bit weights to a word, along N. Each run of 128 along K has a scale and a 4-bit zero point."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    words = tl.program_id(1) * (N // 8) + tl.arange(0, N // 8)
    shifts = tl.arange(0, 8) * 4
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, depth, K):
        inner = start + tl.arange(0, K)
        packed = tl.load(b + inner[:, None] * (width // 8) + words[None, :])
        levels = tl.reshape(packed[:, :, None] >> shifts[None, None, :] & 15, (K, N))
        packed_zeros = tl.load(zeros + start // 128 * (width // 8) + words)
        zero = tl.reshape(packed_zeros[:, None] >> shifts[None, :] & 15, (N,))
        scale = tl.load(scales + start // 128 * width + columns)
        weights = (levels - zero[None, :]).to(scale.dtype) * scale[None, :]
        total = tl.dot(tl.load(a + rows[:, None] * depth + inner[None, :]), weights, total)
    tl.store(c + rows[:, None] * width + columns[None, :], total.to(c.dtype.element_ty))


@triton.jit
def gemm_quantising(a, b, c, b_scales, width, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """Rounds each step of each row of A to B's 8-bit type as it goes. B has a scale for each block of K x 128."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    total = tl.zeros((M, N), tl.float32)
    for step in range(depth // K):
        inner = step * K + tl.arange(0, K)
        left = tl.load(a + rows[:, None] * depth + inner[None, :]).to(tl.float32)
        row_scale = tl.maximum(tl.max(tl.abs(left), 1), 1e-6) * (1.0 / 240.0)
        rounded = (left * (1.0 / row_scale)[:, None]).to(b.dtype.element_ty)
        product = tl.dot(rounded, tl.load(b + columns[None, :] * depth + inner[:, None]))
        column_scale = tl.load(b_scales + columns // 128 * (depth // K) + step)
        total += product * row_scale[:, None] * column_scale[None, :]
    tl.store(c + rows[:, None] * width + columns[None, :], total.to(c.dtype.element_ty))
