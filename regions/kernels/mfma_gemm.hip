// C = A B in f16, staged through LDS. Both inputs are contiguous along K.
// Four waves each hold TILES x TILES accumulators of 32 x 32. Only clang's builtins are used, so ROCm is not needed.

using half4 = _Float16 __attribute__((ext_vector_type(4)));
using half8 = _Float16 __attribute__((ext_vector_type(8)));
using float16 = float __attribute__((ext_vector_type(16)));

constexpr int SIDE = 64 * TILES;
constexpr int CHUNKS = DEPTH / 8;  // of 16 bytes, in one row of a stage
constexpr int LOADS = SIDE * CHUNKS / 256;

__attribute__((device, always_inline)) static float16 multiply(half8 a, half8 b, float16 sum) {
#ifdef __gfx950__
  return __builtin_amdgcn_mfma_f32_32x32x16_f16(a, b, sum, 0, 0, 0);
#else
  sum = __builtin_amdgcn_mfma_f32_32x32x8f16(a.lo, b.lo, sum, 0, 0, 0);
  return __builtin_amdgcn_mfma_f32_32x32x8f16(a.hi, b.hi, sum, 0, 0, 0);
#endif
}

__attribute__((device, always_inline)) static void synchronise() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

extern "C" __attribute__((global, amdgpu_flat_work_group_size(256, 256), amdgpu_waves_per_eu(2)))
void mfma_gemm(const half8 *__restrict a, const half8 *__restrict b, float16 *__restrict c, unsigned pitch) {
  __attribute__((shared)) half8 left[SIDE][CHUNKS + 1], right[SIDE][CHUNKS + 1];  // padded against bank conflicts
  unsigned thread = __builtin_amdgcn_workitem_id_x();
  unsigned row = thread / CHUNKS, chunk = thread % CHUNKS;
  unsigned lane = thread % 32, half = thread / 32 % 2, wave = thread / 64;
  a += (__builtin_amdgcn_workgroup_id_x() * SIDE + row) * pitch + chunk;
  b += (__builtin_amdgcn_workgroup_id_y() * SIDE + row) * pitch + chunk;

  float16 sums[TILES][TILES] = {};
  half8 next_left[LOADS], next_right[LOADS];
  for (int i = 0; i < LOADS; i++) {
    next_left[i] = a[i * (256 / CHUNKS) * pitch];
    next_right[i] = b[i * (256 / CHUNKS) * pitch];
  }
#pragma nounroll
  for (unsigned start = CHUNKS; start <= pitch; start += CHUNKS) {
    synchronise();
    unsigned ahead = start < pitch ? start : 0;
    for (int i = 0; i < LOADS; i++) {
      left[row + i * (256 / CHUNKS)][chunk] = next_left[i];
      right[row + i * (256 / CHUNKS)][chunk] = next_right[i];
      next_left[i] = a[i * (256 / CHUNKS) * pitch + ahead];
      next_right[i] = b[i * (256 / CHUNKS) * pitch + ahead];
    }
    synchronise();
#pragma unroll
    for (int k = 0; k < CHUNKS; k += 2)
      for (int i = 0; i < TILES; i++)
        for (int j = 0; j < TILES; j++)
          sums[i][j] = multiply(left[(wave / 2 * TILES + i) * 32 + lane][k + half],
                                right[(wave % 2 * TILES + j) * 32 + lane][k + half], sums[i][j]);
  }
  // The result is left in the accumulators' own layout.
  unsigned group = __builtin_amdgcn_workgroup_id_y() * 1024 + __builtin_amdgcn_workgroup_id_x();
  for (int i = 0; i < TILES; i++)
    for (int j = 0; j < TILES; j++) c[((group * TILES + i) * TILES + j) * 256 + thread] = sums[i][j];
}
