// From images to logits, through one network or the average of several, whole or in tiles.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kerf/base/settings.h"
#include "kerf/eval/tally.h"
#include "kerf/eval/tiles.h"

namespace kerf {

/// What prediction needs of a model.
struct Member {
  /// From raw images [N, H, W, C] on the device, to [N, h, w, padded classes].
  std::function<Tensor(const Tensor&)> logits;
  std::optional<Size> size;  ///< to which it resizes whole images
  int shrink = 1;            ///< or else, by which it divides their sides
};

struct ViewOptions {
  bool tta = false;
  std::optional<int> tile;  ///< unset, only an image above kMostWholePixels is tiled

  void declare(Settings& settings);
};

/// Enough for a frame of 4K video.
constexpr int64_t kMostWholePixels = int64_t{1} << 23;

/// The parts of a Readout to fill, beside its labels.
struct Wanted {
  bool entropy = false;
  bool margins = false;
  bool probabilities = false;
};

class Predictor {
 public:
  Predictor(std::vector<Member> members, ClassList classes, Device device, ViewOptions views = {});

  const ClassList& classes() const { return classes_; }
  const ViewOptions& views() const { return views_; }
  /// The most images of this size that one call may be given.
  int batch_size(Size size) const;
  /// Nothing if an image of this size goes through whole.
  std::optional<Tiling> tiling_for(Size size) const;

  /// Hands `sink` the logits of `images`, [N, H, W, C] on either device: all at once on the device, or for a tiled
  /// image in bands on the CPU. It does not wait for the GPU unless it tiles.
  void run(const Tensor& images, const BandSink& sink) const;
  /// At the size of the images, on the CPU.
  Readout read(const Tensor& images, Wanted wanted) const;

 private:
  Size working_size(Size size) const;
  Tensor mean_probabilities(const Tensor& images) const;

  std::vector<Member> members_;
  ClassList classes_;
  Device device_;
  ViewOptions views_;
};

/// One image's part of a batch's readout, [H, W, ...].
Readout image_of(const Readout& batch, int index);

/// CPU tensors of one shape and type, along a new first axis.
Tensor stack(const std::vector<Tensor>& tensors);

}  // namespace kerf
