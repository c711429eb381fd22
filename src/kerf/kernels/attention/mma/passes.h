// Attention on tensor cores, for bf16 from Ampere on.
//
// One idea, three times: a warp keeps 16 or 32 tokens of one side in registers, with their f32 sums, while the other
// side passes through shared memory in tiles of 64. S and P exist only in registers.
//
//   forward.cu        keeps queries, streams keys, sums O
//   query_role.cuh    keeps queries, streams keys, sums dQ
//   key_role.cuh      keeps keys, streams queries, sums dK and dV
#pragma once

#include "kerf/kernels/attention/attention.h"

namespace kerf::kernels::attention {

/// How much a block takes on.
enum class BlockSize {
  small,   ///< four warps of 16 queries
  large,   ///< four warps of 32
  triple,  ///< three small blocks in one, which share their keys. Forward only.
};

/// How many blocks it takes to cover `tokens` in every head.
inline int blocks_over(const AttentionShape& shape, int tokens, int tokens_per_block) {
  return shape.batch * shape.heads * ceil_div(tokens, tokens_per_block);
}

BlockSize best_forward_size(const AttentionShape& shape);
void forward(BlockSize size, const AttentionShape& shape, const AttentionTensors& tensors);

BlockSize best_backward_size(const AttentionShape& shape);
void backward(BlockSize size, const AttentionShape& shape, const AttentionTensors& tensors,
              const AttentionGradients& gradients);

}  // namespace kerf::kernels::attention
