"""The Triton kernels, in Triton's interpreter, with small tiles."""

from dataclasses import dataclass

import attention as plain
import backward
import cached_attention
import experts
import gemm
import gemm_variants
import layers
import masked_attention
import numpy as np
import pytest
import reductions
import reference
import triton.language as tl
from reference import LOG2_E, close, fp8, integers, mxfp4, nibbles, normal, positive, product, sigmoid, zeros
from triton.runtime import interpreter

GEMM, ATTENTION = {"M": 16, "N": 32, "K": 32}, {"M": 32, "N": 16, "D": 32}
SCALE = 0.25
CAUSAL = np.tri(64, dtype=bool)


@dataclass
class Pointer:
    """Stands in for a PyTorch tensor."""

    array: np.ndarray
    dtype: object

    def data_ptr(self):
        return self.array.ctypes.data


@pytest.fixture(autouse=True)
def arrays_stay_in_place(monkeypatch):
    def converted(self, arguments, constants):
        pointers = (Pointer(x, str(x.dtype)) if isinstance(x, np.ndarray) else x for x in arguments)
        return list(pointers), constants

    monkeypatch.setattr(interpreter.GridExecutor, "_init_args_hst", converted)
    monkeypatch.setattr(interpreter.GridExecutor, "_restore_args_dev", lambda *_: None)


@pytest.fixture(autouse=True)
def fp8_rounds_to_the_nearest(monkeypatch):
    """The interpreter loses the carry when a number rounds up to a power of two, so it is given one already rounded."""
    convert = interpreter._convert_float

    def rounded_first(numbers, source, target, mode):
        if target == tl.float8e4nv:
            fraction, exponent = np.frexp(numbers)
            numbers = np.ldexp(np.round(fraction * 16) / 16, exponent)
        return convert(numbers, source, target, mode)

    monkeypatch.setattr(interpreter, "_convert_float", rounded_first)


def e4m3(array):
    return Pointer(array, tl.float8e4nv)


def turned(matrix):
    return np.ascontiguousarray(matrix.T)


def test_gemm():
    a, b, c = normal(32, 96), normal(64, 96), zeros(32, 64)
    gemm.gemm[2, 2](a, b, c, 96, 96, 96, 64, **GEMM)
    close(c, product(a, b))


def test_gemm_ragged():
    a, b, bias, c = normal(150, 70), normal(50, 70), normal(50), zeros(150, 50)
    gemm_variants.gemm_ragged[20,](a, turned(b), c, bias, 150, 50, 70, **GEMM)
    close(c, np.maximum(product(a, b) + bias, 0))


def test_gemm_split():
    a, b, c = normal(32, 128), normal(64, 128), zeros(32, 64, dtype="f4")
    gemm_variants.gemm_split[2, 2, 2](a, b, c, zeros(4, dtype="i4"), 64, 128, 64, **GEMM)
    close(c, product(a, b))


def test_gemm_persistent():
    a, b, c = normal(64, 64), normal(64, 64), zeros(64, 64)
    gemm_variants.gemm_persistent[3,](a, b, c, 64, 64, 64, **GEMM)
    close(c, product(a, b) * sigmoid(1.702 * product(a, b)))


def test_gated_mlp():
    x, gate, up, out = normal(32, 64), normal(64, 64), normal(64, 64), zeros(32, 64)
    layers.gated_mlp[2, 2](x, turned(gate), turned(up), out, 64, 64, **GEMM)
    close(out, product(x, gate) * sigmoid(product(x, gate)) * product(x, up))


def test_gemm_block_scaled():
    (a, left), (b, right), c = fp8(32, 96), fp8(64, 96), zeros(32, 64)
    a_scales, b_scales = positive(32, 3), positive(2, 3)
    gemm.gemm_block_scaled[2, 2](e4m3(a), e4m3(b), c, a_scales, b_scales, 96, 96, 64, **GEMM)
    close(c, product(left * a_scales.repeat(32, 1), right * b_scales.repeat(32, 1).repeat(32, 0)))


def test_gemm_mxfp4():
    (a, a_scales, left), (b, b_scales, right), c = mxfp4(32, 128), mxfp4(64, 128), zeros(32, 64)
    gemm.gemm_mxfp4[2, 2](a, b, c, a_scales, b_scales, 128, 64, 4, 64, M=16, N=32, K=64)
    close(c, product(left, right))


