// Lets a HIP kernel run on the CPU. Each thread is a coroutine. A wave runs alone from one barrier to the next, so
// that a missing barrier gives a wrong result.
#include <math.h>
#include <string.h>
#include <ucontext.h>

namespace emulated {
#ifdef __gfx1250__
constexpr int LANES = 32;
#else
constexpr int LANES = 64;
#endif
enum State { RUNNING, AT_BARRIER, DONE };
struct Thread {
  ucontext_t context;
  State state;
  unsigned exchanges;
  alignas(64) char offered[2][64], stack[1 << 17];
} threads[512];
ucontext_t scheduler;
unsigned self, group[2];
void **arguments;

void pause(State state) {
  threads[self].state = state;
  swapcontext(&threads[self].context, &scheduler);
}

// Every lane of the wave offers a value. The result gives any lane's.
template <class T> auto exchange(T value) {
  unsigned turn = threads[self].exchanges++ % 2;
  memcpy(threads[self].offered[turn], &value, sizeof value);
  pause(RUNNING);
  return [turn](unsigned lane) { return *(T *)threads[self / LANES * LANES + lane].offered[turn]; };
}

struct Fp8 {
  unsigned char bits;
  operator double() const { return (bits & 128 ? -1 : 1) * ldexp(8 + (bits & 7), (bits >> 3 & 15) - 10); }
};

// A matrix instruction of SIDE x SIDE. A lane's results lie in one column, in runs of RUN rows.
template <class Element, int SIDE, int RUN, class Input, class Sums> Sums multiply(Input a, Input b, Sums sums, ...) {
  constexpr int COUNT = sizeof(Input) / sizeof(Element), PARTS = LANES / SIDE;
  struct Both { Element a[COUNT], b[COUNT]; } own;
  memcpy(own.a, &a, sizeof a);
  memcpy(own.b, &b, sizeof b);
  auto of = exchange(own);
  for (int i = 0; i < SIDE / PARTS; i++) {
    int row = (i / RUN * PARTS + self % LANES / SIDE) * RUN + i % RUN;
    double sum = sums[i];
    for (int part = 0; part < LANES; part += SIDE) {
      Both left = of(part + row), right = of(part + self % SIDE);
      for (int k = 0; k < COUNT; k++) sum += (double)left.a[k] * (double)right.b[k];
    }
    sums[i] = sum;
  }
  return sums;
}

unsigned dpp_source(int control) {
  unsigned lane = self % LANES;
  if (control < 0x100) return lane / 4 * 4 + (control >> lane % 4 * 2 & 3);
  return lane ^ (control == 0x140 ? 15 : 7);
}

template <class T, class... Ignored> T fetch_add(T *total, T amount, Ignored...) {
  T before = *total;
  *total += amount;
  return before;
}

template <class... Arguments> void call(void (*kernel)(Arguments...)) {
  int next = 0;
  struct Call { Call(decltype(kernel) kernel, Arguments... each) { kernel(each...); } };
  Call{kernel, *(Arguments *)arguments[next++]...};  // braces take them from left to right
  pause(DONE);
}

void run_workgroup(void (*start)(), int size, bool backwards) {
  for (int i = 0; i < size; i++) {
    getcontext(&threads[i].context);
    threads[i].context.uc_stack = {threads[i].stack, 0, sizeof threads[i].stack};
    makecontext(&threads[i].context, start, 0);
    threads[i].state = RUNNING;
    threads[i].exchanges = 0;
  }
  for (bool busy = true; busy;) {
    busy = false;
    for (int turn = 0; turn < size; turn += LANES) {
      unsigned first = backwards ? size - LANES - turn : turn;
      if (threads[first].state == DONE) continue;
      busy = true;
      do
        for (self = first; self < first + LANES; self++) swapcontext(&scheduler, &threads[self].context);
      while (threads[first].state == RUNNING);
    }
  }
}
}  // namespace emulated

#define LAUNCHER(kernel)                                                                  \
  extern "C" void launch(unsigned across, unsigned down, int size, void **arguments) {    \
    using emulated::group;                                                                \
    emulated::arguments = arguments;                                                      \
    for (group[0] = 0; group[0] < across; group[0]++)                                     \
      for (group[1] = 0; group[1] < down; group[1]++)                                     \
        emulated::run_workgroup([] { emulated::call(kernel); }, size, group[0] % 2 == 1); \
  }

#define __builtin_amdgcn_workitem_id_x() emulated::self
#define __builtin_amdgcn_workgroup_id_x() emulated::group[0]
#define __builtin_amdgcn_workgroup_id_y() emulated::group[1]
#define __builtin_amdgcn_s_barrier() emulated::pause(emulated::AT_BARRIER)
#define __builtin_amdgcn_readfirstlane(value) (value)
#define __builtin_amdgcn_ds_bpermute(address, value) emulated::exchange(value)((address) / 4)
#define __builtin_amdgcn_update_dpp(old, value, control, ...) emulated::exchange(value)(emulated::dpp_source(control))
#define __builtin_amdgcn_global_load_lds(from, to, size, ...) memcpy((char *)(to) + emulated::self % 64 * size, from, size)
#define __builtin_amdgcn_exp2f exp2f
#define __builtin_amdgcn_fmed3f(value, low, high) fminf(fmaxf(value, low), high)
#define __builtin_amdgcn_mfma_f32_16x16x16f16 emulated::multiply<_Float16, 16, 4>
#define __builtin_amdgcn_mfma_f32_16x16x32_f16 emulated::multiply<_Float16, 16, 4>
#define __builtin_amdgcn_mfma_f32_32x32x8f16 emulated::multiply<_Float16, 32, 4>
#define __builtin_amdgcn_mfma_f32_32x32x16_f16 emulated::multiply<_Float16, 32, 4>
#define __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8 emulated::multiply<emulated::Fp8, 16, 4>
#define __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4 emulated::multiply<emulated::Fp8, 16, 4>
#define __builtin_amdgcn_mfma_i32_16x16x32_i8 emulated::multiply<signed char, 16, 4>
#define __builtin_amdgcn_mfma_i32_16x16x64_i8 emulated::multiply<signed char, 16, 4>
#define __builtin_amdgcn_mfma_f64_16x16x4f64 emulated::multiply<double, 16, 1>
#define __builtin_amdgcn_wmma_f32_16x16x32_f16(p, a, q, b, r, sums, ...) emulated::multiply<_Float16, 16, 8>(a, b, sums)
#define __hip_atomic_fetch_add(total, amount, ...) emulated::fetch_add<__typeof__(*total)>(total, amount)
#define __hip_atomic_load(place, ...) *(place)
#define __builtin_amdgcn_fence(...)
#define __builtin_amdgcn_s_waitcnt(...)
#define __builtin_amdgcn_s_setprio(...)
#define __builtin_amdgcn_iglp_opt(...)
#define __builtin_amdgcn_sched_barrier(...)
#define __builtin_amdgcn_sched_group_barrier(...)
