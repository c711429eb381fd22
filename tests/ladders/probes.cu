#include "kerf/kernels/launch/pack.h"
#include "kerf/kernels/ptx/cp_async.cuh"
#include "kerf/kernels/ptx/mbarrier.cuh"
#include "kerf/kernels/ptx/tma.cuh"

#include "ladders/probes.h"

namespace kerf::ladders::probes {
namespace {

using namespace kernels;

void run(const Tensor& memory, void (*kernel)(float*), unsigned blocks = 1, unsigned threads = 32) {
  launch(kernel, {.grid = {blocks}, .block = {threads}, .shared_bytes = 1024}, memory.data<float>());
}

__global__ void read_kernel(const float* values, Reading reading) {
  for (int i = 0; i < reading.times; ++i) {
    shared_memory<float>()[threadIdx.x] = values[reading.first + threadIdx.x * reading.stride];
  }
}

__global__ void box_kernel(gpu::TensorMap map, float* last) {
  const uint32_t box = shared_address(shared_memory());
  const uint32_t barrier = box + 1024;
  mbarrier_init(barrier, 1);
  mbarrier_expect(barrier, 1024);
  tma_load(box, map, {0, -2, 0, 0}, barrier);
  mbarrier_wait(barrier, 0);
  tma_store(box, map, {0, 8, 0, 0});
  tma_wait_for_reads<0>();
  *last = 0;
}

}  // namespace

void read(const Tensor& memory, Reading reading) {
  launch(read_kernel, {.block = {reading.threads}, .shared_bytes = 1024}, memory.data<float>(), reading);
}

void read_with_gaps(const Tensor& memory) {
  run(memory, [](float* values) {
    float& sum = shared_memory<float>()[threadIdx.x];
    for (unsigned round = 0; round < 4; ++round) {
      sum += values[round * 64 + threadIdx.x];
      if (threadIdx.x != round) sum += values[round * 64 + 32 + threadIdx.x];
    }
  });
}

void increment(const Tensor& memory) {
  const auto kernel = [](float* values) {
    float& own = values[blockIdx.x * blockDim.x + threadIdx.x];
    shared_memory<float>()[threadIdx.x] = own;
    __syncthreads();
    own = shared_memory<float>()[threadIdx.x] + 1;
  };
  run(memory, kernel, 2, 64);
}

void widen_packs(const Tensor& memory) {
  run(memory, [](float* values) {
    const int at = threadIdx.x * kPack;
    store(values + 1024 + at, load(reinterpret_cast<const bf16*>(values) + at));
  });
}

void add_atomically(const Tensor& memory) {
  run(memory, [](float* values) {
    atomicAdd(reinterpret_cast<unsigned*>(values) + threadIdx.x % 2, 1);
    atomicAdd(shared_memory<unsigned>(), 1);
  });
}

void copy_asynchronously(const Tensor& memory) {
  run(memory, [](float* values) {
    const uint32_t own = shared_address(shared_memory()) + threadIdx.x * 16;
    copy_async(own, values + threadIdx.x * 4, threadIdx.x < 8);
    copy_async(own + 512, values + threadIdx.x * 4, true);
    commit_copies();
    wait_for_copies<0>();
    if (threadIdx.x == 0) values[4095] = 0;
  });
}

void copy_box(const Tensor& memory) {
  const gpu::TensorMap map = gpu::make_tensor_map({.data = memory.data<float>(),
                                                   .dtype = DType::f32,
                                                   .sizes = {32, 16, 1, 1},
                                                   .pitches = {32, 512, 512},
                                                   .box = {32, 8, 1, 1}});
  launch(box_kernel, {.shared_bytes = 2048}, map, memory.data<float>() + 4095);
}

}  // namespace kerf::ladders::probes
