// Convolutions in f16, with channels last. The input has its border already, so it is larger than the output.
// Each kernel is compiled alone, with its name defined in capitals.
#include "gpu.h"

#ifdef HIP_CONVOLUTION
// 3 x 3, for LINES x 16 pixels and N filters. A patch of 32 channels is kept in LDS, where all nine taps read it.
// Filters are [filter, tap, channel], `pitch` counts the channels in chunks of 8, and `side` is the output's.
KERNEL(256)
hip_convolution(const half8 *__restrict x, const half8 *__restrict filters, half4 *out, unsigned side, unsigned pitch,
                unsigned width) {
  constexpr int ACROSS = N / 64, PATCH = (LINES + 2) * 18 * 4;
  SHARED half8 patch[(LINES + 2) * 18][5];  // padded against bank conflicts
  unsigned top = group_x() / (side / 16) * LINES, left = group_x() % (side / 16) * 16;
  unsigned column = lane() % 16, first = group_y() * N + wave() * (N / 4);
  float4 sums[LINES][ACROSS] = {};
  ROLLED for (unsigned start = 0; start < pitch; start += 4) {
    synchronise();
    UNROLL for (int i = 0; i < PATCH; i += 256) {
      unsigned pixel = smaller(i + thread(), PATCH - 4 + thread() % 4) / 4;  // spare threads repeat the last pixel
      unsigned source = (top + pixel / 18) * (side + 2) + left + pixel % 18;
      patch[pixel][thread() % 4] = x[source * pitch + start + thread() % 4];
    }
    synchronise();
    UNROLL for (int tap = 0; tap < 9; tap++)
      UNROLL for (int j = 0; j < ACROSS; j++) {
        half8 filter = filters[((first + 16 * j + column) * 9 + tap) * pitch + start + quarter()];
        UNROLL for (int i = 0; i < LINES; i++)
          sums[i][j] = multiply(filter, patch[(i + tap / 3) * 18 + column + tap % 3][quarter()], sums[i][j]);
      }
  }
  UNROLL for (int i = 0; i < LINES; i++)
    UNROLL for (int j = 0; j < ACROSS; j++)
      out[(((top + i) * side + left + column) * width + first) / 4 + 4 * j + quarter()] = narrowed(sums[i][j]);
}
#endif

#ifdef HIP_DEPTHWISE
// SIDE x SIDE for each channel alone, then a hard swish. A thread takes two channels, and slides a window of rows down
// a strip of COLUMNS pixels. Products are summed in packed f16 along a row, and in f32 over the rows.
KERNEL(64)
hip_depthwise(const half2 *__restrict x, const half2 *__restrict filters, half2 *__restrict out, unsigned side,
              unsigned pairs) {
  constexpr int SPAN = COLUMNS + SIDE - 1;
  unsigned pair = group_y() * 64 + thread(), left = group_x() * COLUMNS;
  half2 filter[SIDE][SIDE], window[SIDE][SPAN];
  auto read_row = [&](half2 *into, unsigned row) {
    UNROLL for (int i = 0; i < SPAN; i++) into[i] = x[(row * (side + SIDE - 1) + left + i) * pairs + pair];
  };
  UNROLL for (int tap = 0; tap < SIDE * SIDE; tap++) filter[tap / SIDE][tap % SIDE] = filters[tap * pairs + pair];
  UNROLL for (int row = 1; row < SIDE; row++) read_row(window[row], row - 1);
  ROLLED for (unsigned top = 0; top < side; top++) {
    UNROLL for (int i = 0; i < (SIDE - 1) * SPAN; i++) window[i / SPAN][i % SPAN] = window[i / SPAN + 1][i % SPAN];
    read_row(window[SIDE - 1], top + SIDE - 1);
    UNROLL for (int column = 0; column < COLUMNS; column++) {
      vector<float, 2> total = 0;
      UNROLL for (int row = 0; row < SIDE; row++) {
        half2 along = window[row][column] * filter[row][0];
        UNROLL for (int i = 1; i < SIDE; i++) along += window[row][column + i] * filter[row][i];
        total += __builtin_convertvector(along, vector<float, 2>);
      }
      half2 result;
      UNROLL for (int i = 0; i < 2; i++)
        result[i] = total[i] * __builtin_amdgcn_fmed3f(total[i] * (1.0f / 6) + 0.5f, 0, 1);
      out[(top * side + left + column) * pairs + pair] = result;
    }
  }
}
#endif
