// C = A B in other types than f16, for a tile of M x N and K at a time. Both inputs are contiguous along K, and `pitch`
// counts A's chunks of 16 bytes. Each kernel is compiled alone, with its name defined in capitals.
#include "gpu.h"

// Runs `step` for each K, with that part of A and of B in LDS, while the next part is on its way.
template <class Chunk, int CHUNKS, class Step>
DEVICE void for_each_stage(const Chunk *a, const Chunk *b, unsigned pitch, Step step) {
  SHARED Tile<Chunk, M, CHUNKS> left;
  SHARED Tile<Chunk, N, CHUNKS> right;
  InFlight<Chunk, M, CHUNKS> next_left;
  InFlight<Chunk, N, CHUNKS> next_right;
  next_left.fetch(a, pitch);
  next_right.fetch(b, pitch);
  ROLLED for (unsigned stage = 0; stage < pitch / CHUNKS; stage++) {
    synchronise();
    next_left.put(left);
    next_right.put(right);
    synchronise();
    unsigned ahead = smaller((stage + 1) * CHUNKS, pitch - CHUNKS);
    next_left.fetch(a + ahead, pitch);
    next_right.fetch(b + ahead, pitch);
    step(left, right, stage);
  }
}

#ifdef HIP_GEMM_F64
using double2 = vector<double, 2>;

// C = alpha A B + beta C. Unlike the others, the f64 MFMA gives a lane every fourth column.
KERNEL(256)
hip_gemm_f64(const double2 *a, const double2 *b, double *c, double alpha, double beta, unsigned pitch, unsigned width) {
  using Place = Sums<M / 32, N / 32>;
  vector<double, 4> sums[M / 32][N / 32] = {};
  auto step = [&](auto &left, auto &right, unsigned) {
    UNROLL for (int k = 0; k < K / 2; k += 4)
      UNROLL for (int part = 0; part < 2; part++)
        UNROLL for (int i = 0; i < M / 32; i++)
          UNROLL for (int j = 0; j < N / 32; j++) {
            double2 row = left.at(i, Place::row(), k + quarter());
            double2 column = right.at(j, Place::column(), k + quarter());
            sums[i][j] = __builtin_amdgcn_mfma_f64_16x16x4f64(column[part], row[part], sums[i][j], 0, 0, 0);
          }
  };
  for_each_stage<double2, K / 2>(a + group_x() * M * pitch, b + group_y() * N * pitch, pitch, step);
  c += (group_x() * M + Place::row()) * width + group_y() * N + wave() % 2 * (N / 2) + quarter();
  UNROLL for (int i = 0; i < M / 32; i++)
    UNROLL for (int j = 0; j < N / 8; j++) {
      double &own = c[16 * i * width + 4 * j];
      own = alpha * sums[i][j / 4][j % 4] + beta * own;
    }
}
#endif

#ifdef HIP_GEMM_FP8
// 16 x 16 x 128 in fp8, from two chunks of each row.
DEVICE float4 multiply_fp8(int4 a_low, int4 a_high, int4 b_low, int4 b_high) {
  auto a = __builtin_shufflevector(a_low, a_high, 0, 1, 2, 3, 4, 5, 6, 7);
  auto b = __builtin_shufflevector(b_low, b_high, 0, 1, 2, 3, 4, 5, 6, 7);
  float4 sum = {};
#ifdef __gfx950__
  return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(a, b, sum, 0, 0, 0, 0, 0, 0);
#else
  auto a_parts = __builtin_bit_cast(vector<long, 4>, a), b_parts = __builtin_bit_cast(vector<long, 4>, b);
  UNROLL for (int i = 0; i < 4; i++)
    sum = __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8(a_parts[i], b_parts[i], sum, 0, 0, 0);
  return sum;
#endif
}

// At each step along K, there is a scale for each row of A and for the whole tile of B.
KERNEL(256)
hip_gemm_fp8(const int4 *a, const int4 *b, half *c, const float *__restrict a_scales, const float *__restrict b_scales,
             unsigned pitch, unsigned width) {
  static_assert(K == 128);
  Sums<M / 32, N / 32> sums;
  unsigned steps = pitch / 8, low = quarter(), high = low + 4;
  auto step = [&](auto &left, auto &right, unsigned stage) {
    UNROLL for (int i = 0; i < M / 32; i++) {
      unsigned row = group_x() * M + sums.row() + 16 * i;
      float scale = a_scales[row * steps + stage] * b_scales[group_y() * steps + stage];
      UNROLL for (int j = 0; j < N / 32; j++)
        sums.blocks[i][j] += scale * multiply_fp8(right.at(j, sums.column(), low), right.at(j, sums.column(), high),
                                                  left.at(i, sums.row(), low), left.at(i, sums.row(), high));
    }
  };
  for_each_stage<int4, 8>(a + group_x() * M * pitch, b + group_y() * N * pitch, pitch, step);
  sums.store(c + group_x() * M * width + group_y() * N, width);
}
#endif

