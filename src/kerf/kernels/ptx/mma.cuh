// The tensor-core instructions of a single warp, all of whose lanes must take part. Ampere and later.
#pragma once

#include <cstdint>

#include "kerf/kernels/tiles/fragment.cuh"

namespace kerf::kernels {

/// Each lane gives the shared address of one row of one quarter: lanes 0 to 7 the first quarter's, and so on.
/// If Transposed, each quarter is transposed on the way.
template <bool Transposed>
__device__ __forceinline__ Fragment load_fragment(uint32_t address) {
  Fragment fragment;
  uint32_t* q = fragment.quarters;
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(q[0]), "=r"(q[1]), "=r"(q[2]), "=r"(q[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(q[0]), "=r"(q[1]), "=r"(q[2]), "=r"(q[3])
                 : "r"(address)
                 : "memory");
  }
  return fragment;
}

/// sum[row][column] += a[row][depth] * b[column][depth], over 16 depths.
/// The quarters of `a` run along the rows first, and those of `b` along the depth first.
__device__ __forceinline__ void add_product(Accumulator& sum, const Fragment& a, const Fragment& b) {
#pragma unroll
  for (int across = 0; across < 2; ++across) {
    float2& top = sum.quarters[0][across];
    float2& bottom = sum.quarters[1][across];
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(top.x), "+f"(top.y), "+f"(bottom.x), "+f"(bottom.y)
        : "r"(a.quarters[0]), "r"(a.quarters[1]), "r"(a.quarters[2]), "r"(a.quarters[3]), "r"(b.quarters[2 * across]),
          "r"(b.quarters[2 * across + 1]));
  }
}

}  // namespace kerf::kernels
