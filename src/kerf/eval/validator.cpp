#include "kerf/eval/validator.h"

#include <algorithm>
#include <map>

#include "kerf/base/parallel.h"
#include "kerf/tensor/ranks.h"

namespace kerf {
namespace {

/// Scalars on a device, each with its weight.
class PendingMean {
 public:
  void add(const Tensor& scalar, double weight) {
    scalars_.push_back(scalar.clone());
    weights_.push_back(weight);
  }

  /// The mean over all ranks.
  Score fetch() const {
    Mean mean;
    for (const Mean& part : ranks::gather_values(fetch_own())) mean.add(part);
    return mean.value();
  }

 private:
  Mean fetch_own() const {
    if (scalars_.empty()) return {};
    const Tensor gathered = Tensor::empty({std::ssize(scalars_)}, DType::f32, scalars_.front().device());
    for (int index = 0; index < std::ssize(scalars_); ++index) gathered.slice(index, 1).copy_from(scalars_[index]);
    const std::vector<float> values = gathered.to_vector<float>();
    Mean mean;
    for (size_t index = 0; index < values.size(); ++index) mean.add(values[index], weights_[index]);
    return mean;
  }

  std::vector<Tensor> scalars_;
  std::vector<double> weights_;
};

struct OpenBatch {
  size_t index = 0;
  int room = 0;
};

}  // namespace

ClassList classes_of(const Dataset& data) { return {.names = data.classes(), .multilabel = data.multilabel()}; }

std::vector<std::string> names_of(const Dataset& data, const std::vector<int>& indices) {
  std::vector<std::string> names;
  names.reserve(indices.size());
  for (const int index : indices) names.push_back(data.samples()[index].name);
  return names;
}

Validator::Validator(Dataset data, std::vector<int> indices, Device device, std::optional<Size> size, int shrink)
    : data_(std::move(data)), indices_(std::move(indices)), device_(device), size_(size), shrink_(shrink) {
  const Predictor planner({{.size = size_}}, classes_of(data_), device_);
  const size_t pixel_bytes =
      data_.format().channels * size_of(data_.format().dtype) + planner.classes().labelling().planes();
  size_t bytes = 0;
  std::map<std::pair<int, int>, OpenBatch> open_batches;
  for (int place = 0; place < std::ssize(indices_); ++place) {
    const Size own = data_.samples()[indices_[place]].size;
    const auto [open, is_first] = open_batches.try_emplace({own.height, own.width});
    if (is_first || open->second.room == 0) {
      const int room = std::ranges::min(ranks::gather_values(planner.batch_size(own)));  // their cards may differ
      open->second = {batches_.size(), room};
      batches_.push_back({.is_own = std::ssize(batches_) % ranks::count() == ranks::index()});
    }
    Batch& batch = batches_[open->second.index];
    batch.places.push_back(place);
    --open->second.room;
    if (batch.is_own) bytes += own.area() * pixel_bytes;
  }
  if (bytes > memory_bytes(device_) / 4) return;
  for (Batch& batch : batches_) batch = loaded(batch);
}

Validator::Batch Validator::loaded(Batch batch) const {
  if (batch.images || !batch.is_own) return batch;
  std::vector<Tensor> images(batch.places.size());
  std::vector<Tensor> masks(batch.places.size());
  parallel_tasks(std::ssize(batch.places), [&](int64_t at) {
    images[at] = data_.image(indices_[batch.places[at]]);
    masks[at] = data_.mask(indices_[batch.places[at]]);
  });
  batch.images = stack(images).to(device_);
  batch.masks = stack(masks).to(device_);
  return batch;
}

Scores Validator::score(const std::function<Tensor(const Tensor&)>& logits, const Loss& loss) const {
  const Predictor predictor({{.logits = logits, .size = size_, .shrink = shrink_}}, classes_of(data_), device_);
  const Labelling labelling = predictor.classes().labelling();
  const Tensor counts = Tensor::zeros(labelling.confusion_shape(std::ssize(indices_)), DType::i64, device_);
  PendingMean mean_loss;
  std::vector<int> order;
  for (const Batch& planned : batches_) {
    const Batch batch = loaded(planned);
    const Tensor own_counts = counts.slice(std::ssize(order), std::ssize(batch.places));
    order.insert(order.end(), batch.places.begin(), batch.places.end());
    if (!batch.is_own) continue;
    predictor.run(batch.images, [&](const Tensor& band_logits, Band band) {
      const Tensor on_device = band_logits.to(device_);
      const Tensor masks = band.of(batch.masks);
      kernels::add_confusion(own_counts, on_device, masks, labelling);
      if (loss) mean_loss.add(loss(on_device, masks), masks.nhwc().pixels());
    });
  }

  ranks::sum(counts);
  const Tensor tables = counts.to(Device::cpu);
  Tally tally(classes_of(data_), names_of(data_, indices_));
  for (int row = 0; row < std::ssize(order); ++row) tally.add(order[row], tables.slice(row, 1).span<int64_t>());
  Scores scores = kerf::score(tally);
  scores.loss = mean_loss.fetch();
  return scores;
}

}  // namespace kerf
