"""Attention for serving: over a paged cache, and with latent keys (MLA). `scale` includes log2(e)."""

import triton
import triton.language as tl
from masked_attention import softmax_start, softmax_step

PAGE = tl.constexpr(16)  # positions in one page of the cache
ROTARY = tl.constexpr(64)  # the features of a latent key that carry its position


@triton.jit
def paged_prefill(q, k, v, out, pages, scale, cached, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    """Causal, for new queries that follow `cached` positions. Their own keys are in the cache already."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    features = tl.arange(0, D)[None, :]
    queries = tl.load(q + rows[:, None] * D + features)
    end = cached + (tl.program_id(0) + 1) * M
    largest, sums, total = softmax_start(M, D)
    for start in range(0, end, N):
        places = start + tl.arange(0, N)
        slots = tl.load(pages + places // PAGE, places < end, 0) * PAGE + places % PAGE
        scores = tl.dot(queries, tl.trans(tl.load(k + slots[:, None] * D + features))) * scale
        scores = tl.where(cached + rows[:, None] >= places[None, :], scores, float("-inf"))
        largest, sums, total = softmax_step(scores, tl.load(v + slots[:, None] * D + features), largest, sums, total)
    tl.store(out + rows[:, None] * D + features, (total / sums[:, None]).to(queries.dtype))


@triton.jit
def paged_split_decode(
    q, k, v, out, log_sums, pages, scale, length, share, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr
):
    """M heads of one token, over a `share` of a cache that may be in 8 bits. `log_sums` lets the shares be merged."""
    heads = tl.arange(0, M)
    features = tl.arange(0, D)[None, :]
    queries = tl.load(q + heads[:, None] * D + features)
    begin = tl.program_id(0) * share
    end = tl.minimum(begin + share, length)
    largest, sums, total = softmax_start(M, D)
    for start in range(begin, end, N):
        places = start + tl.arange(0, N)
        tile = (tl.load(pages + places // PAGE, places < end, 0) * PAGE + places % PAGE)[:, None] * D + features
        keys = tl.load(k + tile, cache_modifier=".cg").to(queries.dtype)
        values = tl.load(v + tile, cache_modifier=".cg").to(queries.dtype)
        scores = tl.where((places < end)[None, :], tl.dot(queries, tl.trans(keys)) * scale, float("-inf"))
        largest, sums, total = softmax_step(scores, values, largest, sums, total)
    rows = tl.program_id(0) * M + heads
    tl.store(log_sums + rows, largest + tl.log2(sums))
    tl.store(out + rows[:, None] * D + features, total / sums[:, None])


@triton.jit
def mla_decode(q, cache, out, slots, scale, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    """M heads of one token. Each position caches a latent of D, which is both key and value, and a rotary key."""
    heads = tl.program_id(0) * M + tl.arange(0, M)
    features, rotary = tl.arange(0, D)[None, :], D + tl.arange(0, ROTARY)[None, :]
    queries = tl.load(q + heads[:, None] * (D + ROTARY) + features)
    rotary_queries = tl.load(q + heads[:, None] * (D + ROTARY) + rotary)
    largest, sums, total = softmax_start(M, D)
    for start in range(0, length, N):
        places = start + tl.arange(0, N)
        entries = cache + tl.load(slots + places, places < length, 0)[:, None] * (D + ROTARY)
        latents = tl.load(entries + features)
        scores = tl.dot(queries, tl.trans(latents), tl.dot(rotary_queries, tl.trans(tl.load(entries + rotary))))
        scores = tl.where((places < length)[None, :], scores * scale, float("-inf"))
        largest, sums, total = softmax_step(scores, latents, largest, sums, total)
    tl.store(out + heads[:, None] * D + features, (total / sums[:, None]).to(queries.dtype))


@triton.jit
def mla_prefill(q, k, k_rotary, v, out, scale, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    """Causal, with the latents expanded to a key and a value of D for each head. The heads share the rotary keys."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    head = tl.program_id(1) * length
    features, rotary = tl.arange(0, D)[None, :], tl.arange(0, ROTARY)[None, :]
    own = q + (head + rows)[:, None] * (D + ROTARY)
    queries, rotary_queries = tl.load(own + features), tl.load(own + D + rotary)
    largest, sums, total = softmax_start(M, D)
    for start in range(0, (tl.program_id(0) + 1) * M, N):
        places = start + tl.arange(0, N)
        tile = (head + places)[:, None] * D + features
        scores = tl.dot(rotary_queries, tl.trans(tl.load(k_rotary + places[:, None] * ROTARY + rotary)))
        scores = tl.dot(queries, tl.trans(tl.load(k + tile)), scores) * scale
        scores = tl.where(rows[:, None] >= places[None, :], scores, float("-inf"))
        largest, sums, total = softmax_step(scores, tl.load(v + tile), largest, sums, total)
    tl.store(out + (head + rows)[:, None] * D + features, (total / sums[:, None]).to(queries.dtype))
