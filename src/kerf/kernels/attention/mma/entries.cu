#include "kerf/kernels/attention/implementations.h"

#ifdef KERF_GPU
#include "kerf/kernels/attention/mma/passes.h"
#include "kerf/tensor/gpu.h"

namespace kerf::kernels {
namespace {

using attention::BlockSize;
using ChooseSize = std::function<BlockSize(const AttentionShape&)>;

bool is_supported(const AttentionProblem& problem) {
  return problem.device == Device::cuda && problem.dtype == DType::bf16 && gpu::properties().architecture >= 80;
}

AttentionImplementation entry(const char* name, const ChooseSize& forward_size, const ChooseSize& backward_size) {
  const auto forward = [=](const AttentionShape& shape, const AttentionTensors& tensors) {
    attention::forward(forward_size(shape), shape, tensors);
  };
  const auto backward = [=](const AttentionShape& shape, const AttentionTensors& tensors,
                            const AttentionGradients& gradients) {
    attention::backward(backward_size(shape), shape, tensors, gradients);
  };
  return {.name = name, .supports = is_supported, .forward = forward, .backward = backward};
}

ChooseSize always(BlockSize size) {
  return [=](const AttentionShape& /*shape*/) { return size; };
}

}  // namespace

// Dispatch gets no further than the first. The rest are for tests and benchmarks.
std::vector<AttentionImplementation> mma_attention() {
  return {entry("mma", attention::best_forward_size, attention::best_backward_size),
          entry("mma/small", always(BlockSize::small), always(BlockSize::small)),
          entry("mma/large", always(BlockSize::large), always(BlockSize::large)),
          entry("mma/triple", always(BlockSize::triple), attention::best_backward_size)};
}

}  // namespace kerf::kernels
#else
std::vector<kerf::kernels::AttentionImplementation> kerf::kernels::mma_attention() { return {}; }
#endif
