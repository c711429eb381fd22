#include "kerf/train/batch_statistics.h"

#include <algorithm>
#include <utility>

#include "kerf/kernels/augment/views.h"

namespace kerf {
namespace {

class TemporaryMode {
 public:
  TemporaryMode(nn::Mode& mode, nn::Mode temporary)
      : mode_(&mode), before_(std::exchange(mode, std::move(temporary))) {}
  TemporaryMode(const TemporaryMode&) = delete;
  TemporaryMode& operator=(const TemporaryMode&) = delete;
  ~TemporaryMode() { *mode_ = std::move(before_); }

 private:
  nn::Mode* mode_;
  nn::Mode before_;
};

}  // namespace

bool has_batch_norm(const Model& model) {
  const auto is_statistic = [](const nn::Parameter& parameter) { return parameter.name().ends_with(".running_mean"); };
  return std::ranges::any_of(model.parameters().all(), is_statistic);
}

Tensor stretched_input(const Model& model, const std::vector<Tensor>& pictures, Size size) {
  Tensor input = model.new_input(static_cast<int>(pictures.size()), size);
  for (int i = 0; i < std::ssize(pictures); ++i) {
    kernels::render_whole(pictures[i].to(input.device()), model.normalization(), input.slice(i, 1));
  }
  return input;
}

void recompute_statistics(const Model& model, int64_t batches, const std::function<Tensor(int64_t)>& input_of,
                          Averaging averaging, bool spans_ranks) {
  NamedTensors pools;
  // Without a seed for its noise, dropout drops nothing.
  const TemporaryMode mode(model.parameters().mode(),
                           {.is_training = true,
                            .has_local_batch_norm = !spans_ranks,
                            .batch_norm_pools = averaging == Averaging::pooled ? &pools : nullptr});
  for (int64_t batch = 0; batch < batches; ++batch) model.network()(input_of(batch));
}

}  // namespace kerf
