// Hopper's asynchronous matrix product. The four warps of a warpgroup issue it together, and it reads both operands
// from shared memory while they run on. Of the 64 x N sums, element e of thread t is at
//
//   row     t / 32 * 16 + t % 32 / 4 + e / 2 % 2 * 8
//   column  e / 4 * 8 + t % 4 * 2 + e % 2
#pragma once

#include "kerf/kernels/ptx/cuda.cuh"

namespace kerf::kernels {

/// Comes before the products, whenever the thread itself has touched their sums.
__device__ __forceinline__ void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

/// Makes one group of the products that were issued since the last call.
__device__ __forceinline__ void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits until only the newest `Pending` groups may still run.
template <int Pending>
__device__ __forceinline__ void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Keeps the compiler from moving a use of the sums across a fence or a wait.
template <int Count>
__device__ __forceinline__ void pin(float (&sums)[Count]) {
#pragma unroll
  for (int e = 0; e < Count; ++e) asm volatile("" : "+f"(sums[e])::"memory");
}

// Inline PTX has no loops, so every register is spelled out: once as an operand, and once by its number.
#define KERF_SUMS_4(e) "+f"(sums[e]), "+f"(sums[(e) + 1]), "+f"(sums[(e) + 2]), "+f"(sums[(e) + 3])
#define KERF_SUMS_16(e) KERF_SUMS_4(e), KERF_SUMS_4((e) + 4), KERF_SUMS_4((e) + 8), KERF_SUMS_4((e) + 12)
#define KERF_SUMS_32(e) KERF_SUMS_16(e), KERF_SUMS_16((e) + 16)
#define KERF_SUMS_64(e) KERF_SUMS_32(e), KERF_SUMS_32((e) + 32)
#define KERF_NAMES_32                                     \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15" \
  ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define KERF_NAMES_52                                                \
  KERF_NAMES_32                                                      \
  ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47" \
  ",%48,%49,%50,%51"
#define KERF_NAMES_64 KERF_NAMES_52 ",%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define KERF_NAMES_96                                                \
  KERF_NAMES_64                                                      \
  ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79" \
  ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define KERF_NAMES_100 KERF_NAMES_96 ",%96,%97,%98,%99"
#define KERF_NAMES_128                                                               \
  KERF_NAMES_100                                                                     \
  ",%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111,%112,%113,%114,%115" \
  ",%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"

#define KERF_DEFINE_WGMMA(N, NAMES, DESCRIPTORS, TRANSPOSES, ...)                                    \
  template <bool TransposeA, bool TransposeB>                                                        \
  __device__ __forceinline__ void wgmma(float (&sums)[(N) / 2], uint64_t a, uint64_t b) {            \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #N "k16.f32.bf16.bf16 {" NAMES "}," DESCRIPTORS \
                 ",1,1,1," TRANSPOSES ";"                                                            \
                 : __VA_ARGS__                                                                       \
                 : "l"(a), "l"(b), "n"(int{TransposeA}), "n"(int{TransposeB}));                      \
  }

/// sums[64 x N] += a[64 x 16] * transpose(b[N x 16]), in bf16. `a` and `b` are descriptors. An operand's rows in shared
/// memory run along the 16 summed elements, or, if it is transposed, along M or N.
KERF_DEFINE_WGMMA(64, KERF_NAMES_32, "%32,%33", "%34,%35", KERF_SUMS_32(0))
KERF_DEFINE_WGMMA(104, KERF_NAMES_52, "%52,%53", "%54,%55", KERF_SUMS_32(0), KERF_SUMS_16(32), KERF_SUMS_4(48))
KERF_DEFINE_WGMMA(128, KERF_NAMES_64, "%64,%65", "%66,%67", KERF_SUMS_64(0))
KERF_DEFINE_WGMMA(192, KERF_NAMES_96, "%96,%97", "%98,%99", KERF_SUMS_64(0), KERF_SUMS_32(64))
KERF_DEFINE_WGMMA(200, KERF_NAMES_100, "%100,%101", "%102,%103", KERF_SUMS_64(0), KERF_SUMS_32(64), KERF_SUMS_4(96))
KERF_DEFINE_WGMMA(256, KERF_NAMES_128, "%128,%129", "%130,%131", KERF_SUMS_64(0), KERF_SUMS_64(64))

}  // namespace kerf::kernels
