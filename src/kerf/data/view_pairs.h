// The batches of contrastive learning: two views of each image, cut, coloured and blurred apart.
#pragma once

#include "kerf/data/batches.h"
#include "kerf/kernels/augment/distort.h"

namespace kerf {

/// How far the views of an image may differ.
struct ViewVariety {
  double least_area = 0.08;  ///< the share of its image that a view shows
  Mirroring flip = Mirroring::horizontal;
  double jitter = 0.8;  ///< brightness, contrast and saturation change by factors within this of 1, in 4 views of 5
  double grey = 0.2;    ///< the share of the views that lose their colours
  double blur = 0.5;    ///< the share that is blurred

  /// A window of any area from `least_area` and any aspect from 3:4 to 4:3, stretched to `crop`.
  kernels::View draw_window(Size image, Size crop, Random random) const;
  kernels::Distortion draw_distortion(Random random) const;
};

struct ViewPairOptions {
  int batch = 0;  ///< of images; there are twice as many views
  Size crop;
  ViewVariety variety;
  /// The network's normalisation, in the range of the files.
  std::vector<double> mean;
  std::vector<double> deviation;
  uint64_t seed = 0;
  /// The second views go through a network of their own, at shuffled_places().
  bool has_keys = false;
};

/// Where each image's second view lies among those of a step.
std::vector<int> shuffled_places(int batch, uint64_t seed, int64_t step);

/// Where a contrastive method gets its input.
class PairSource {
 public:
  virtual ~PairSource() = default;

  /// Of all ranks together.
  virtual int batch() const = 0;
  /// The host's part of a step. Image i's second view will be number `places[i]` of those, or without places number i.
  virtual void select(int64_t step, const std::vector<int>& places) = 0;
  /// The device's part, which a graph may capture: a network's input of all first views, and then all second views.
  /// A rank gets its part of that, or with keys its part of each half.
  virtual Tensor render(DType dtype) const = 0;
};

/// Each batch is a function of the seed and the step alone, so a run can resume anywhere.
class ViewPairs : public PairSource {
 public:
  ViewPairs(const Examples& examples, ViewPairOptions options, Device device);
  ViewPairs(const ViewPairs&) = delete;
  ViewPairs& operator=(const ViewPairs&) = delete;

  int steps_per_epoch() const { return order_.steps_per_epoch(); }
  bool is_streaming() const { return store_->is_streaming(); }
  /// Which of all ranks' views render() gives.
  const std::vector<int>& own_views() const { return own_views_; }
  /// The places for which a rank loads its images ahead. Among several ranks, select() takes no others.
  std::vector<int> places(int64_t step) const;

  int batch() const override { return options_.batch; }
  void select(int64_t step, const std::vector<int>& places) override;
  Tensor render(DType dtype) const override;

 private:
  /// The examples that this rank loads for a step: the whole batch, or among several ranks one for each own view.
  std::vector<int> examples_to_load(int64_t step);

  ViewPairOptions options_;
  kernels::PixelFormat format_;
  std::vector<Size> sizes_;
  std::vector<int> own_views_;
  BatchOrder order_;
  std::unique_ptr<ExampleStore> store_;
  Tensor to_unit_range_;    // from the files' range to black at 0 and white at 1
  Tensor from_unit_range_;  // and from there to the network's
  Tensor windows_;
  Tensor distortions_;
};

}  // namespace kerf
