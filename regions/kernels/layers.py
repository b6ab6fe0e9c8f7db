"""Common layers, each in its plainest form. Every size is a multiple of its tile."""

import triton
import triton.language as tl


@triton.jit
def gated_mlp(x, gate, up, out, depth, width, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """silu(x gate) * (x up), with the weights contiguous along N."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    gated = tl.zeros((M, N), tl.float32)
    linear = tl.zeros((M, N), tl.float32)
    for start in range(0, depth, K):
        inner = start + tl.arange(0, K)
        inputs = tl.load(x + rows[:, None] * depth + inner[None, :])
        tile = inner[:, None] * width + columns[None, :]
        gated = tl.dot(inputs, tl.load(gate + tile), gated)
        linear = tl.dot(inputs, tl.load(up + tile), linear)
    result = gated * tl.sigmoid(gated) * linear
    tl.store(out + rows[:, None] * width + columns[None, :], result.to(out.dtype.element_ty))


@triton.jit
def convolution(x, filters, out, side, channels, width, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """3 x 3 with zero padding, channels last, as an implicit matrix product."""
    pixels = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    total = tl.zeros((M, N), tl.float32)
    for step in range(9 * channels // K):
        tap, inner = step % 9, step // 9 * K + tl.arange(0, K)
        down, across = pixels // side + tap // 3 - 1, pixels % side + tap % 3 - 1
        inside = (down >= 0) & (down < side) & (across >= 0) & (across < side)
        patch = tl.load(x + (down * side + across)[:, None] * channels + inner[None, :], inside[:, None], 0.0)
        total = tl.dot(patch, tl.load(filters + (tap * channels + inner)[:, None] * width + columns[None, :]), total)
    tl.store(out + pixels[:, None] * width + columns[None, :], total.to(out.dtype.element_ty))


@triton.jit
def experts_int8(x, weights, out, tokens, experts, depth, width, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """Gathered tokens times the weights of their expert."""
    rows = tl.load(tokens + tl.program_id(0) * M + tl.arange(0, M))
    columns = tl.program_id(1) * N + tl.arange(0, N)
    own = tl.load(experts + tl.program_id(0)) * width + columns
    total = tl.zeros((M, N), tl.int32)
    for start in range(0, depth, K):
        inner = start + tl.arange(0, K)
        left = tl.load(x + rows[:, None] * depth + inner[None, :])
        total = tl.dot(left, tl.load(weights + own[None, :] * depth + inner[:, None]), total, out_dtype=tl.int32)
    tl.store(out + rows[:, None] * width + columns[None, :], total)


@triton.jit
def paged_decode(q, k, v, out, pages, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    """M heads that share one paged cache, with scores capped by tanh, so that no running maximum is needed."""
    features = tl.arange(0, D)[None, :]
    own = (tl.program_id(0) * M + tl.arange(0, M))[:, None] * D + features
    queries = tl.load(q + own)
    sums = tl.zeros((M,), tl.float32)
    total = tl.zeros((M, D), tl.float32)
    for page in range(tl.cdiv(length, N)):
        tile = (tl.load(pages + page) * N + tl.arange(0, N))[:, None] * D + features
        capped = 16.0 * tl.sigmoid(tl.dot(queries, tl.trans(tl.load(k + tile))) * 0.25) - 8.0
        weights = tl.where((page * N + tl.arange(0, N) < length)[None, :], tl.exp(capped), 0.0)
        sums += tl.sum(weights, 1)
        total = tl.dot(weights.to(queries.dtype), tl.load(v + tile), total)
    tl.store(out + own, (total / sums[:, None]).to(queries.dtype))


@triton.jit
def linear_attention(q, k, v, out, decay, length, N: tl.constexpr, D: tl.constexpr):
    """Causal, a chunk at a time, with a state that decays between chunks."""
    place = tl.arange(0, N)
    state = tl.zeros((D, D), tl.float32)
    for start in range(0, length, N):
        tile = (tl.program_id(0) * length + start + place)[:, None] * D + tl.arange(0, D)[None, :]
        queries, keys, values = tl.load(q + tile), tl.load(k + tile), tl.load(v + tile)
        scores = tl.where(place[:, None] >= place[None, :], tl.dot(queries, tl.trans(keys)), 0.0)
        result = tl.dot(scores.to(keys.dtype), values, tl.dot(queries, state.to(keys.dtype)))
        state = tl.dot(tl.trans(keys), values, state * decay)
        tl.store(out + tile, result.to(keys.dtype))


@triton.jit
def layer_norm(x, gains, biases, out, N: tl.constexpr):
    columns = tl.arange(0, N)
    row = tl.load(x + tl.program_id(0) * N + columns).to(tl.float32)
    centred = row - tl.sum(row, 0) / N
    scaled = centred * tl.rsqrt(tl.sum(centred * centred, 0) / N + 1e-5)
    result = scaled * tl.load(gains + columns) + tl.load(biases + columns)
    tl.store(out + tl.program_id(0) * N + columns, result.to(out.dtype.element_ty))
