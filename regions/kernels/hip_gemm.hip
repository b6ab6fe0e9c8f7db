// C = A B in f16, for a tile of M x N and K at a time. Both inputs are contiguous along K, and `pitch` counts their
// chunks of 16 bytes. Each kernel is compiled alone, with its name defined in capitals.
#include "gpu.h"

constexpr int CHUNKS = K / 8;
using Left = Tile<half8, M, CHUNKS>;
using Right = Tile<half8, N, CHUNKS>;

#ifdef HIP_GEMM
// Spreads the LDS writes and the loads evenly among the MFMAs, each LDS read some way ahead of its use.
template <int COPIES, int READS, int MFMAS> DEVICE void interleave() {
  constexpr int EARLY = READS / (K / 32), LATE = (READS - EARLY) / COPIES;
  __builtin_amdgcn_sched_group_barrier(LDS_READ, READS - LATE * COPIES, 0);
  UNROLL for (int i = 0; i < COPIES; i++) {
    if constexpr (LATE > 0) __builtin_amdgcn_sched_group_barrier(LDS_READ, LATE, 0);
    __builtin_amdgcn_sched_group_barrier(MFMA, MFMAS / COPIES / 2, 0);
    __builtin_amdgcn_sched_group_barrier(LDS_WRITE, 1, 0);
    __builtin_amdgcn_sched_group_barrier(MFMA, MFMAS / COPIES / 2, 0);
    __builtin_amdgcn_sched_group_barrier(GLOBAL_READ, 1, 0);
  }
}

// Two stages in LDS and a third in registers, with one barrier for each step. GROUPS and IGLP choose a hint.
KERNEL(256) hip_gemm(const half8 *__restrict a, const half8 *__restrict b, half *c, unsigned pitch, unsigned width) {
  SHARED Left left[2];
  SHARED Right right[2];
  InFlight<half8, M, CHUNKS> next_left;
  InFlight<half8, N, CHUNKS> next_right;
  auto fetch = [&](unsigned start) {
    next_left.fetch(a + group_x() * M * pitch + smaller(start, pitch - CHUNKS), pitch);
    next_right.fetch(b + group_y() * N * pitch + smaller(start, pitch - CHUNKS), pitch);
  };
  fetch(0);
  next_left.put(left[0]);
  next_right.put(right[0]);
  fetch(CHUNKS);
  Sums<M / 32, N / 32> sums;
  ROLLED for (unsigned step = 0; step < pitch / CHUNKS; step++) {
    synchronise();
    sums.add<CHUNKS>(left[step % 2], right[step % 2]);
    next_left.put(left[~step % 2]);
    next_right.put(right[~step % 2]);
    fetch((step + 2) * CHUNKS);
#if defined(GROUPS)
    interleave<(M + N) * CHUNKS / 256, (M + N) / 32 * K / 32, M / 32 * N / 32 * K / 32 * MFMAS_IN_MULTIPLY>();
#elif defined(IGLP)
    __builtin_amdgcn_iglp_opt(IGLP);
#endif
  }
  sums.store(c + group_x() * M * width + group_y() * N, width);
}
#endif

