"""Reductions and scans along rows, N columns at a time."""

import triton
import triton.language as tl


@triton.jit
def cross_entropy(logits, labels, losses, width, N: tl.constexpr):
    """The loss of one row of any width, in one pass."""
    row = logits + tl.program_id(0) * width
    largest, total = -1e30, 0.0
    for start in range(0, width, N):
        columns = start + tl.arange(0, N)
        scores = tl.load(row + columns, columns < width, float("-inf")).to(tl.float32)
        raised = tl.maximum(largest, tl.max(scores, 0))
        total = total * tl.exp(largest - raised) + tl.sum(tl.exp(scores - raised), 0)
        largest = raised
    chosen = tl.load(row + tl.load(labels + tl.program_id(0))).to(tl.float32)
    tl.store(losses + tl.program_id(0), largest + tl.log(total) - chosen)


@triton.jit
def one_after_another(first_decay, first_input, second_decay, second_input):
    return first_decay * second_decay, first_input * second_decay + second_input


@triton.jit
def selective_scan(x, steps, rates, into, out_of, out, length, S: tl.constexpr, N: tl.constexpr):
    """One channel of a state-space layer with S states: h = exp2(step rate) h + step x into, and out = h . out_of."""
    states = tl.arange(0, S)[:, None]
    rate = tl.load(rates + tl.program_id(0) * S + states)
    carried = tl.zeros((S, 1), tl.float32)
    for start in range(0, length, N):
        times = start + tl.arange(0, N)
        own, shared = tl.program_id(0) * length + times, states * length + times[None, :]
        step = tl.load(steps + own).to(tl.float32)
        added = (step * tl.load(x + own))[None, :] * tl.load(into + shared)
        decay, state = tl.associative_scan((tl.exp2(step[None, :] * rate), added), 1, one_after_another)
        state += decay * carried
        tl.store(out + own, tl.sum(state * tl.load(out_of + shared), 0).to(out.dtype.element_ty))
        carried = tl.sum(tl.where(tl.arange(0, N)[None, :] == N - 1, state, 0.0), 1, keep_dims=True)
