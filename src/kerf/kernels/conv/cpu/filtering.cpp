#include "kerf/kernels/conv/cpu/filtering.h"

#include <algorithm>
#include <bit>

#include <omp.h>

#include "kerf/base/parallel.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/kernels/matrix/panels.h"

namespace kerf::kernels {
namespace {

// A small gradient has too few blocks to occupy many cores, so its sum is cut up too: into a power of two of parts.
std::vector<Stretch> parts_of_batch(Nhwc gradient, ShareSizes sizes) {
  constexpr int kEnoughShares = 16;
  const int blocks = ceil_div(gradient.n, sizes.most_filters) * ceil_div(gradient.c, sizes.most_channels);
  const unsigned most_parts = std::clamp(sizes.items / sizes.fewest_items, 1, ceil_div(kEnoughShares, blocks));
  return cut_evenly(sizes.items, ceil_div(sizes.items, static_cast<int>(std::bit_floor(most_parts))));
}

}  // namespace

Filtering::Filtering(const ConvProblem& problem, const ConvTensors& tensors)
    : shape(problem.shape),
      is_forward(problem.pass == ConvPass::forward),
      source(is_forward ? tensors.x.view(shape.input()) : tensors.y.view(shape.output())),
      target(is_forward ? tensors.y.view(shape.output()) : tensors.x.view(shape.input())),
      weights(tensors.weights),
      epilogue(tensors.accumulate ? ConvEpilogue{.residual = target} : tensors.epilogue) {}

void sum_gradient_shares(const Tensor& gradient, ShareSizes sizes,
                         const std::function<void(const GradientShare&)>& write) {
  const Nhwc shape = gradient.nhwc();
  const std::vector<Stretch> parts = parts_of_batch(shape, sizes);
  const std::vector<Stretch> channels = cut_evenly(shape.c, sizes.most_channels, kWidestPanel);
  // Threads that would be idle take a narrower share of the filters, which changes no sum.
  const int across = ceil_div(omp_get_max_threads(), static_cast<int>(parts.size() * channels.size()));
  const int most_filters = std::min(sizes.most_filters, round_up(ceil_div(shape.n, across), kPack));
  const std::vector<Stretch> filters = cut_evenly(shape.n, most_filters, kPack);
  const auto blocks = static_cast<int>(filters.size() * channels.size());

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
