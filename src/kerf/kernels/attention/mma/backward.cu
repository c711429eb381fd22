// Work    The two roles are blocks of one launch. The long key blocks start first, and the short query blocks fill the
//         gaps. Each role works out S, dP and delta for itself, so no block ever waits for another.
// Why     That makes seven products where five would do, but no sum of dQ crosses blocks, and only small sums of dK
//         and dV do. Those are added in a fixed order, so two runs give the same bits.
#ifdef KERF_GPU
#include <algorithm>

#include "kerf/kernels/attention/mma/key_role.cuh"
#include "kerf/kernels/attention/mma/passes.h"
#include "kerf/kernels/attention/mma/query_role.cuh"

namespace kerf::kernels::attention {
namespace {

template <int D>
struct SmallRoles {
  using Keys = KeyRole<D, 16, 64>;
  using Queries = QueryRole<D, 16, 64>;
};

template <int D>
struct LargeRoles {
  using Keys = std::conditional_t<D == 64, KeyRole<D, 16, 64>, KeyRole<D, 32, 16>>;
  using Queries = QueryRole<D, 32, 32>;
};

// This caps the registers. That many fit on Hopper; on a card with less shared memory, fewer may.
constexpr int blocks_per_multiprocessor(int width) { return width == 64 ? 2 : 3; }

template <int D, class Roles>
__global__ void __launch_bounds__(kBackwardThreads, blocks_per_multiprocessor(D))
    attention_backward(AttentionShape shape, AttentionPointers<bf16> at, QuerySplit split, unsigned key_blocks) {
  if constexpr (kCompiledArchitecture >= 80) {
    if (blockIdx.x < key_blocks) {
      typename Roles::Keys keys;
      keys.run(shape, at, split, blockIdx.x);
    } else {
      Roles::Queries::run(shape, at, blockIdx.x - key_blocks);
    }
  }
}

constexpr int kTickets = 1024;

// One set serves every launch, since each leaves it zeroed. It is made by the first, before any graph is captured.
int* tickets() {
  static const auto* const kept = new Tensor(Tensor::zeros({kTickets}, DType::i32, Device::cuda));
  return kept->data<int>();
}

int parts_for(const AttentionShape& shape, int key_groups) {
  constexpr double kKeyRoleShare = 0.75;  // of the blocks that fit on the card at once
  constexpr int kMinTilesPerPart = 4;     // with fewer, adding up the parts costs more than splitting saves
  const int resident = gpu::properties().multiprocessors * blocks_per_multiprocessor(shape.head_width);
  const int parts_that_fit = std::min(static_cast<int>(kKeyRoleShare * resident), kTickets) / key_groups;
  const int parts_worth_having = ceil_div(shape.queries, kQueryTile) / kMinTilesPerPart;
  return std::max(1, std::min(parts_that_fit, parts_worth_having));
}

template <int D, class Roles>
void launch_backward(const AttentionShape& shape, const AttentionPointers<bf16>& at) {
  using Keys = typename Roles::Keys;
  using Queries = typename Roles::Queries;
  const int key_groups = blocks_over(shape, shape.keys, Keys::kKeys);
  const int parts = parts_for(shape, key_groups);
  const unsigned key_blocks = key_groups * parts;
  const unsigned query_blocks = blocks_over(shape, shape.queries, Queries::kQueries);

  constexpr int64_t kPartialFloats = sizeof(typename Keys::Partial) / sizeof(float);
  const Tensor partials = parts > 1 ? Tensor::empty({key_blocks, kPartialFloats}, DType::f32, Device::cuda) : Tensor();
  const QuerySplit split{
      .parts = parts, .partials = reinterpret_cast<float4*>(partials.data<float>()), .tickets = tickets()};
  launch(attention_backward<D, Roles>,
         {.grid = {key_blocks + query_blocks},
          .block = {kBackwardThreads},
          .shared_bytes = std::max(sizeof(typename Keys::Shared), sizeof(typename Queries::Shared))},
         shape, at, split, key_blocks);
}

template <int D>
auto* launcher_of(BlockSize size) {
  return size == BlockSize::large ? launch_backward<D, LargeRoles<D>> : launch_backward<D, SmallRoles<D>>;
}

}  // namespace

BlockSize best_backward_size(const AttentionShape& shape) {
  const int large_blocks = blocks_over(shape, shape.queries, LargeRoles<64>::Queries::kQueries);
  return large_blocks >= gpu::properties().multiprocessors ? BlockSize::large : BlockSize::small;
}

void backward(BlockSize size, const AttentionShape& shape, const AttentionTensors& tensors,
              const AttentionGradients& gradients) {
  auto* const run = shape.head_width == 64 ? launcher_of<64>(size) : launcher_of<32>(size);
  run(shape, AttentionPointers<bf16>(tensors, gradients));
}

}  // namespace kerf::kernels::attention
#endif
