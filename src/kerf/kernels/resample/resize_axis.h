#pragma once

#include <algorithm>

#include "kerf/kernels/resample/resize.h"

namespace kerf::kernels {

/// How the outputs along one axis read its inputs.
class ResizeAxis {
 public:
  /// An output is (1 - weight) * input[first] + weight * input[second].
  struct Taps {
    int first;
    int second;
    float weight;
  };
  struct Range {
    int begin;
    int end;
  };

  ResizeAxis(int inputs, int outputs, Interpolation interpolation)
      : inputs_(inputs), outputs_(outputs), blends_(interpolation != Interpolation::nearest && inputs != outputs) {
    if (interpolation == Interpolation::bilinear_corners) {
      scale_ = outputs > 1 ? static_cast<float>(inputs - 1) / static_cast<float>(outputs - 1) : 0;
    } else {
      scale_ = static_cast<float>(inputs) / static_cast<float>(outputs);
    }
    centre_ = interpolation == Interpolation::bilinear ? 0.5f : 0;
    outputs_per_input_ = static_cast<float>(outputs) / static_cast<float>(inputs);
  }

  KERF_HOST_DEVICE bool blends() const { return blends_; }

  // In f32, as PyTorch does it: where a position is nearly whole, exact arithmetic would pick another pixel.
  KERF_HOST_DEVICE Taps taps(int output) const {
    const float position = std::max(scale_ * (static_cast<float>(output) + centre_) - centre_, 0.f);
    const int first = std::min(static_cast<int>(position), inputs_ - 1);
    if (!blends_) return {first, first, 0};
    return {first, std::min(first + 1, inputs_ - 1), position - static_cast<float>(first)};
  }

  KERF_HOST_DEVICE float weight(int output, int input) const {
    const Taps read = taps(output);
    return (read.first == input ? 1 - read.weight : 0) + (read.second == input ? read.weight : 0);
  }

  /// The outputs that read an input.
  KERF_HOST_DEVICE Range readers(int input) const {
    return {first_output_from(blends_ ? input - 1 : input), first_output_from(input + 1)};
  }

 private:
  // The first output whose first tap is at least `input`: an estimate, corrected by taps() itself.
  KERF_HOST_DEVICE int first_output_from(int input) const {
    int output = std::clamp(static_cast<int>(static_cast<float>(input) * outputs_per_input_), 0, outputs_);
    while (output > 0 && taps(output - 1).first >= input) --output;
    while (output < outputs_ && taps(output).first < input) ++output;
    return output;
  }

  int inputs_;
  int outputs_;
  bool blends_;
  float scale_;
  float centre_;
  float outputs_per_input_;
};

}  // namespace kerf::kernels
