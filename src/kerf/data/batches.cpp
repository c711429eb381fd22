#include "kerf/data/batches.h"

#include <numeric>

namespace kerf {
namespace {

std::vector<int> with_rare_examples(std::vector<int> indices, const RareSpots& spots, int64_t step) {
  const int64_t batch = std::ssize(indices);
  for (int i = 0; i < batch; ++i) {
    if (const auto pick = spots.choose(step * batch + i)) indices[i] = pick->example;
  }
  return indices;
}

}  // namespace

std::vector<int> BatchOrder::operator()(int64_t step) {
  const int64_t epoch = step / steps_per_epoch();
  if (epoch != shuffled_epoch_) {
    shuffled_.resize(examples_);
    std::iota(shuffled_.begin(), shuffled_.end(), 0);
    Random(seed_).fork("order").fork(epoch).shuffle(shuffled_);
    shuffled_epoch_ = epoch;
  }
  std::vector<int> indices(batch_);
  const int64_t first = step % steps_per_epoch() * batch_;
  for (int i = 0; i < batch_; ++i) indices[i] = shuffled_[(first + i) % examples_];  // a tiny set repeats
  return indices;
}

Batches::Batches(const Examples& examples, const BatchOptions& options, Device device)
    : options_(options),
      format_(examples.format),
      planes_(examples.planes),
      sizes_(examples.sizes),
      order_(examples.count(), options.batch, options.seed),
      rare_spots_(std::make_shared<RareSpots>(examples, options.rare_share, options.seed)),
      views_(Tensor::empty({options.batch, sizeof(kernels::View)}, DType::u8, device)) {
  const auto shown = [order = order_, spots = rare_spots_](int64_t step) mutable {
    return with_rare_examples(order(step), *spots, step);
  };
  store_ = ExampleStore::create(examples, shown, device, options.resident_bytes.value_or(memory_bytes(device) / 3));
}

void Batches::select(int64_t step) {
  const std::vector<int> indices = with_rare_examples(order_(step), *rare_spots_, step);
  const std::vector<StoredExample> stored = store_->fetch(step);
  const Random random = Random(options_.seed).fork("views").fork(step);
  std::vector<kernels::View> views(indices.size());
  for (size_t i = 0; i < views.size(); ++i) {
    const auto pick = rare_spots_->choose(step * options_.batch + i);
    views[i] =
        options_.framing.draw(sizes_[indices[i]], random.fork(i), pick ? std::optional(pick->spot) : std::nullopt);
    views[i].image = stored[i].image;
    views[i].mask = stored[i].mask;
  }
  views_.upload(std::as_bytes(std::span(views)));
}

Tensor Batches::render(const Tensor& normalization, const Tensor& input) const {
  Tensor labels = planes_ > 0 ? Tensor::empty(input.shape().with(-1, planes_), DType::u8, input.device()) : Tensor();
  kernels::render_views(views_, format_, normalization, input, labels);
  return labels;
}

}  // namespace kerf