def test_gemm_dequantise():
    a, b, scales, c = normal(32, 96), integers(0, 256, 64, 48, dtype="u1"), normal(3, 64), zeros(32, 64)
    gemm.gemm_dequantise[2, 2](a, b, c, scales, 96, 96, 64, **GEMM)
    close(c, product(a, (nibbles(b) - 8) * scales.T.repeat(32, 1)))


def test_gemm_zero_points():
    a, scales, c = normal(32, 256), normal(2, 64), zeros(32, 64)
    b, points = integers(0, 2**32, 256, 8), integers(0, 2**32, 2, 8)
    gemm_variants.gemm_zero_points[2, 2](a, b, c, scales, points, 64, 256, **GEMM)
    close(c, a @ ((nibbles(b) - nibbles(points).repeat(128, 0)) * scales.repeat(128, 0)))


def test_gemm_quantising():
    a, (b, right), scales, c = normal(16, 96), fp8(256, 96), positive(2, 3), zeros(16, 256)
    gemm_variants.gemm_quantising[1, 8](a, e4m3(b), c, scales, 256, 96, **GEMM)
    close(c, product(a, right * scales.repeat(128, 0).repeat(32, 1)), 0.05)  # A is rounded to three bits


def test_attention():
    (q, k, v), out, log_sums = normal(3, 64, 32), zeros(64, 32), zeros(64, dtype="f4")
    plain.attention[2,](q, k, v, out, log_sums, SCALE * LOG2_E, 64, **ATTENTION)
    close(out, reference.attention(q, k, v, SCALE))
    close(log_sums, reference.attention_backward(q, k, v, out, SCALE)[0])