#ifdef HIP_EXPERTS
// One layer of a mixture of experts in int8. Each M rows of A share an expert, and atomics add them to their tokens.
KERNEL(256)
hip_experts(const int4 *a, const int4 *weights, float *out, const unsigned *experts, const unsigned *tokens,
            const float *routing, unsigned pitch, unsigned width) {
  using Place = Sums<M / 32, N / 32>;
  int4 sums[M / 32][N / 32] = {};
  auto step = [&](auto &left, auto &right, unsigned) {
    UNROLL for (int k = 0; k < K / 16; k += 4)
      UNROLL for (int i = 0; i < M / 32; i++)
        UNROLL for (int j = 0; j < N / 32; j++) {
          int4 row = left.at(i, Place::row(), k + quarter()), column = right.at(j, Place::column(), k + quarter());
#ifdef __gfx950__
          sums[i][j] = __builtin_amdgcn_mfma_i32_16x16x64_i8(column, row, sums[i][j], 0, 0, 0);
#else
          auto rows = __builtin_bit_cast(vector<long, 2>, row), columns = __builtin_bit_cast(vector<long, 2>, column);
          UNROLL for (int part = 0; part < 2; part++)
            sums[i][j] = __builtin_amdgcn_mfma_i32_16x16x32_i8(columns[part], rows[part], sums[i][j], 0, 0, 0);
#endif
        }
  };
  const int4 *own = weights + ((unsigned long)experts[group_x()] * width + group_y() * N) * pitch;
  for_each_stage<int4, K / 16>(a + group_x() * M * pitch, own, pitch, step);
  UNROLL for (int i = 0; i < M / 32; i++) {
    unsigned place = group_x() * M + Place::row() + 16 * i;
    float *row = out + tokens[place] * width + group_y() * N + Place::held_column(), share = routing[place];
    UNROLL for (int j = 0; j < N / 8; j++) add_atomically(&row[j / 4 * 16 + j % 4], share * sums[i][j / 4][j % 4]);
  }
}
#endif

#ifdef HIP_GEMM_INT4
// Eight weights from 0 to 15, of which 2 i and 2 i + 1 are at bits 4 i and 16 + 4 i. Setting the bits of 1024.0 turns
// such a pair into two halves without a conversion.
DEVICE half8 dequantise(int word, half zero, half scale) {
  half8 weights;
  UNROLL for (int i = 0; i < 4; i++) {
    half2 pair = (__builtin_bit_cast(half2, (word >> 4 * i & 0x000f000f) | 0x64006400) - (zero + (half)1024)) * scale;
    weights[2 * i] = pair.x;
    weights[2 * i + 1] = pair.y;
  }
  return weights;
}

// For a few rows. A goes through LDS, and each wave reads its own columns of B straight into registers.
// Each run of K weights has a zero point and a scale.
KERNEL(256)
hip_gemm_int4(const half8 *__restrict a, const int4 *__restrict b, half *c, const half2 *__restrict runs,
              unsigned pitch, unsigned width) {
  static_assert(K == 128);
  constexpr int DOWN = M / 16, ACROSS = N / 64;
  SHARED Tile<half8, M, 16> left[2];
  InFlight<half8, M, 16> next_left;
  Sums<DOWN, ACROSS, 4> sums;
  unsigned steps = pitch / 16;
  int4 words[ACROSS], next_words[ACROSS];
  half2 run[ACROSS], next_run[ACROSS];
  auto fetch = [&](unsigned step) {
    next_left.fetch(a + group_x() * M * pitch + 16 * step, pitch);
    UNROLL for (int j = 0; j < ACROSS; j++) {
      unsigned own = (group_y() * N + sums.column() + 16 * j) * steps + step;
      next_words[j] = __builtin_nontemporal_load(&b[4 * own + quarter()]);
      next_run[j] = runs[own];
    }
  };
  fetch(0);
  ROLLED for (unsigned step = 0; step < steps; step++) {
    next_left.put(left[step % 2]);
    UNROLL for (int j = 0; j < ACROSS; j++) words[j] = next_words[j], run[j] = next_run[j];
    synchronise();
    fetch(smaller(step + 1, steps - 1));
    UNROLL for (int k = 0; k < 4; k++)
      UNROLL for (int j = 0; j < ACROSS; j++) {
        half8 weights = dequantise(words[j][k], run[j].x, run[j].y);
        UNROLL for (int i = 0; i < DOWN; i++)
          sums.blocks[i][j] = multiply(weights, left[step % 2].at(i, sums.row(), quarter() * 4 + k), sums.blocks[i][j]);
      }
  }
  sums.store(c + group_x() * M * width + group_y() * N, width);
}
#endif
