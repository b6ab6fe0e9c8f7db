// A tiled product with a running softmax, for any GPU that has a matrix instruction of 16x16x16.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#ifndef TILES
#define TILES 2
#endif

#if defined(__GFX11__) && WAVE64
typedef half16 fragment; typedef float4 sums;
#define PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w64
#elif defined(__GFX11__)
typedef half16 fragment; typedef float8 sums;
#define PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#elif defined(__GFX12__) && WAVE64
typedef half4 fragment; typedef float4 sums;
#define PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w64_gfx12
#elif defined(__GFX12__)
typedef half8 fragment; typedef float8 sums;
#define PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#else
typedef half4 fragment; typedef float4 sums;
#define PRODUCT(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#endif

static void synchronise(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

kernel __attribute__((reqd_work_group_size(128, 1, 1))) void tiles(
    global const fragment *restrict a, global const fragment *restrict b, global sums *restrict c, int steps, int edge) {
  local fragment shared[128 * TILES];
  int lane = __builtin_amdgcn_workitem_id_x();
  sums total[TILES][TILES] = {};
  float weight = 0;
#pragma nounroll
  for (int step = 0; step < steps; ++step) {
    fragment rows[TILES];
    for (int i = 0; i < TILES; ++i) {
      shared[128 * i + lane] = b[128 * (TILES * step + i) + lane];
      rows[i] = a[128 * (TILES * step + i) + lane];
    }
    synchronise();
    for (int j = 0; j < TILES; ++j)
      for (int i = 0; i < TILES; ++i)
        total[i][j] = PRODUCT(rows[i], shared[128 * j + (lane ^ step) % 128], total[i][j]);
    float scale = lane + step < edge ? __builtin_amdgcn_exp2f(total[0][0].x - weight) : 1;
    total[0][0] *= scale;
    weight += scale / (step + 1);
    synchronise();
  }
  for (int i = 0; i < TILES * TILES; ++i)
    c[128 * i + lane] = total[i / TILES][i % TILES] * weight;
}
