// The changes of colour and sharpness that contrastive learning teaches an encoder to see through. Each is defined as
// in torchvision.
#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

enum class ColorJitter : uint8_t { brightness, contrast, saturation, hue };
constexpr int kJitters = 4;

/// What happens to one view, in this order. Saturation, hue and grey need three channels, and do nothing otherwise.
struct Distortion {
  ColorJitter order[kJitters] = {ColorJitter::brightness, ColorJitter::contrast, ColorJitter::saturation,
                                 ColorJitter::hue};
  float brightness = 1;  ///< the factor on the distance from black
  float contrast = 1;    ///< likewise from the view's mean grey
  float saturation = 1;  ///< likewise from the pixel's own grey
  float hue = 0;         ///< in turns
  bool is_grey = false;
  float blur = 0;  ///< the deviation of a Gaussian, in pixels
};

struct DistortArgs {
  Tensor views;  ///< [N, H, W, padded channels], with black at 0 and white at 1. It is overwritten.
  int channels = 3;
  bool clamps = true;    ///< to black and white, after each jitter
  Tensor distortions;    ///< the bytes of a Distortion for each view, on the device
  int blur_radius = 0;   ///< below the views' sides, at which they are mirrored
  Tensor normalization;  ///< applied last, as in render_views
};

void distort_views(const DistortArgs& args);

}  // namespace kerf::kernels