#ifdef HIP_GEMM_PINGPONG
// Eight waves. Half of them run one barrier behind, so that on each SIMD one wave multiplies while the other loads.
KERNEL(512)
hip_gemm_pingpong(const half8 *__restrict a, const half8 *__restrict b, half *c, unsigned pitch, unsigned width) {
  constexpr int DOWN = M / 32, ACROSS = N / 64, SLICES = K / 32;
  SHARED Left left[2];
  SHARED Right right[2];
  InFlight<half8, M, CHUNKS, 512> next_left;
  InFlight<half8, N, CHUNKS, 512> next_right;
  auto advance = [&](unsigned step) {  // what is in flight goes to this step's buffer, and the next step sets off
    next_left.put(left[step % 2]);
    next_right.put(right[step % 2]);
    unsigned ahead = smaller((step + 1) * CHUNKS, pitch - CHUNKS);
    next_left.fetch(a + group_x() * M * pitch + ahead, pitch);
    next_right.fetch(b + group_y() * N * pitch + ahead, pitch);
  };
  auto hand_over = [] {
    __builtin_amdgcn_sched_barrier(0);
    synchronise();
    __builtin_amdgcn_sched_barrier(0);
  };
  next_left.fetch(a + group_x() * M * pitch, pitch);
  next_right.fetch(b + group_y() * N * pitch, pitch);
  advance(0);
  synchronise();
  if (scalar_wave() >= 4) __builtin_amdgcn_s_barrier();
  Sums<DOWN, ACROSS, 4> sums;
  ROLLED for (unsigned step = 0; step < pitch / CHUNKS; step++) {
    UNROLL for (int slice = 0; slice < SLICES; slice++) {
      half8 rows[DOWN], columns[ACROSS];
      UNROLL for (int i = 0; i < DOWN; i++) rows[i] = left[step % 2].at(i, sums.row(), 4 * slice + quarter());
      UNROLL for (int j = 0; j < ACROSS; j++) columns[j] = right[step % 2].at(j, sums.column(), 4 * slice + quarter());
      if (slice == SLICES - 1) advance(step + 1);
      hand_over();
      __builtin_amdgcn_s_setprio(1);
      UNROLL for (int i = 0; i < DOWN; i++)
        UNROLL for (int j = 0; j < ACROSS; j++) sums.blocks[i][j] = multiply(columns[j], rows[i], sums.blocks[i][j]);
      __builtin_amdgcn_s_setprio(0);
      hand_over();
    }
  }
  if (scalar_wave() < 4) __builtin_amdgcn_s_barrier();
  sums.store(c + group_x() * M * width + group_y() * N, width);
}
#endif

#ifdef HIP_GEMM_ASSEMBLY
// The compiler sees neither this read nor its latency, so `arrived` must come before any use.
DEVICE half8 start_read(half8 &chunk) {
  half8 fragment;
  auto *address = (__attribute__((address_space(3))) half8 *)&chunk;
  asm volatile("ds_read_b128 %0, %1" : "=v"(fragment) : "v"(address) : "memory");
  return fragment;
}

template <int STILL_OUT> DEVICE void arrived(half8 &fragment) {
  asm volatile("s_waitcnt lgkmcnt(%1)" : "+v"(fragment) : "n"(STILL_OUT));
}

// The LDS reads and their counted waits are inline assembly, one row of blocks ahead of the MFMAs.
KERNEL(256)
hip_gemm_assembly(const half8 *__restrict a, const half8 *__restrict b, half *c, unsigned pitch, unsigned width) {
  constexpr int DOWN = M / 32, ACROSS = N / 32;
  SHARED Left left;
  SHARED Right right;
  InFlight<half8, M, CHUNKS> next_left;
  InFlight<half8, N, CHUNKS> next_right;
  a += group_x() * M * pitch;
  b += group_y() * N * pitch;
  next_left.fetch(a, pitch);
  next_right.fetch(b, pitch);
  Sums<DOWN, ACROSS> sums;
  ROLLED for (unsigned start = CHUNKS; start <= pitch; start += CHUNKS) {
    asm volatile("s_barrier" ::: "memory");
    next_left.put(left);
    next_right.put(right);
    next_left.fetch(a + smaller(start, pitch - CHUNKS), pitch);
    next_right.fetch(b + smaller(start, pitch - CHUNKS), pitch);
    asm volatile("s_waitcnt lgkmcnt(0)\n\ts_barrier" ::: "memory");
    UNROLL for (int k = 0; k < CHUNKS; k += 4) {
      half8 rows[DOWN], columns[ACROSS];
      UNROLL for (int j = 0; j < ACROSS; j++) columns[j] = start_read(right.at(j, sums.column(), k + quarter()));
      rows[0] = start_read(left.at(0, sums.row(), k + quarter()));
      UNROLL for (int j = 0; j < ACROSS; j++) arrived<1>(columns[j]);
      UNROLL for (int i = 0; i < DOWN; i++) {
        if (i + 1 < DOWN) {
          rows[i + 1] = start_read(left.at(i + 1, sums.row(), k + quarter()));
          arrived<1>(rows[i]);
        } else {
          arrived<0>(rows[i]);
        }
        UNROLL for (int j = 0; j < ACROSS; j++) sums.blocks[i][j] = multiply(columns[j], rows[i], sums.blocks[i][j]);
      }
    }
  }
  sums.store(c + group_x() * M * width + group_y() * N, width);
}
#endif

