"""Backward passes. A name that begins with `d_` is a gradient, and every size is a multiple of its tile."""

import triton
import triton.language as tl

LN_2 = tl.constexpr(0.6931472)


@triton.jit
def attention_backward_causal(
    q, k, v, d_out, d_q, d_k, d_v, log_sums, deltas, scale, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr
):
    """All three gradients in one pass over the queries that see N keys. Atomics add up those of the queries."""
    places = tl.program_id(0) * N + tl.arange(0, N)
    features = tl.arange(0, D)[None, :]
    own = places[:, None] * D + features
    keys, values = tl.load(k + own), tl.load(v + own)
    d_keys, d_values = tl.zeros((N, D), tl.float32), tl.zeros((N, D), tl.float32)
    for start in range(tl.program_id(0) * N // M * M, length, M):
        rows = start + tl.arange(0, M)
        tile = rows[:, None] * D + features
        queries, upstream = tl.load(q + tile), tl.load(d_out + tile)
        weights = tl.exp2(tl.dot(keys, tl.trans(queries)) * scale - tl.load(log_sums + rows)[None, :])
        weights = tl.where(rows[None, :] >= places[:, None], weights, 0.0)
        d_values = tl.dot(weights.to(keys.dtype), upstream, d_values)
        d_weights = tl.dot(values, tl.trans(upstream)) - tl.load(deltas + rows)[None, :]
        d_scores = (weights * d_weights * (scale * LN_2)).to(keys.dtype)
        d_keys = tl.dot(d_scores, queries, d_keys)
        tl.atomic_add(d_q + tile, tl.dot(tl.trans(d_scores), keys), sem="relaxed")
    tl.store(d_k + own, d_keys.to(keys.dtype))
    tl.store(d_v + own, d_values.to(keys.dtype))


@triton.jit
def linear_backward(
    x, before, d_out, d_weights, d_bias, tokens, inputs, outputs, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr
):
    """The gradients of the weights and bias of silu(x weights + bias). `before` is what the silu was given."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    total, column_sums = tl.zeros((M, N), tl.float32), tl.zeros((K, N), tl.float32)
    for start in range(0, tokens, K):
        inner = start + tl.arange(0, K)
        tile = inner[:, None] * outputs + columns[None, :]
        given = tl.load(before + tile).to(tl.float32)
        gate = tl.sigmoid(given)
        d_before = tl.load(d_out + tile) * gate * (1.0 + given * (1.0 - gate))
        column_sums += d_before
        transposed = tl.load(x + inner[None, :] * inputs + rows[:, None])
        total = tl.dot(transposed, d_before.to(transposed.dtype), total)
    tl.store(d_weights + rows[:, None] * outputs + columns[None, :], total)
    if tl.program_id(0) == 0:
        tl.store(d_bias + columns, tl.sum(column_sums, 0))


@triton.jit
def convolution_backward(x, d_out, d_filters, side, channels, width, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """The gradient of one tap of a 3 x 3 filter with zero padding, summed over the pixels. Channels are last."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    tap = tl.program_id(2)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, side * side, K):
        pixels = start + tl.arange(0, K)
        down, across = pixels // side + tap // 3 - 1, pixels % side + tap % 3 - 1
        inside = (down >= 0) & (down < side) & (across >= 0) & (across < side)
        patch = tl.load(x + (down * side + across)[None, :] * channels + rows[:, None], inside[None, :], 0.0)
        total = tl.dot(patch, tl.load(d_out + pixels[:, None] * width + columns[None, :]), total)
    tl.store(d_filters + (tap * channels + rows)[:, None] * width + columns[None, :], total)


@triton.jit
def rms_norm_backward(x, gains, d_out, d_x, d_gains, height, N: tl.constexpr):
    """Each workgroup takes every so many rows of N, and adds its part of the gains' gradient at the end."""
    columns = tl.arange(0, N)
    gain = tl.load(gains + columns).to(tl.float32)
    d_gain = tl.zeros((N,), tl.float32)
    for row in range(tl.program_id(0), height, tl.num_programs(0)):
        inputs = tl.load(x + row * N + columns).to(tl.float32)
        upstream = tl.load(d_out + row * N + columns).to(tl.float32)
        inverse = tl.rsqrt(tl.sum(inputs * inputs, 0) / N + 1e-5)
        normal, d_normal = inputs * inverse, upstream * gain
        d_gain += upstream * normal
        d_inputs = (d_normal - normal * (tl.sum(d_normal * normal, 0) / N)) * inverse
        tl.store(d_x + row * N + columns, d_inputs.to(d_x.dtype.element_ty))
    tl.atomic_add(d_gains + columns, d_gain, sem="relaxed")
