"""Random inputs, and what the kernels should compute, in f64."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

random = np.random.default_rng(0)
LOG2_E = float(np.log2(np.e))
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def normal(*shape, dtype=np.float16):
    return random.normal(size=shape).astype(dtype)


def positive(*shape, dtype=np.float32):
    return random.uniform(0.5, 1.5, shape).astype(dtype)


def integers(low, high, *shape, dtype=np.int32):
    return random.integers(low, high, shape).astype(dtype)


def zeros(*shape, dtype=np.float16):
    return np.zeros(shape, dtype)


def close(found, wanted, tolerance=0.005):
    np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * np.abs(wanted).max(), equal_nan=False)


def product(a, b):
    """Of two matrices that are both contiguous along K."""
    return a.astype(float) @ b.astype(float).T


def sigmoid(x):
    return 1 / (1 + np.exp(-np.clip(np.asarray(x, float), -700, 700)))


def softmax(scores, seen=True):
    weights = np.where(seen, np.exp(scores - np.max(scores, -1, keepdims=True)), 0)
    return weights / weights.sum(-1, keepdims=True)


def attention(q, k, v, scale, seen=True):
    return softmax(product(q, k) * scale, seen) @ v


def attention_backward(q, k, v, d_out, scale, seen=True):
    """The forward pass's log sums in base 2, its deltas, and the gradients of q, k and v."""
    scores = product(q, k) * scale
    weights = softmax(scores, seen)
    log_sums = np.log2((np.exp(scores) * seen).sum(1))
    deltas = (weights @ v * d_out).sum(1)
    d_scores = weights * (product(d_out, v) - deltas[:, None]) * scale
    return log_sums.astype(np.float32), deltas.astype(np.float32), d_scores @ k, d_scores.T @ q, weights.T @ d_out


def patches(image, side):
    """[row, column, channel] to [row, column, channel, down, across]."""
    return sliding_window_view(image.astype(float), (side, side), (0, 1))


def nibbles(packed):
    """Lowest first, along the last axis."""
    octets = packed.view(np.uint8)
    return np.stack([octets & 15, octets >> 4], -1).reshape(*packed.shape[:-1], -1).astype(int)


def mxfp4(rows, depth):
    """Packed numbers, their scales, and what they stand for."""
    packed, scales = integers(0, 256, rows, depth // 2, dtype="u1"), integers(125, 129, rows, depth // 32, dtype="u1")
    return packed, scales, E2M1[nibbles(packed)] * np.repeat(2.0 ** (scales.astype(int) - 127), 32, 1)


def fp8(*shape):
    """e4m3 bytes, and what they stand for."""
    sign, exponent, fraction = integers(0, 2, *shape), integers(4, 9, *shape), integers(0, 8, *shape)
    bits = sign << 7 | exponent << 3 | fraction
    return bits.astype(np.uint8), (1 - 2 * sign) * (1 + fraction / 8) * 2.0 ** (exponent - 7)
