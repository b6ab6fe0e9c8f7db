"""Flash attention for one head of width D, and softmax. Scores are in base 2: `scale` includes log2(e)."""

import triton
import triton.language as tl


@triton.jit
def attention(q, k, v, out, log_sums, scale, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)
    features = tl.arange(0, D)[None, :]
    tile = tl.arange(0, N)[:, None] * D + features
    queries = tl.load(q + rows[:, None] * D + features)
    largest = tl.full((M,), -1e30, tl.float32)
    sums = tl.zeros((M,), tl.float32)
    total = tl.zeros((M, D), tl.float32)
    for start in range(0, length, N):
        scores = tl.dot(queries, tl.trans(tl.load(k + start * D + tile))) * scale
        raised = tl.maximum(largest, tl.max(scores, 1))
        weights = tl.exp2(scores - raised[:, None])
        decay = tl.exp2(largest - raised)
        sums = sums * decay + tl.sum(weights, 1)
        total = tl.dot(weights.to(queries.dtype), tl.load(v + start * D + tile), total * decay[:, None])
        largest = raised
    tl.store(log_sums + rows, largest + tl.log2(sums))
    tl.store(out + rows[:, None] * D + features, (total / sums[:, None]).to(queries.dtype))


@triton.jit
def attention_backward_kv(
    q, k, v, d_out, d_k, d_v, log_sums, deltas, scale, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr
):
    """The gradients of N keys and values, over every query."""
    features = tl.arange(0, D)[None, :]
    own = (tl.program_id(0) * N + tl.arange(0, N))[:, None] * D + features
    keys, values = tl.load(k + own), tl.load(v + own)
    key_total = tl.zeros((N, D), tl.float32)
    value_total = tl.zeros((N, D), tl.float32)
    for start in range(0, length, M):
        rows = start + tl.arange(0, M)
        queries = tl.load(q + rows[:, None] * D + features)
        upstream = tl.load(d_out + rows[:, None] * D + features)
        weights = tl.exp2(tl.dot(keys, tl.trans(queries)) * scale - tl.load(log_sums + rows)[None, :])
        value_total = tl.dot(weights.to(keys.dtype), upstream, value_total)
        d_scores = weights * (tl.dot(values, tl.trans(upstream)) - tl.load(deltas + rows)[None, :])
        key_total = tl.dot(d_scores.to(keys.dtype), queries, key_total)
    tl.store(d_k + own, (key_total * (scale * 0.6931472)).to(keys.dtype))
    tl.store(d_v + own, value_total.to(keys.dtype))


@triton.jit
def attention_backward_q(
    q, k, v, d_out, d_q, log_sums, deltas, scale, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr
):
    """The gradients of M queries, over every key."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    features = tl.arange(0, D)[None, :]
    own = rows[:, None] * D + features
    tile = tl.arange(0, N)[:, None] * D + features
    queries, upstream = tl.load(q + own), tl.load(d_out + own)
    log_sum, delta = tl.load(log_sums + rows)[:, None], tl.load(deltas + rows)[:, None]
    total = tl.zeros((M, D), tl.float32)
    for start in range(0, length, N):
        keys, values = tl.load(k + start * D + tile), tl.load(v + start * D + tile)
        weights = tl.exp2(tl.dot(queries, tl.trans(keys)) * scale - log_sum)
        d_scores = weights * (tl.dot(upstream, tl.trans(values)) - delta)
        total = tl.dot(d_scores.to(keys.dtype), keys, total)
    tl.store(d_q + own, (total * (scale * 0.6931472)).to(queries.dtype))


@triton.jit
def softmax(x, out, N: tl.constexpr):
    """One row of N."""
    row = tl.program_id(0) * N + tl.arange(0, N)
    scores = tl.load(x + row).to(tl.float32)
    weights = tl.exp(scores - tl.max(scores, 0))
    tl.store(out + row, (weights * (1.0 / tl.sum(weights, 0))).to(out.dtype.element_ty))
