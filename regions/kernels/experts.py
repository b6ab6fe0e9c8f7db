"""Mixtures of experts. `tokens` is sorted by expert, and padded with -1 so that each M of them share one."""

import triton
import triton.language as tl


@triton.jit
def experts_gated(x, weights, out, tokens, experts, width, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """The first layer: silu(x gate) * (x up). An expert holds `width` rows of gate, and then as many of up."""
    places = tl.program_id(0) * M + tl.arange(0, M)
    rows = tl.load(tokens + places)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    expert = weights + tl.load(experts + tl.program_id(0)).to(tl.int64) * 2 * width * depth
    left = x + rows[:, None] * depth + tl.arange(0, K)[None, :]
    right = expert + columns[None, :] * depth + tl.arange(0, K)[:, None]
    gate, up = tl.zeros((M, N), tl.float32), tl.zeros((M, N), tl.float32)
    for start in range(0, depth, K):
        inputs = tl.load(left + start, (rows >= 0)[:, None], 0.0)
        gate = tl.dot(inputs, tl.load(right + start), gate)
        up = tl.dot(inputs, tl.load(right + width * depth + start), up)
    result = gate * tl.sigmoid(gate) * up
    tl.store(out + places[:, None] * width + columns[None, :], result.to(out.dtype.element_ty))


@triton.jit
def experts_combine(
    x,
    weights,
    out,
    x_scales,
    weight_scales,
    tokens,
    experts,
    routing,
    width,
    depth,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
):
    """The second layer, in fp8 with a scale for each row at each step. Atomics add it to its token, as routed."""
    places = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    own = tl.load(experts + tl.program_id(0)) * width + columns
    steps = depth // K
    total = tl.zeros((M, N), tl.float32)
    for step in range(steps):
        inner = step * K + tl.arange(0, K)
        left = tl.load(x + places[:, None] * depth + inner[None, :])
        product = tl.dot(left, tl.load(weights + own[None, :] * depth + inner[:, None]))
        row_scale = tl.load(x_scales + places * steps + step)
        total += product * (row_scale[:, None] * tl.load(weight_scales + own * steps + step)[None, :])
    rows = tl.load(tokens + places)
    result = (total * tl.load(routing + places)[:, None]).to(out.dtype.element_ty)
    tl.atomic_add(out + rows[:, None] * width + columns[None, :], result, (rows >= 0)[:, None], sem="relaxed")


@triton.jit
def experts_mxfp4(
    x, weights, out, scales, tokens, experts, width, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr
):
    """bf16 or fp8 tokens times e2m1 weights, two to a byte, with one e8m0 scale for every 32."""
    FORMAT: tl.constexpr = "bf16" if x.dtype.element_ty == tl.bfloat16 else "e4m3"
    places = tl.program_id(0) * M + tl.arange(0, M)
    rows = tl.maximum(tl.load(tokens + places), 0)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    own = tl.load(experts + tl.program_id(0)) * width + columns
    left = x + rows[:, None] * depth + tl.arange(0, K)[None, :]
    right = weights + own[None, :] * (depth // 32 * 16) + tl.arange(0, K // 2)[:, None]
    scale = scales + own[:, None] * (depth // K * (K // 32)) + tl.arange(0, K // 32)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for _ in range(depth // K):
        total = tl.dot_scaled(tl.load(left), None, FORMAT, tl.load(right), tl.load(scale), "e2m1", total)
        left += K
        right += K // 2
        scale += K // 32
    tl.store(out + places[:, None] * width + columns[None, :], total.to(out.dtype.element_ty))
