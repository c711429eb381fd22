// cp.async, ldmatrix and mma.sync.
#include <algorithm>
#include <array>

#include <gmock/gmock.h>

#include "kerf/kernels/ptx/cp_async.cuh"
#include "kerf/kernels/ptx/mma.cuh"

#include "emulator/card.h"
#include "support/support.h"

namespace kerf::kernels {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

// Runs a kernel on the numbers 1 to 8, and returns what it makes of them.
std::vector<float> run(void (*kernel)(float*)) {
  const Tensor data = Tensor::from<float>({1, 2, 3, 4, 5, 6, 7, 8}, Device::cuda);
  launch(kernel, {.shared_bytes = 48}, data.data<float>());
  return data.to_vector<float>();
}

uint32_t shared_vector(int index) { return shared_address(shared_memory<float4>() + index); }

TEST(EmulatedCopies, LandOnlyWhenTheyAreWaitedFor) {
  const std::vector<float> seen = run([](float* data) {
    auto* staged = shared_memory<float4>();
    staged[0] = {};
    copy_async(shared_vector(0), data, true);
    commit_copies();
    copy_async(shared_vector(1), data + 4, true);
    commit_copies();
    copy_async(shared_vector(2), nullptr, false);
    const float before_any_wait = staged[0].x;
    wait_for_copies<1>();
    const float2 after_one_group{staged[0].x, staged[1].x};
    wait_for_copies<0>();
    const float2 after_both{staged[1].x, staged[2].x};
    commit_copies();
    wait_for_copies<0>();
    std::ranges::copy(
        std::array{before_any_wait, after_one_group.x, after_one_group.y, after_both.x, after_both.y, staged[2].x},
        data);
  });
  EXPECT_THAT(seen, ElementsAre(IsNan(), 1, IsNan(), 5, IsNan(), 0, 7, 8));
}

TEST(EmulatedCopies, AreChecked) {
  const auto failure_of = [](void (*kernel)(float*)) { return error_of([&] { run(kernel); }); };
  EXPECT_THAT(failure_of([](float* data) { copy_async(shared_vector(0), data + 8, true); }),
              HasSubstr("outside every"));
  EXPECT_THAT(failure_of([](float* data) { copy_async(shared_vector(0), data + 1, true); }), HasSubstr("not aligned"));
  EXPECT_THAT(failure_of([](float* data) { copy_async(shared_vector(3), data, true); }), HasSubstr("block's 48 bytes"));
  const emulator::ScopedCard turing({.architecture = 75});
  EXPECT_THAT(failure_of([](float* data) { copy_async(shared_vector(0), data, true); }), HasSubstr("needs sm_80"));
}

// c = a * b for row-major squares, with the addresses and register positions that the PTX manual gives.
__global__ void multiply_squares(const bf16* a, const bf16* b, float* c) {
  auto* staged = shared_memory<bf16>();
  const unsigned lane = threadIdx.x;
  std::copy_n(a + lane * 8, 8, staged + lane * 8);
  std::copy_n(b + lane * 8, 8, staged + 256 + lane * 8);
  __syncwarp();
  const unsigned own_row = lane % 16 * 16 + lane / 16 * 8;
  const Fragment from_a = load_fragment<false>(shared_address(staged + own_row));
  const Fragment from_b = load_fragment<true>(shared_address(staged + 256 + own_row));
  Accumulator sum;
  add_product(sum, from_a, from_b);
  for (int down = 0; down < 2; ++down) {
    for (int across = 0; across < 2; ++across) {
      *reinterpret_cast<float2*>(c + (down * 8 + lane / 4) * 16 + across * 8 + lane % 4 * 2) =
          sum.quarters[down][across];
    }
  }
}

TEST(EmulatedTensorCores, MultiplyMatrices) {
  const Tensor a = random_integers({16, 16}, {Device::cuda, DType::bf16}, 1, -8, 8);
  const Tensor b = random_integers({16, 16}, {Device::cuda, DType::bf16}, 2, -8, 8);
  const Tensor c = poisoned({16, 16}, {Device::cuda, DType::f32});
  launch(multiply_squares, {.block = {32}, .shared_bytes = 1024}, a.data<bf16>(), b.data<bf16>(), c.data<float>());

  const Doubles left = to_doubles(a);
  const Doubles right = to_doubles(b);
  Doubles expected(256);
  for (int i = 0; i < 256; ++i) {
    for (int depth = 0; depth < 16; ++depth) expected[i] += left[i / 16 * 16 + depth] * right[depth * 16 + i % 16];
  }
  EXPECT_EQ(to_doubles(c), expected);
}

}  // namespace
}  // namespace kerf::kernels
