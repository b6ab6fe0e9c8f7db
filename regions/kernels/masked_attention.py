"""Flash attention as models use it. Tensors are [head, position, feature], and `scale` includes log2(e)."""

import triton
import triton.language as tl


@triton.jit
def softmax_start(M: tl.constexpr, D: tl.constexpr):
    """The running maximum, sum of weights and weighted sum of values, before any key."""
    return tl.full((M,), -1e30, tl.float32), tl.zeros((M,), tl.float32), tl.zeros((M, D), tl.float32)


@triton.jit
def softmax_step(scores, values, largest, sums, total):
    """The same three, after one more tile of keys."""
    raised = tl.maximum(largest, tl.max(scores, 1))
    weights = tl.exp2(scores - raised[:, None])
    decay = tl.exp2(largest - raised)
    total = tl.dot(weights.to(values.dtype), values, total * decay[:, None])
    return raised, sums * decay + tl.sum(weights, 1), total


@triton.jit
def attention_causal(q, k, v, out, scale, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    """Four query heads share each key head. Only the tiles on the diagonal are masked, in a loop of their own."""
    first = tl.program_id(0) * M
    rows = first + tl.arange(0, M)
    features = tl.arange(0, D)[None, :]
    own = (tl.program_id(1) * length + rows)[:, None] * D + features
    tile = (tl.program_id(1) // 4 * length + tl.arange(0, N))[:, None] * D + features
    queries = tl.load(q + own)
    largest, sums, total = softmax_start(M, D)
    for start in range(0, first, N):
        scores = tl.dot(queries, tl.trans(tl.load(k + start * D + tile))) * scale
        largest, sums, total = softmax_step(scores, tl.load(v + start * D + tile), largest, sums, total)
    for start in tl.range(first, first + M, N, num_stages=1):
        scores = tl.dot(queries, tl.trans(tl.load(k + start * D + tile))) * scale
        scores = tl.where(rows[:, None] >= start + tl.arange(0, N)[None, :], scores, float("-inf"))
        largest, sums, total = softmax_step(scores, tl.load(v + start * D + tile), largest, sums, total)
    tl.store(out + own, (total * (1.0 / sums)[:, None]).to(queries.dtype))


@triton.jit
def attention_window(q, k, v, out, starts, slopes, scale, window, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    """Sequences of any lengths, end to end. A query sees the last `window` keys, with a bias for their distance."""
    begin = tl.load(starts + tl.program_id(1))
    length = tl.load(starts + tl.program_id(1) + 1) - begin
    slope = tl.load(slopes + tl.program_id(1))
    first = tl.program_id(0) * M
    rows = first + tl.arange(0, M)
    features = tl.arange(0, D)[None, :]
    own = (begin + rows)[:, None] * D + features
    queries = tl.load(q + own, (rows < length)[:, None], 0.0)
    largest, sums, total = softmax_start(M, D)
    for start in range(tl.maximum(first - window, 0) // N * N, tl.minimum(first + M, length), N):
        places = start + tl.arange(0, N)
        tile, present = (begin + places)[:, None] * D + features, (places < length)[:, None]
        distance = rows[:, None] - places[None, :]
        scores = tl.dot(queries, tl.trans(tl.load(k + tile, present, 0.0))) * scale - slope * distance
        scores = tl.where((distance >= 0) & (distance < window), scores, float("-inf"))
        largest, sums, total = softmax_step(scores, tl.load(v + tile, present, 0.0), largest, sums, total)
    tl.store(out + own, (total / sums[:, None]).to(queries.dtype), (rows < length)[:, None])


@triton.jit
def attention_scaled(q, k, v, out, q_scales, k_scales, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    """8-bit queries and keys, with a scale for each query and each tile of keys. V is [feature, position]."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    features = tl.arange(0, D)
    queries = tl.load(q + rows[:, None] * D + features[None, :])
    row_scale = tl.load(q_scales + rows)
    largest, sums, total = softmax_start(M, D)
    for step in range(length // N):
        places = step * N + tl.arange(0, N)
        products = tl.dot(queries, tl.load(k + places[None, :] * D + features[:, None]))
        scores = products.to(tl.float32) * (row_scale * tl.load(k_scales + step))[:, None]
        values = tl.load(v + features[None, :] * length + places[:, None])
        largest, sums, total = softmax_step(scores, values, largest, sums, total)
    tl.store(out + rows[:, None] * D + features[None, :], (total / sums[:, None]).to(out.dtype.element_ty))
