// The task of the chapters that train: scratches and pits on generated steel, in grey images of 32x32.
#pragma once

#include "kerf/eval/scores.h"
#include "kerf/models/model.h"

#include "figure.h"

namespace kerf::guide {

constexpr Size kSteelSize{32, 32};
constexpr Labelling kSteelLabelling{.classes = 3};
enum SteelClass : uint8_t { sound, scratch, pit };

/// Both are u8 [N, H, W, 1].
struct Steel {
  Tensor images;
  Tensor masks;

  /// Sets of different names have different images. The first, which the pictures show, has both kinds of defect.
  static Steel draw(std::string_view name, int count);
  /// The images that no chapter trains on.
  static Steel held_out();
  /// The same steel under another lamp, which multiplies the greys, and before a noisier camera.
  Steel filmed_anew(double light, double noise) const;
  int count() const { return images.nhwc().n; }
};

/// With random weights, on the CPU.
Model steel_model(const std::string& architecture, const std::string& encoder = std::string(kNoEncoder));
/// The images as the network takes them.
Tensor input_for(const Model& model, const Tensor& images);
/// Gives the mean loss of each quarter of the steps.
std::vector<double> fit(const Model& model, const Steel& steel, int steps = 200);

/// Labels and entropy.
Readout read(const Tensor& logits);
Scores score_of(const Tensor& logits, const Tensor& masks);
inline double miou_of(const Model& model, const Steel& steel) {
  return *score_of(model.logits(steel.images), steel.masks)[Metric::miou];
}

/// These add the first image of a batch.
void add_image(Figure& figure, const std::string& caption, const Tensor& images);
void add_labels(Figure& figure, const std::string& caption, const Tensor& labels);

}  // namespace kerf::guide
