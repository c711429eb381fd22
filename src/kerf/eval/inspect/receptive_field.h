// The effective receptive field (Luo et al., 2016): how much each pixel of the image can change one logit.
#pragma once

#include <vector>

#include "kerf/eval/inspect/window.h"

namespace kerf {

/// The gradient of one class's logit at `pixel` with respect to `input`, which is one normalised and padded image.
/// It is f32 [H, W, the image's channels] on the CPU.
Tensor logit_gradient(const Model& model, const Tensor& input, RowColumn pixel, int class_index);

struct ReceptiveField {
  Tensor influence;  ///< f32 [H, W, 1]: the length of the gradient at each pixel, as a share of the greatest
  /// The share of all influence that lies within 0, 1, 2... pixels of the chosen one. Empty if the gradient is zero.
  std::vector<double> within;
  double reach = 0;  ///< the share of the pixels that have any influence

  ReceptiveField() = default;
  ReceptiveField(const Tensor& gradient, RowColumn pixel);

  /// The least that holds this share of the influence.
  int radius(double share) const;
};

}  // namespace kerf
