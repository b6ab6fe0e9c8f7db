// The pull of every body on each, from tiles in LDS. A body's fourth number is its mass.

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void n_body(global const float4 *restrict bodies, global float3 *restrict pulls, uint count) {
  local float4 tile[256];
  uint thread = __builtin_amdgcn_workitem_id_x(), index = __builtin_amdgcn_workgroup_id_x() * 256 + thread;
  float3 own = bodies[index].xyz, pull = 0;
  for (uint start = 0; start < count; start += 256) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    tile[thread] = bodies[start + thread];
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#pragma unroll 8
    for (int other = 0; other < 256; other++) {
      float3 apart = tile[other].xyz - own;
      float inverse = __builtin_amdgcn_rsqf(apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + 1e-4f);
      pull += apart * (tile[other].w * inverse * inverse * inverse);
    }
  }
  pulls[index] = pull;
}