def test_attention_causal():
    q, (k, v), out = normal(8, 64, 32), normal(2, 2, 64, 32), zeros(8, 64, 32)
    masked_attention.attention_causal[2, 8](q, k, v, out, SCALE * LOG2_E, 64, **ATTENTION)
    close(out, [reference.attention(q[h], k[h // 4], v[h // 4], SCALE, CAUSAL) for h in range(8)])


def test_attention_window():
    (q, k, v), out = normal(3, 110, 32), zeros(110, 32)
    starts, slopes = np.array([0, 21, 110], "i4"), np.array([0.1, 0.2], "f4")
    masked_attention.attention_window[3, 2](q, k, v, out, starts, slopes * LOG2_E, SCALE * LOG2_E, 25, **ATTENTION)
    for own, slope in zip(map(np.arange, starts, starts[1:]), slopes, strict=True):
        distance = own[:, None] - own
        scores = product(q[own], k[own]) * SCALE - slope * distance
        close(out[own], reference.softmax(scores, (distance >= 0) & (distance < 25)) @ v[own])


def test_attention_scaled():
    (q, queries), (k, keys), (v, values) = fp8(64, 32), fp8(64, 32), fp8(32, 64)
    q_scales, k_scales, out = positive(64) / 8, positive(2), zeros(64, 32)
    masked_attention.attention_scaled[2,](e4m3(q), e4m3(k), e4m3(v), out, q_scales, k_scales, 64, M=32, N=32, D=32)
    scaled = queries * q_scales[:, None], keys * k_scales.repeat(32)[:, None]
    close(out, reference.attention(*scaled, values.T, 1 / LOG2_E), 0.05)  # the weights are rounded to three bits


def test_linear_attention():
    (q, k, v), out, chunk = normal(3, 64, 32), zeros(64, 32), np.arange(64) // 16
    layers.linear_attention[1,](q, k, v, out, 0.5, 64, N=16, D=32)
    close(out, (product(q, k) * CAUSAL * 0.5 ** np.maximum(chunk[:, None] - chunk - 1, 0)) @ v)


@pytest.fixture
def cache():
    """Keys and values in pages of 16, a page table, and the same keys and values in their true order."""
    (k, v), pages = normal(2, 6, 16, 32), np.array([3, 0, 5, 1, 4], "i4")
    return k, v, pages, k[pages].reshape(80, 32), v[pages].reshape(80, 32)


def test_paged_decode(cache):
    (k, v, pages, keys, values), q, out = cache, normal(32, 32), zeros(32, 32)
    layers.paged_decode[1,](q, k, v, out, pages, 70, **ATTENTION)
    close(out, reference.softmax(8 * np.tanh(product(q, keys[:70]) / 8)) @ values[:70])


def test_paged_prefill(cache):
    (k, v, pages, keys, values), q, out = cache, normal(64, 32), zeros(64, 32)
    cached_attention.paged_prefill[2,](q, k, v, out, pages, SCALE * LOG2_E, 11, M=32, N=32, D=32)
    close(out, reference.attention(q, keys, values, SCALE, np.tri(64, 80, 11, bool)))


def test_paged_split_decode(cache):
    (k, v, pages, keys, values), q = cache, normal(32, 32)
    out, log_sums = zeros(2, 32, 32, dtype="f4"), zeros(2, 32, 1, dtype="f4")
    cached_attention.paged_split_decode[2,](q, k, v, out, log_sums, pages, SCALE * LOG2_E, 70, 48, **ATTENTION)
    close((out * 2**log_sums).sum(0) / (2**log_sums).sum(0), reference.attention(q, keys[:70], values[:70], SCALE))


def test_mla_decode():
    q, latents, slots, out = normal(64, 96), normal(60, 96), integers(0, 60, 41), zeros(64, 32)
    cached_attention.mla_decode[2,](q, latents, out, slots, SCALE * LOG2_E, 41, **ATTENTION)
    close(out, reference.attention(q, latents[slots], latents[slots, :32], SCALE))


def test_mla_prefill():
    q, (k, v), rotary, out = normal(2, 64, 96), normal(2, 2, 64, 32), normal(64, 64), zeros(2, 64, 32)
    cached_attention.mla_prefill[2, 2](q, k, rotary, v, out, SCALE * LOG2_E, 64, **ATTENTION)
    close(out, [reference.attention(q[h], np.hstack([k[h], rotary]), v[h], SCALE, CAUSAL) for h in range(2)])


def test_attention_backward_kv_and_q():
    inputs, gradients = normal(4, 64, 32), zeros(3, 64, 32)
    log_sums, deltas, *wanted = reference.attention_backward(*inputs, SCALE)
    plain.attention_backward_q[2,](*inputs, gradients[0], log_sums, deltas, SCALE * LOG2_E, 64, **ATTENTION)
    plain.attention_backward_kv[4,](*inputs, *gradients[1:], log_sums, deltas, SCALE * LOG2_E, 64, **ATTENTION)
    close(gradients, wanted)


def test_attention_backward_causal():
    inputs, gradients = normal(4, 64, 32), [zeros(64, 32, dtype="f4"), *zeros(2, 64, 32)]
    log_sums, deltas, *wanted = reference.attention_backward(*inputs, SCALE, CAUSAL)
    backward.attention_backward_causal[4,](*inputs, *gradients, log_sums, deltas, SCALE * LOG2_E, 64, **ATTENTION)
    close(gradients, wanted)


def test_linear_backward():
    x, (before, d_out) = normal(96, 32), normal(2, 96, 64)
    d_weights, d_bias = zeros(32, 64, dtype="f4"), zeros(64, dtype="f4")
    backward.linear_backward[2, 2](x, before, d_out, d_weights, d_bias, 96, 32, 64, **GEMM)
    above, below = before.astype(float) + 1e-5, before.astype(float) - 1e-5
    d_before = d_out * (above * sigmoid(above) - below * sigmoid(below)) / 2e-5
    close(d_weights, x.T @ d_before)
    close(d_bias, d_before.sum(0))


def test_convolution_and_its_backward_pass():
    x, filters, out = normal(8, 8, 32), normal(3, 3, 32, 64), zeros(8, 8, 64)
    patches = reference.patches(np.pad(x, [(1, 1), (1, 1), (0, 0)]), 3)
    layers.convolution[4, 2](x, filters, out, 8, 32, 64, **GEMM)
    close(out, np.einsum("yxcij,ijcn->yxn", patches, filters))
    d_filters = zeros(3, 3, 32, 64, dtype="f4")
    backward.convolution_backward[2, 2, 9](x, out, d_filters, 8, 32, 64, **GEMM)
    close(d_filters, np.einsum("yxcij,yxn->ijcn", patches, out))


def test_rms_norm_backward():
    def forward(x):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)

    (x, d_out), gains, d_x, d_gains = normal(2, 5, 32), normal(32), zeros(5, 32), zeros(32, dtype="f4")
    backward.rms_norm_backward[2,](x, gains, d_out, d_x, d_gains, 5, N=32)
    slopes = [(forward(x + step) - forward(x - step)) / 2e-5 for step in np.eye(32) * 1e-5]
    close(d_x, np.einsum("irj,rj,j->ri", slopes, d_out, gains))
    close(d_gains, (forward(x.astype(float)) * d_out).sum(0))


TOKENS, EXPERTS = np.array([*range(20, 4, -1), *range(9), *[-1] * 7], "i4"), np.array([2, 0], "i4")


def routed(rows, weights):
    """Each of the 25 rows that has a token, times its expert."""
    return np.einsum("rk,rnk->rn", rows[:25].astype(float), weights[EXPERTS.repeat(16)[:25]])


def test_experts_int8():
    x, weights = integers(-99, 99, 32, 64, dtype="i1"), integers(-99, 99, 3, 64, 64, dtype="i1")
    tokens, out = np.arange(31, -1, -1, dtype="i4"), zeros(32, 64, dtype="i4")
    layers.experts_int8[2, 2](x, weights, out, tokens, EXPERTS, 64, 64, **GEMM)
    close(out[tokens[:25]], routed(x[tokens], weights), 0)


def test_experts_gated():
    x, weights, out = normal(21, 96), normal(3, 2, 64, 96), zeros(32, 64)
    experts.experts_gated[2, 2](x, weights, out, TOKENS, EXPERTS, 64, 96, **GEMM)
    gate, up = (routed(x[TOKENS], weights[:, part]) for part in range(2))
    close(out[:25], gate * sigmoid(gate) * up)


def test_experts_combine():
    (x, rows), (weights, values), out = fp8(32, 96), fp8(3, 64, 96), zeros(21, 64, dtype="f4")
    scales, routing, wanted = (positive(32, 3), positive(3, 64, 3)), positive(32), zeros(21, 64, dtype=float)
    experts.experts_combine[2, 2](e4m3(x), e4m3(weights), out, *scales, TOKENS, EXPERTS, routing, 64, 96, **GEMM)
    parts = routed(rows * scales[0].repeat(32, -1), values * scales[1].repeat(32, -1))
    np.add.at(wanted, TOKENS[:25], parts * routing[:25, None])
    close(out, wanted)


def test_experts_mxfp4():
    (x, rows), (weights, scales, values), out = fp8(21, 128), mxfp4(3 * 64, 128), zeros(32, 64)
    experts.experts_mxfp4[2, 2](e4m3(x), weights, out, scales, TOKENS, EXPERTS, 64, 128, M=16, N=32, K=64)
    close(out[:25], routed(rows[TOKENS], values.reshape(3, 64, 128)))


def test_softmax_and_layer_norm():
    x, (gains, biases), out = normal(3, 64), normal(2, 64), zeros(3, 64)
    plain.softmax[3,](x, out, N=64)
    close(out, reference.softmax(x.astype(float)))
    layers.layer_norm[3,](x, gains, biases, out, N=64)
    close(out, (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * gains + biases)


def test_cross_entropy():
    logits, labels, losses = normal(3, 150), integers(0, 150, 3), zeros(3, dtype="f4")
    reductions.cross_entropy[3,](logits, labels, losses, 150, N=64)
    close(losses, -np.log(reference.softmax(logits.astype(float))[range(3), labels]))


def test_selective_scan():
    x, steps, rates, (into, out_of) = normal(2, 48), positive(2, 48, dtype="f2"), -positive(2, 4) / 8, normal(2, 4, 48)
    out, state = zeros(2, 48), np.zeros((2, 4))
    reductions.selective_scan[2,](x, steps, rates, into, out_of, out, 48, S=4, N=16)
    wanted = []
    for time in range(48):
        step = steps[:, time, None].astype(float)
        state = 2 ** (step * rates) * state + step * x[:, time, None] * into[:, time]
        wanted.append(state @ out_of[:, time])
    close(out.T, wanted)
