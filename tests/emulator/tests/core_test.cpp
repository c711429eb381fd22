// The emulator runs right kernels right, and catches wrong ones.
#include <cmath>
#include <numeric>

#include <gmock/gmock.h>

#include "kerf/kernels/ptx/cuda.cuh"

#include "emulator/card.h"
#include "support/support.h"

namespace kerf::kernels {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

// Runs a kernel that has `count` zeros to write to, and returns them.
template <class T>
std::vector<T> run(const gpu::Launch& how, int count, void (*kernel)(T*)) {
  const Tensor out = Tensor::zeros({count}, dtype_of<T>(), Device::cuda);
  launch(kernel, how, out.data<T>());
  return out.to_vector<T>();
}

std::string failure_of(const gpu::Launch& how, void (*kernel)(float*)) {
  return error_of([&] { run(how, 64, kernel); });
}

TEST(Emulator, RunsEveryThreadOnce) {
  const auto visits = run<int>({.grid = {3, 2, 2}, .block = {5, 4, 3}}, 12 * 60, [](int* out) {
    const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    ++out[block * 60 + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x];
  });
  EXPECT_THAT(visits, Each(1));
}

TEST(Emulator, TheSeedSetsTheOrder) {
  const auto order = [](uint64_t seed) {
    const emulator::ScopedCard card({.seed = seed});
    return run<int>({.grid = {4}, .block = {64}}, 257,
                    [](int* out) { out[1 + blockIdx.x * 64 + threadIdx.x] = atomicAdd(out, 1); });
  };
  EXPECT_EQ(order(1), order(1));
  EXPECT_NE(order(1), order(2));
}

template <bool WithBarrier>
__global__ void reverse(float* out) {
  auto* staged = shared_memory<float>();
  staged[threadIdx.x] = threadIdx.x;
  if (WithBarrier) __syncthreads();
  out[threadIdx.x] = staged[63 - threadIdx.x];
}

TEST(Emulator, AMissingBarrierReadsNan) {
  const gpu::Launch how{.block = {64}, .shared_bytes = 256};
  std::vector<float> reversed(64);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  EXPECT_EQ(run(how, 64, reverse<true>), reversed);
  EXPECT_THAT(run(how, 64, reverse<false>), testing::Contains(IsNan()));
}

TEST(Emulator, ABarrierDoesNotWaitForThreadsThatReturned) {
  const auto counts = run<int>({.block = {96}}, 2, [](int* out) {
    if (threadIdx.x >= 40) return;
    atomicAdd(out, 1);
    __syncthreads();
    atomicAdd(out + 1, out[0]);
  });
  EXPECT_THAT(counts, ElementsAre(40, 40 * 40));
}

TEST(Emulator, LanesTradeValues) {
  const auto seen = run<int>({.block = {64}}, 7, [](int* out) {
    const int own = threadIdx.x;
    const unsigned half = own % 32 < 16 ? 0xffff : 0xffff0000;
    const int values[] = {__shfl_sync(~0U, own, 3),      __shfl_xor_sync(half, own, 8),
                          __shfl_down_sync(~0U, own, 2), __shfl_down_sync(~0U, own, 4, 8),
                          __shfl_up_sync(~0U, own, 5),   static_cast<int>(__ballot_sync(~0U, own < 35)),
                          __any_sync(~0U, own == 0)};
    if (own == 37) std::ranges::copy(values, out);
  });
  EXPECT_THAT(seen, ElementsAre(35, 45, 39, 37, 32, 0b111, 0));
}

TEST(Emulator, NamedBarriersAndConditionsOrderAProducerAndAConsumer) {
  const auto seen = run<int>({.block = {64}}, 3, [](int* out) {
    if (threadIdx.x < 32) {
      atomicAdd(out, 1);
      emulator::arrive_at_barrier(1, 64);
      emulator::wait_until("a flag", [&] { return out[1] == 32 * 32; });
      atomicAdd(out + 2, out[1]);
    } else {
      emulator::sync_barrier(1, 64);
      atomicAdd(out + 1, out[0]);
    }
  });
  EXPECT_THAT(seen, ElementsAre(32, 32 * 32, 32 * 32 * 32));
}

TEST(Emulator, ADeadlockFailsAndTheNextLaunchRuns) {
  const auto stuck = [](float*) { threadIdx.x < 8 ? __syncwarp() : __syncthreads(); };
  EXPECT_THAT(failure_of({.block = {64}}, stuck),
              HasSubstr("deadlock: 56 threads wait in __syncthreads, 8 threads wait in __syncwarp"));
  EXPECT_EQ(failure_of({.block = {64}, .shared_bytes = 256}, reverse<true>), "no error");
}

TEST(Emulator, DivergedCollectivesFail) {
  const auto diverged = [](float* out) {
    if (threadIdx.x < 8) __syncwarp();
    *out = __shfl_sync(~0U, 1.f, 0);
  };
  EXPECT_THAT(failure_of({.block = {32}}, diverged), HasSubstr("threads diverged"));
}

TEST(Emulator, OverrunsFail) {
  EXPECT_THAT(failure_of({}, [](float* out) { out[64] = 0; }), HasSubstr("outside a block of 256 bytes"));
  EXPECT_THAT(failure_of({}, [](float* out) { out[-1] += 1; }), HasSubstr("outside a block of 256 bytes"));
  EXPECT_THAT(failure_of({.shared_bytes = 16}, [](float*) { shared_memory<float>()[4] = 0; }),
              HasSubstr("outside its 16 bytes of shared memory"));
}

TEST(Emulator, FreshMemoryAndGuardsReadAsNan) {
  EXPECT_THAT(Tensor::empty({13}, DType::f32, Device::cuda).to_vector<float>(), Each(IsNan()));
  EXPECT_THAT(run<float>({}, 1, [](float* out) { out[0] = out[1]; }), Each(IsNan()));
}

TEST(EmulatorDeathTest, AMisalignedVectorStopsTheProgram) {
  EXPECT_DEATH(run<float>({}, 8, [](float* out) { *reinterpret_cast<float4*>(out + 1) = {}; }), "misaligned");
}

TEST(Emulator, LaunchLimitsHold) {
  const auto nothing = [](float*) {};
  EXPECT_THAT(failure_of({.grid = {0}}, nothing), HasSubstr("cannot launch a grid of 0x1x1"));
  EXPECT_THAT(failure_of({.grid = {1, 65536}}, nothing), HasSubstr("cannot launch a grid"));
  EXPECT_THAT(failure_of({.block = {64, 32}}, nothing), HasSubstr("2048 threads"));
  const emulator::ScopedCard turing({.architecture = 75});
  EXPECT_THAT(failure_of({.shared_bytes = 65537}, nothing), HasSubstr("the limit is 65536"));
  EXPECT_THAT(failure_of({.starts_early = true}, nothing), HasSubstr("needs sm_90"));
}

TEST(Emulator, TheSideStreamRunsOnlyWhenItIsWaitedFor) {
  const Tensor count = Tensor::zeros({1}, DType::i32, Device::cuda);
  const auto count_beside = [&] {
    return gpu::queue_on_side_stream([&] { launch(+[](int* out) { ++*out; }, {}, count.data<int>()); });
  };
  const auto wait_for_first = count_beside();
  const auto wait_for_second = count_beside();
  EXPECT_THAT(count.to_vector<int>(), ElementsAre(0));
  wait_for_first();
  EXPECT_THAT(count.to_vector<int>(), ElementsAre(1));
  wait_for_second();
  EXPECT_THAT(count.to_vector<int>(), ElementsAre(2));

  std::function<void()> wait;
  EXPECT_THAT(error_of([&] { gpu::capture([&] { wait = count_beside(); }); }), HasSubstr("without waiting"));
  wait();
}

TEST(Emulator, AGraphRunsOnlyWhenReplayedAndCannotInvolveTheHost) {
  const Tensor count = Tensor::zeros({1}, DType::i32, Device::cuda);
  const auto replay = gpu::capture([&] { launch(+[](int* out) { ++*out; }, {}, count.data<int>()); });
  replay();
  replay();
  EXPECT_THAT(count.to_vector<int>(), ElementsAre(2));
  EXPECT_THAT(error_of([] { gpu::capture(gpu::synchronize); }), HasSubstr("while a graph is being captured"));
  EXPECT_THAT(error_of([&] { gpu::capture([&] { count.copy_from(Tensor::from<int>({1})); }); }),
              HasSubstr("host memory cannot be captured"));
}

}  // namespace
}  // namespace kerf::kernels
