// 4-bit weights, eight to a word, to f16. Each run of 32 has a scale and a zero point.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void dequantise(global const uint4 *restrict packed, global const float2 *restrict groups,
                       global half8 *restrict out, uint count) {
  uint index = __builtin_amdgcn_workgroup_id_x() * count * 256 + __builtin_amdgcn_workitem_id_x();
#pragma nounroll
  for (uint step = 0; step < count; step++, index += 256) {
    uint4 words = packed[index];
    float2 group = groups[index];
#pragma unroll
    for (int word = 0; word < 4; word++) {
      half8 weights;
#pragma unroll
      for (int i = 0; i < 8; i++) weights[i] = ((float)(words[word] >> 4 * i & 15) - group.y) * group.x;
      out[4 * index + word] = weights;
    }
  }
}