#ifdef HIP_GEMM_DIRECT
// Starts a copy from memory straight into LDS. Lanes land side by side, so it is their sources that are permuted.
template <int ROWS>
DEVICE void start_copy(Tile<half8, ROWS, CHUNKS> &tile, const half8 *corner, unsigned pitch, unsigned first_thread) {
  unsigned row = thread() / CHUNKS, own = row * pitch + tile.permuted(row, thread() % CHUNKS);
  UNROLL for (int i = 0; i < ROWS * CHUNKS / 256; i++)
    __builtin_amdgcn_global_load_lds((void *)(corner + i * (256 / CHUNKS) * pitch + own),
                                     &tile.chunks[256 * i + first_thread], 16, 0, 0);
}

// For gfx950. The buffers are separate variables, so that the compiler can tell which copies a read must wait for.
// The depth is a multiple of 2 K.
KERNEL(256)
hip_gemm_direct(const half8 *__restrict a, const half8 *__restrict b, half *c, unsigned pitch, unsigned width) {
  SHARED Left even_left, odd_left;
  SHARED Right even_right, odd_right;
  Sums<M / 32, N / 32> sums;
  unsigned first_thread = 64 * scalar_wave();
  auto copy = [&](Left &left, Right &right, unsigned start) {
    start_copy(left, a + group_x() * M * pitch + start, pitch, first_thread);
    start_copy(right, b + group_y() * N * pitch + start, pitch, first_thread);
  };
  auto copies_done = [] {
    __builtin_amdgcn_s_waitcnt(0x0f70);  // vmcnt(0)
    synchronise();
  };
  copy(even_left, even_right, 0);
  ROLLED for (unsigned start = 0; start < pitch; start += 2 * CHUNKS) {
    copies_done();
    copy(odd_left, odd_right, start + CHUNKS);
    sums.add<CHUNKS>(even_left, even_right);
    copies_done();
    copy(even_left, even_right, smaller(start + 2 * CHUNKS, pitch - CHUNKS));
    sums.add<CHUNKS>(odd_left, odd_right);
  }
  copies_done();
  sums.store(c + group_x() * M * width + group_y() * N, width);
}
#endif

#ifdef HIP_GEMM_WMMA
// For gfx1250: four waves of 32 lanes. A lane gives 16 numbers of a row, and holds 8 neighbours in a row of a block.
KERNEL(128)
hip_gemm_wmma(const half8 *__restrict a, const half8 *__restrict b, half8 *c, unsigned pitch, unsigned width) {
  constexpr int DOWN = M / 32, ACROSS = N / 32;
  SHARED Left left;
  SHARED Right right;
  InFlight<half8, M, CHUNKS, 128> next_left;
  InFlight<half8, N, CHUNKS, 128> next_right;
  unsigned upper = thread() / 16 % 2, down = thread() / 64 * (M / 2), across = thread() / 32 % 2 * (N / 2);
  auto fragment = [&](auto &tile, unsigned corner, int block, int k) {
    half8 low = tile.at(block, corner + thread() % 16, k + upper);
    half8 high = tile.at(block, corner + thread() % 16, k + 2 + upper);
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  };
  vector<float, 8> sums[DOWN][ACROSS] = {};
  next_left.fetch(a + group_x() * M * pitch, pitch);
  next_right.fetch(b + group_y() * N * pitch, pitch);
  ROLLED for (unsigned start = CHUNKS; start <= pitch; start += CHUNKS) {
    synchronise();
    next_left.put(left);
    next_right.put(right);
    synchronise();
    next_left.fetch(a + group_x() * M * pitch + smaller(start, pitch - CHUNKS), pitch);
    next_right.fetch(b + group_y() * N * pitch + smaller(start, pitch - CHUNKS), pitch);
    UNROLL for (int k = 0; k < CHUNKS; k += 4)
      UNROLL for (int i = 0; i < DOWN; i++)
        UNROLL for (int j = 0; j < ACROSS; j++)
          sums[i][j] = __builtin_amdgcn_wmma_f32_16x16x32_f16(false, fragment(right, across, j, k), false,
                                                              fragment(left, down, i, k), 0, sums[i][j], false, false);
  }
  c += ((group_x() * M + down + thread() % 16) * width + group_y() * N + across) / 8 + upper;
  UNROLL for (int i = 0; i < DOWN; i++)
    UNROLL for (int j = 0; j < ACROSS; j++) c[2 * (i * width + j)] = __builtin_convertvector(sums[i][j], half8);
}
#endif
