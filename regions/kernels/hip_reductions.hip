// Reductions across lanes, with DPP. Each kernel is compiled alone, with its name defined in capitals.
#include "gpu.h"

// Combines the values of each row of 16 lanes, and gives every lane of the row the result.
template <class T, class Combine> DEVICE T across_row(T value, Combine combine) {
  constexpr int SWAP_NEIGHBOURS = 0xb1, SWAP_PAIRS = 0x4e, MIRROR_HALVES = 0x141, MIRROR = 0x140;
  value = combine(value, __builtin_amdgcn_update_dpp(value, value, SWAP_NEIGHBOURS, 15, 15, true));
  value = combine(value, __builtin_amdgcn_update_dpp(value, value, SWAP_PAIRS, 15, 15, true));
  value = combine(value, __builtin_amdgcn_update_dpp(value, value, MIRROR_HALVES, 15, 15, true));
  return combine(value, __builtin_amdgcn_update_dpp(value, value, MIRROR, 15, 15, true));
}

#ifdef HIP_RESIDUAL
// The residual r = b - A x in f64, and its norm. Each 16 lanes take M rows of A at a time, of N columns.
// The last workgroup to finish takes the root, so it must see what the others added.
KERNEL(256)
hip_residual(const double *__restrict a, const double *__restrict x, const double *__restrict b, double *__restrict r,
             double *squares, double *norm, unsigned *finished, unsigned share, unsigned groups) {
  unsigned column = thread() % 16;
  double own[N / 16], total = 0;
  UNROLL for (int i = 0; i < N / 16; i++) own[i] = x[16 * i + column];
  ROLLED for (unsigned done = 0; done < share; done += 16 * M) {
    unsigned first = group_x() * share + done + thread() / 16 * M;
    double kept = 0;
    UNROLL for (int row = 0; row < M; row++) {
      double sum = 0;
      UNROLL for (int i = 0; i < N / 16; i++) sum += a[(unsigned long)first * N + column + (row * N + 16 * i)] * own[i];
      sum = across_row(sum, [](double p, double q) { return p + q; });
      kept = column == row ? sum : kept;
    }
    if (column < M) {
      double left = r[first + column] = b[first + column] - kept;
      total += left * left;
    }
  }
  total = across_row(total, [](double p, double q) { return p + q; });
  if (column == 0) add_atomically(squares, total);
  synchronise();
  if (thread() == 0 && __hip_atomic_fetch_add(finished, 1, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_AGENT) == groups - 1)
    *norm = __builtin_sqrt(__hip_atomic_load(squares, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT));
}
#endif

#ifdef HIP_ROUTER
// A key holds a logit's bits, made to sort as an integer, above the expert's number.
DEVICE short sortable(short bits) { return bits < 0 ? bits ^ 0x7fff : bits; }
DEVICE int key_of(half logit, int expert) { return sortable(__builtin_bit_cast(short, logit)) * 256 + expert; }
DEVICE float logit_of(int key) { return __builtin_bit_cast(half, sortable(key >> 8)); }

// Sends each token to the TOP of its EXPERTS with the highest logits, weighted by a softmax over those, and counts each
// expert's tokens. 16 lanes take a token.
KERNEL(256)
hip_router(const half *__restrict logits, unsigned *__restrict chosen, float *__restrict weights, unsigned *counts,
           unsigned share) {
  static_assert(EXPERTS <= 256 && TOP <= 16);
  SHARED unsigned tally[256];
  unsigned column = thread() % 16;
  tally[thread()] = 0;
  synchronise();
  ROLLED for (unsigned done = 0; done < share; done += 16) {
    unsigned token = group_x() * share + done + thread() / 16;
    int keys[EXPERTS / 16], own = 0, highest = 0;
    UNROLL for (int i = 0; i < EXPERTS / 16; i++) {
      int expert = column * (EXPERTS / 16) + i;
      keys[i] = key_of(logits[token * EXPERTS + expert], expert);
    }
    UNROLL for (int rank = 0; rank < TOP; rank++) {
      int best = keys[0];
      UNROLL for (int i = 1; i < EXPERTS / 16; i++) best = keys[i] > best ? keys[i] : best;
      best = across_row(best, [](int p, int q) { return p > q ? p : q; });
      UNROLL for (int i = 0; i < EXPERTS / 16; i++) keys[i] = keys[i] == best ? -(1 << 30) : keys[i];
      highest = rank == 0 ? best : highest;
      own = column == rank ? best : own;
    }
    float weight = column < TOP ? __builtin_amdgcn_exp2f((logit_of(own) - logit_of(highest)) * 1.442695f) : 0;
    float sum = across_row(weight, [](float p, float q) { return p + q; });
    if (column < TOP) {
      chosen[token * TOP + column] = own & 255;
      weights[token * TOP + column] = weight / sum;
      add_atomically(&tally[own & 255], 1u);
    }
  }
  synchronise();
  if (thread() < EXPERTS) add_atomically(&counts[thread()], tally[thread()]);
}
#endif
