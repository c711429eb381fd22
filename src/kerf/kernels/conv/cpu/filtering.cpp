#include "kerf/kernels/conv/cpu/filtering.h"

#include <algorithm>

#include "kerf/base/parallel.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/kernels/matrix/panels.h"

namespace kerf::kernels {

Filtering::Filtering(const ConvProblem& problem, const ConvTensors& tensors)
    : shape(problem.shape),
      is_forward(problem.pass == ConvPass::forward),
      source(is_forward ? tensors.x.view(shape.input()) : tensors.y.view(shape.output())),
      target(is_forward ? tensors.y.view(shape.output()) : tensors.x.view(shape.input())),
      weights(tensors.weights),
      epilogue(tensors.accumulate ? ConvEpilogue{.residual = target} : tensors.epilogue) {}

void sum_gradient_shares(const Tensor& gradient, ShareSizes sizes,
                         const std::function<void(const GradientShare&)>& write) {
  constexpr int kEnoughShares = 16;
  const Nhwc shape = gradient.nhwc();
  const std::vector<Stretch> filters = cut_evenly(shape.n, sizes.most_filters, kPack);
  const std::vector<Stretch> channels = cut_evenly(shape.c, sizes.most_channels, kWidestPanel);
  const auto blocks = static_cast<int>(filters.size() * channels.size());
  const int longest_part = std::max(ceil_div(sizes.items, ceil_div(kEnoughShares, blocks)), 2 * sizes.fewest_items);
  const std::vector<Stretch> parts = cut_evenly(sizes.items, longest_part);

  std::vector<Tensor> partials{gradient};
  while (partials.size() < parts.size()) partials.push_back(Tensor::empty_like(gradient));
  parallel_tasks(std::ssize(parts) * blocks, [&](int64_t task) {
    const int64_t part = task / blocks;
    const int64_t block = task % blocks;
    const TapMatrices partial(partials[part].data<float>(), shape);
    write({parts[part], filters[block / channels.size()], channels[block % channels.size()], &partial});
  });
  for (const Tensor& partial : std::span(partials).subspan(1)) scale_into({gradient, /*accumulate=*/true}, partial);
}

}  // namespace kerf::kernels
