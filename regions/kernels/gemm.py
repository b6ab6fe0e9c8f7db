"""Matrix products, C = A B. Both inputs are contiguous along K, and every size is a multiple of its tile."""

import triton
import triton.language as tl


@triton.jit
def gemm(a, b, c, depth, a_pitch, b_pitch, c_pitch, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    a_tile = rows[:, None] * a_pitch + tl.arange(0, K)[None, :]
    b_tile = columns[None, :] * b_pitch + tl.arange(0, K)[:, None]
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, depth, K):
        total = tl.dot(tl.load(a + start + a_tile), tl.load(b + start + b_tile), total)
    tl.store(c + rows[:, None] * c_pitch + columns[None, :], total.to(c.dtype.element_ty))


@triton.jit
def gemm_block_scaled(
    a, b, c, a_scales, b_scales, depth, pitch, c_pitch, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr
):
    """fp8, with an f32 scale for each row of A and each tile of B at every step along K."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    a_tile = rows[:, None] * pitch + tl.arange(0, K)[None, :]
    b_tile = columns[None, :] * pitch + tl.arange(0, K)[:, None]
    steps = depth // K
    total = tl.zeros((M, N), tl.float32)
    for step in range(steps):
        product = tl.dot(tl.load(a + step * K + a_tile), tl.load(b + step * K + b_tile))
        scale = tl.load(a_scales + rows * steps + step) * tl.load(b_scales + tl.program_id(1) * steps + step)
        total += product * scale[:, None]
    tl.store(c + rows[:, None] * c_pitch + columns[None, :], total.to(c.dtype.element_ty))


@triton.jit
def gemm_mxfp4(
    a, b, c, a_scales, b_scales, depth, pitch, scale_pitch, c_pitch, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr
):
    """Two e2m1 numbers to a byte, and one e8m0 scale for every 32 of them."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    a_tile = rows[:, None] * pitch + tl.arange(0, K // 2)[None, :]
    b_tile = columns[None, :] * pitch + tl.arange(0, K // 2)[:, None]
    groups = tl.arange(0, K // 32)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for step in range(depth // K):
        a_scale = tl.load(a_scales + step * (K // 32) + rows[:, None] * scale_pitch + groups)
        b_scale = tl.load(b_scales + step * (K // 32) + columns[:, None] * scale_pitch + groups)
        left, right = tl.load(a + step * (K // 2) + a_tile), tl.load(b + step * (K // 2) + b_tile)
        total = tl.dot_scaled(left, a_scale, "e2m1", right, b_scale, "e2m1", total)
    tl.store(c + rows[:, None] * c_pitch + columns[None, :], total.to(c.dtype.element_ty))


@triton.jit
def gemm_dequantise(a, b, c, scales, depth, a_pitch, width, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """B holds two 4-bit weights to a byte, offset by 8, with a scale for each column at every step along K."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    a_tile = rows[:, None] * a_pitch + tl.arange(0, K)[None, :]
    b_tile = columns[:, None] * (a_pitch // 32 * 16) + tl.arange(0, K // 2)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for step in range(depth // K):
        packed = tl.load(b + step * (K // 2) + b_tile)
        weights = tl.interleave(packed & 15, packed >> 4).to(tl.float16) - 8.0
        weights *= tl.load(scales + step * width + columns)[:, None]
        total = tl.dot(tl.load(a + step * K + a_tile), tl.trans(weights.to(tl.float16)), total)
    tl.store(c + rows[:, None] * width + columns[None, :], total.to(c.dtype.element_ty))
