// What the HIP kernels share. Only clang's builtins are used, so ROCm is not needed.
#pragma once

#define DEVICE __attribute__((device, always_inline)) inline
#define SHARED __attribute__((shared))
#define KERNEL(threads) extern "C" __attribute__((global, amdgpu_flat_work_group_size(threads, threads))) void
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("nounroll")

template <class T, int SIZE> using vector = T __attribute__((ext_vector_type(SIZE)));
using half = _Float16;
using half2 = vector<half, 2>;
using half4 = vector<half, 4>;
using half8 = vector<half, 8>;
using float4 = vector<float, 4>;
using float16 = vector<float, 16>;
using int4 = vector<int, 4>;

// The classes of instruction that sched_barrier and sched_group_barrier take.
enum : int { SALU = 0x4, MFMA = 0x8, GLOBAL_READ = 0x20, LDS_READ = 0x100, LDS_WRITE = 0x200, TRANS = 0x400 };

DEVICE unsigned thread() { return __builtin_amdgcn_workitem_id_x(); }
DEVICE unsigned lane() { return thread() % 64; }
DEVICE unsigned quarter() { return lane() / 16; }  // of the wave
DEVICE unsigned wave() { return thread() / 64; }
// The same, in a scalar register. The compiler does not move this out of a loop.
DEVICE unsigned scalar_wave() { return __builtin_amdgcn_readfirstlane(wave()); }
DEVICE unsigned group_x() { return __builtin_amdgcn_workgroup_id_x(); }
DEVICE unsigned group_y() { return __builtin_amdgcn_workgroup_id_y(); }
DEVICE unsigned smaller(unsigned a, unsigned b) { return a < b ? a : b; }

DEVICE half4 narrowed(float4 sums) { return __builtin_convertvector(sums, half4); }

DEVICE void synchronise() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

template <class T> DEVICE T add_atomically(T *total, T amount) {
  [[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]] {
    return __hip_atomic_fetch_add(total, amount, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  }
}

DEVICE float from_lane(float value, unsigned source) {
  return __builtin_bit_cast(float, __builtin_amdgcn_ds_bpermute(4 * source, __builtin_bit_cast(int, value)));
}

#ifndef __gfx1250__
// 16 x 16 x 32. Lane l gives chunk l / 16 of row l % 16 of each input.
// It holds the products of b's row l % 16 with a's rows 4 (l / 16) + i.
DEVICE float4 multiply(half8 a, half8 b, float4 sum) {
#ifdef __gfx950__
  return __builtin_amdgcn_mfma_f32_16x16x32_f16(a, b, sum, 0, 0, 0);
#else
  sum = __builtin_amdgcn_mfma_f32_16x16x16f16(a.lo, b.lo, sum, 0, 0, 0);
  return __builtin_amdgcn_mfma_f32_16x16x16f16(a.hi, b.hi, sum, 0, 0, 0);
#endif
}

// 32 x 32 x 16. Lane l gives chunk l / 32 of row l % 32 of each input.
// It holds the products of b's row l % 32 with a's rows 8 (i / 4) + 4 (l / 32) + i % 4.
DEVICE float16 multiply(half8 a, half8 b, float16 sum) {
#ifdef __gfx950__
  return __builtin_amdgcn_mfma_f32_32x32x16_f16(a, b, sum, 0, 0, 0);
#else
  sum = __builtin_amdgcn_mfma_f32_32x32x8f16(a.lo, b.lo, sum, 0, 0, 0);
  return __builtin_amdgcn_mfma_f32_32x32x8f16(a.hi, b.hi, sum, 0, 0, 0);
#endif
}
#endif

#ifdef __gfx950__
constexpr int MFMAS_IN_MULTIPLY = 1, CHUNKS_ACROSS_BANKS = 16;
#else
constexpr int MFMAS_IN_MULTIPLY = 2, CHUNKS_ACROSS_BANKS = 8;
#endif

// Rows of 16-byte chunks in LDS. Each row is permuted, so that a column of chunks falls in different banks.
template <class Chunk, int ROWS, int CHUNKS> struct Tile {
  Chunk chunks[ROWS * CHUNKS];

  static DEVICE unsigned permuted(unsigned row, unsigned chunk) {
    constexpr int CYCLE = CHUNKS < CHUNKS_ACROSS_BANKS ? CHUNKS : CHUNKS_ACROSS_BANKS;
    return chunk ^ (row / (CHUNKS_ACROSS_BANKS / CYCLE) % CYCLE);
  }
  DEVICE Chunk &at(unsigned row, unsigned chunk) { return chunks[row * CHUNKS + permuted(row, chunk)]; }
  // The same as at(16 block + row, chunk), in a form that leaves `block` to the instruction's offset.
  DEVICE Chunk &at(unsigned block, unsigned row, unsigned chunk) { return (&at(row, chunk))[16 * block * CHUNKS]; }
};

// One thread's share of a Tile, on its way from memory to LDS. A pitch counts chunks.
template <class Chunk, int ROWS, int CHUNKS, int THREADS = 256> struct InFlight {
  static constexpr int STRIDE = THREADS / CHUNKS, COUNT = ROWS / STRIDE;
  static_assert(ROWS % STRIDE == 0 && STRIDE % 16 == 0);
  Chunk chunks[COUNT];

  DEVICE void fetch(const Chunk *corner, unsigned pitch) {
    unsigned own = thread() / CHUNKS * pitch + thread() % CHUNKS;
    UNROLL for (int i = 0; i < COUNT; i++) chunks[i] = (corner + i * STRIDE * pitch)[own];
  }
  DEVICE void put(Tile<Chunk, ROWS, CHUNKS> &tile) {
    UNROLL for (int i = 0; i < COUNT; i++) tile.at(i * STRIDE / 16, thread() / CHUNKS, thread() % CHUNKS) = chunks[i];
  }
};

// One wave's DOWN x ACROSS blocks of 16 x 16, in a workgroup whose waves stand in rows of WAVES_ACROSS.
// A lane holds four neighbours in one row of each block.
template <int DOWN, int ACROSS, int WAVES_ACROSS = 2> struct Sums {
  float4 blocks[DOWN][ACROSS] = {};

  static DEVICE unsigned row() { return wave() / WAVES_ACROSS * DOWN * 16 + lane() % 16; }
  static DEVICE unsigned column() { return wave() % WAVES_ACROSS * ACROSS * 16 + lane() % 16; }
  // The first of the four columns that a lane holds in the wave's first block.
  static DEVICE unsigned held_column() { return wave() % WAVES_ACROSS * ACROSS * 16 + quarter() * 4; }

#ifndef __gfx1250__
  // Adds left times right transposed.
  template <int CHUNKS, class Left, class Right> DEVICE void add(Left &left, Right &right) {
    UNROLL for (int k = 0; k < CHUNKS; k += 4)
      UNROLL for (int i = 0; i < DOWN; i++)
        UNROLL for (int j = 0; j < ACROSS; j++)
          blocks[i][j] = multiply(right.at(j, column(), k + quarter()), left.at(i, row(), k + quarter()), blocks[i][j]);
  }
#endif
  DEVICE void store(half *corner, unsigned width) {
    UNROLL for (int i = 0; i < DOWN; i++)
      UNROLL for (int j = 0; j < ACROSS; j++)
        *(half4 *)&corner[(row() + 16 * i) * width + held_column() + 16 * j] = narrowed(blocks[i][j]);
  }
};
