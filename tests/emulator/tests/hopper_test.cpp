// Hopper's asynchronous instructions give the right result to a right kernel, and punish a missing wait or fence.
#include <gmock/gmock.h>

#include "kerf/kernels/ptx/dependent_launch.cuh"
#include "kerf/kernels/ptx/mbarrier.cuh"
#include "kerf/kernels/ptx/tma.cuh"
#include "kerf/kernels/ptx/wgmma.cuh"

#include "emulator/card.h"
#include "support/support.h"

namespace kerf::kernels {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsNan;

constexpr int kSide = 64;
constexpr int kSquareBytes = kSide * 128;

enum class Omit { nothing, follow, load_wait, product_fence, product_wait, staging_fence, store_wait };

// Writes the first 32 columns of a * transpose(a), for a square of 64 bf16.
__global__ void gram(gpu::TensorMap input, gpu::TensorMap output, Omit omit) {
  const uint32_t square = shared_address(shared_memory());
  const uint32_t staging = square + kSquareBytes;
  const uint32_t barrier = staging + kSquareBytes;
  const uint32_t thread = threadIdx.x;
  if (omit != Omit::follow) follow_previous_kernel();
  if (thread == 0) {
    mbarrier_init(barrier, 1);
    mbarrier_expect(barrier, kSquareBytes);
    tma_load(square, input, {}, barrier);
  }
  __syncthreads();
  if (omit != Omit::load_wait) mbarrier_wait(barrier, 0);

  float sums[kSide / 2] = {};
  const uint64_t operand = uint64_t{1} << 62 | uint64_t{1024 / 16} << 32 | square / 16;
  if (omit != Omit::product_fence) wgmma_fence();
  for (int k = 0; k < 4; ++k) wgmma<false, false>(sums, operand + 2 * k, operand + 2 * k);
  wgmma_commit();
  if (omit != Omit::product_wait) wgmma_wait<0>();

  for (int e = 0; e < 16; e += 2) {
    const uint32_t row = thread / 32 * 16 + thread % 32 / 4 + e / 2 % 2 * 8;
    const uint32_t column = e / 4 * 8 + thread % 4 * 2;
    stage_pair(emulator::swizzle(staging + row * 128 + column * 4), sums[e], sums[e + 1]);
  }
  if (omit != Omit::staging_fence) fence_staged();
  wgmma_wait<0>();
  mbarrier_wait(barrier, 0);
  __syncthreads();
  if (thread != 0) return;
  tma_store(staging, output, {});
  if (omit != Omit::store_wait) tma_wait_for_reads<0>();
}

gpu::TensorMapLayout whole(const Tensor& matrix) {
  const int rows = static_cast<int>(matrix.shape()[0]);
  const int columns = static_cast<int>(matrix.shape()[1]);
  return {.data = matrix.bytes(),
          .dtype = matrix.dtype(),
          .sizes = {columns, rows, 1, 1},
          .pitches = {columns, matrix.numel(), matrix.numel()},
          .box = {static_cast<int>(128 / size_of(matrix.dtype())), kSide, 1, 1}};
}

// The matrices are smaller than the boxes, so the load fills in zeros and the store is clipped.
class HopperInstructions : public testing::Test {
 protected:
  static constexpr int kRows = 50;
  static constexpr int kDepth = 40;
  static constexpr int kColumns = 28;

  Doubles run(Omit omit) const {
    const Tensor out = poisoned({kRows, kColumns}, {Device::cuda, DType::f32});
    launch(gram, {.block = {128}, .shared_bytes = 2 * kSquareBytes + 8, .starts_early = true},
           gpu::make_tensor_map(whole(a)), gpu::make_tensor_map(whole(out)), omit);
    return to_doubles(out);
  }

  std::string failure_without(Omit omit) const {
    return error_of([&] { run(omit); });
  }

  const emulator::ScopedCard card{{.architecture = 90}};
  const Tensor a = random_integers({kRows, kDepth}, {Device::cuda, DType::bf16}, 1, -8, 8);
};

TEST_F(HopperInstructions, MultiplyExactly) {
  const Doubles values = to_doubles(a);
  Doubles expected(kRows * kColumns);
  for (int i = 0; i < kRows * kColumns; ++i) {
    for (int k = 0; k < kDepth; ++k)
      expected[i] += values[i / kColumns * kDepth + k] * values[i % kColumns * kDepth + k];
  }
  EXPECT_EQ(run(Omit::nothing), expected);
}

TEST_F(HopperInstructions, CompleteAsLateAsTheyMay) {
  EXPECT_THAT(run(Omit::load_wait), Contains(IsNan()));
  EXPECT_THAT(run(Omit::staging_fence), Contains(IsNan()));
  EXPECT_EQ(run(Omit::product_wait), Doubles(kRows * kColumns, 0));
}

TEST_F(HopperInstructions, NameABrokenRule) {
  EXPECT_THAT(failure_without(Omit::follow), HasSubstr("before follow_previous_kernel"));
  EXPECT_THAT(failure_without(Omit::product_fence), HasSubstr("needs a fence"));
  EXPECT_THAT(failure_without(Omit::store_wait), HasSubstr("still had its shared memory to read"));
}

TEST_F(HopperInstructions, RefuseATensorMapThatTheDriverWould) {
  const auto refusal = [&](void (*change)(gpu::TensorMapLayout&)) {
    gpu::TensorMapLayout layout = whole(a);
    change(layout);
    return error_of([&] { gpu::make_tensor_map(layout); });
  };
  EXPECT_THAT(refusal([](auto& layout) { layout.pitches[0] = 36; }), HasSubstr("pitch cannot be 72 bytes"));
  EXPECT_THAT(refusal([](auto& layout) { layout.steps[1] = 5; }), HasSubstr("cannot span 320"));
  EXPECT_THAT(refusal([](auto& layout) { layout.sizes[2] = 0; }), HasSubstr("axis 2 is empty"));
  EXPECT_THAT(refusal([](auto& layout) { ++layout.sizes[1]; }), HasSubstr("outside every block"));
}

}  // namespace
}  // namespace kerf::kernels
