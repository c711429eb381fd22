#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kerf/data/augmentation.h"
#include "kerf/data/example_store.h"
#include "kerf/data/rare_spots.h"

namespace kerf {

/// Which examples each step shows: every epoch in a new order, leaving out those that do not fill a last batch.
class BatchOrder {
 public:
  BatchOrder(int examples, int batch, uint64_t seed) : examples_(examples), batch_(batch), seed_(seed) {}

  int steps_per_epoch() const { return std::max(examples_ / batch_, 1); }
  std::vector<int> operator()(int64_t step);

 private:
  int examples_;
  int batch_;
  uint64_t seed_;
  int64_t shuffled_epoch_ = -1;
  std::vector<int> shuffled_;
};

/// A UsageError unless all ranks, in all passes, can take equally many images.
void require_even_shares(int batch, int passes = 1);
/// The places in a batch whose images this rank takes, pass after pass.
std::vector<int> own_places(int batch, int passes = 1);

struct BatchOptions {
  int batch = 8;   ///< of all ranks and passes together
  int passes = 1;  ///< in which a step goes through its batch
  Framing framing;
  uint64_t seed = 0;
  /// This share of the windows is centred on a rare class, in an example that takes the place of the order's.
  double rare_share = 0;
  /// Examples beyond this are streamed. By default, a share of the device's memory.
  std::optional<size_t> resident_bytes;
};

/// The training batches. Each is a function of the seed and the step alone, so a run can resume anywhere, on
/// any number of ranks. A rank loads and renders only its own part.
class Batches {
 public:
  Batches(const Examples& examples, const BatchOptions& options, Device device);

  const BatchOptions& options() const { return options_; }
  int steps_per_epoch() const { return order_.steps_per_epoch(); }
  /// In this rank.
  int images_per_pass() const { return static_cast<int>(places_.size()) / options_.passes; }
  bool is_streaming() const { return store_->is_streaming(); }

  /// The host's part of a step: draws its views and sends them to the device.
  void select(int64_t step);
  /// The device's part, which a graph may capture: fills `input` with a pass's selected views, and gives their labels.
  Tensor render(const Tensor& normalization, const Tensor& input, int pass = 0) const;

 private:
  BatchOptions options_;
  kernels::PixelFormat format_;
  int planes_;
  std::vector<Size> sizes_;
  std::vector<int> places_;
  BatchOrder order_;
  std::shared_ptr<const RareSpots> rare_spots_;
  std::unique_ptr<ExampleStore> store_;
  Tensor views_;
};

}  // namespace kerf
