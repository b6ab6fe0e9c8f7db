// Attention for one head of width D. K is [position, feature] and V is [feature, position]. `scale` includes log2(e).
// Scores are formed transposed, so that a lane holds one query's, and they feed the next MFMA without a shuffle.
// Each kernel is compiled alone, with its name defined in capitals.
#include "gpu.h"

#ifdef HIP_ATTENTION
// Each wave takes 32 of the M queries, N keys at a time. GROUPS, FENCES and IGLP choose a hint.
KERNEL(2 * M)
hip_attention(const half8 *__restrict q, const half8 *__restrict k, const half8 *__restrict v, half4 *out, float scale,
              unsigned length) {
  SHARED Tile<half8, N, D / 8> keys;
  SHARED Tile<half8, D, N / 8> values;
  InFlight<half8, N, D / 8, 2 * M> next_keys;
  InFlight<half8, D, N / 8, 2 * M> next_values;
  unsigned row = lane() % 32, upper = lane() / 32, query = group_x() * M + 32 * wave() + row;
  half8 queries[D / 16];
  UNROLL for (int d = 0; d < D / 16; d++) queries[d] = q[query * (D / 8) + 2 * d + upper];
  // With bits 2 and 3 of the key's row swapped, a lane's 16 scores are two runs of 8 neighbouring keys.
  unsigned key = (row & 19) | (row & 4) << 1 | (row & 8) >> 1;
  float16 total[D / 32] = {};
  float largest = -1e30f, sum = 0;
  next_keys.fetch(k, D / 8);
  next_values.fetch(v, length / 8);
  ROLLED for (unsigned start = N; start <= length; start += N) {
    synchronise();
    next_keys.put(keys);
    next_values.put(values);
    synchronise();
    next_keys.fetch(k + smaller(start, length - N) * (D / 8), D / 8);
    next_values.fetch(v + smaller(start, length - N) / 8, length / 8);
    float16 scores[N / 32] = {};
    UNROLL for (int d = 0; d < D / 16; d++)
      UNROLL for (int n = 0; n < N / 32; n++)
        scores[n] = multiply(keys.at(2 * n, key, 2 * d + upper), queries[d], scores[n]);
#ifdef FENCES
    __builtin_amdgcn_sched_barrier(SALU | LDS_READ);
#endif
    float highest = scores[0][0];
    UNROLL for (int i = 1; i < N / 2; i++) highest = __builtin_fmaxf(highest, scores[i / 16][i % 16]);
    float raised = __builtin_fmaxf(largest, scale * __builtin_fmaxf(highest, from_lane(highest, lane() ^ 32)));
    float decay = __builtin_amdgcn_exp2f(largest - raised);
    largest = raised;
    sum *= decay;
    UNROLL for (int d = 0; d < D / 32; d++) total[d] *= decay;
#ifdef FENCES
    __builtin_amdgcn_sched_barrier(0);
#endif
    UNROLL for (int n = 0; n < N / 16; n++) {
      half8 weights;
      UNROLL for (int i = 0; i < 8; i++) {
        float weight = __builtin_amdgcn_exp2f(scores[n / 2][n % 2 * 8 + i] * scale - raised);
        sum += weight;
        weights[i] = weight;
      }
      UNROLL for (int d = 0; d < D / 32; d++)
        total[d] = multiply(values.at(2 * d, row, 2 * n + upper), weights, total[d]);
    }
#if defined(GROUPS)
    // Each fragment is read two ahead of its MFMA, and each run of exponentials comes just before its use.
    __builtin_amdgcn_sched_group_barrier(LDS_READ, 2, 0);
    UNROLL for (int i = 0; i < 2 * (N / 32) * (D / 16); i++) {
      if (i >= N / 32 * (D / 16) && i % (D / 32) == 0) __builtin_amdgcn_sched_group_barrier(TRANS, 8, 0);
      __builtin_amdgcn_sched_group_barrier(MFMA, MFMAS_IN_MULTIPLY, 0);
      __builtin_amdgcn_sched_group_barrier(LDS_READ, 1, 0);
    }
#elif defined(IGLP)
    __builtin_amdgcn_iglp_opt(IGLP);
#endif
  }
  float inverse = 1 / (sum + from_lane(sum, lane() ^ 32));
  UNROLL for (int d = 0; d < D / 8; d++) {
    float4 part;
    UNROLL for (int i = 0; i < 4; i++) part[i] = total[d / 4][d % 4 * 4 + i] * inverse;
    out[query * (D / 4) + 2 * d + upper] = narrowed(part);
  }
}
#endif

#ifdef HIP_PAGED_DECODE
// One wave takes the 16 heads of one token through its pages of N positions, with no LDS. Its pages are full.
KERNEL(64)
hip_paged_decode(const half8 *__restrict q, const half8 *__restrict k, const half8 *__restrict v, half4 *out,
                 const unsigned *__restrict pages, float scale, unsigned count) {
  unsigned row = lane() % 16, head = 16 * group_x() + row;
  half8 queries[D / 32];
  UNROLL for (int d = 0; d < D / 32; d++) queries[d] = q[head * (D / 8) + 4 * d + quarter()];
  float4 total[D / 16] = {};
  float largest = -1e30f, sum = 0;
  ROLLED for (unsigned i = 0; i < count; i++) {
    unsigned long page = (unsigned long)pages[group_x() * count + i] * (N * D / 8);
    // The keys are dealt out so that each pair of blocks gives a lane 8 neighbours.
    float4 scores[N / 16] = {};
    UNROLL for (int n = 0; n < N / 16; n++) {
      const half8 *key = k + page + (n / 2 * 32 + row / 4 * 8 + n % 2 * 4 + row % 4) * (D / 8) + quarter();
      UNROLL for (int d = 0; d < D / 32; d++)
        scores[n] = multiply(__builtin_nontemporal_load(key + 4 * d), queries[d], scores[n]);
    }
    float raised = largest;
    UNROLL for (int n = 0; n < N / 4; n++) raised = __builtin_fmaxf(raised, scores[n / 4][n % 4] * scale);
    UNROLL for (int apart = 16; apart < 64; apart *= 2)
      raised = __builtin_fmaxf(raised, from_lane(raised, lane() ^ apart));
    float decay = __builtin_amdgcn_exp2f(largest - raised);
    largest = raised;
    sum *= decay;
    half8 weights[N / 32];
    UNROLL for (int n = 0; n < N / 4; n++) {
      float weight = __builtin_amdgcn_exp2f(scores[n / 4][n % 4] * scale - raised);
      sum += weight;
      weights[n / 8][n % 8] = weight;
    }
    UNROLL for (int d = 0; d < D / 16; d++) {
      const half8 *feature = v + page + (16 * d + row) * (N / 8) + quarter();
      total[d] *= decay;
      UNROLL for (int n = 0; n < N / 32; n++)
        total[d] = multiply(__builtin_nontemporal_load(feature + 4 * n), weights[n], total[d]);
    }
  }
  UNROLL for (int apart = 16; apart < 64; apart *= 2) sum += from_lane(sum, lane() ^ apart);
  UNROLL for (int d = 0; d < D / 16; d++)
    out[head * (D / 4) + 4 * d + quarter()] = narrowed(total[d] * (1 / sum));
}
#endif
