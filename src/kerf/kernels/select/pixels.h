// Narrowing a batch's labels, u8 [N, H, W, 1], to the pixels that a loss is to see. The others become void.
#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

struct HardPixelRule {
  int classes = 0;
  Tensor threshold;  ///< f32 [1]
  /// i32 [1]. Where fewer pixels than this lie below the threshold, it rises until so many do, or all but the
  /// likeliest.
  Tensor least;
};

/// Keeps the pixels whose label has a probability below the threshold.
Tensor hard_pixels(const Tensor& logits, const Tensor& labels, const HardPixelRule& rule);

/// Where `window` is void, u8 `values` become void too, and f32 ones -1.
void hide_void(const Tensor& window, const Tensor& values);

/// f32 [2]. Of the f32 entropies that are not negative, the lowest `percent` are those up to the first, and the highest
/// `percent` those from the second on. `percent` is f64 [1].
Tensor entropy_limits(const Tensor& entropy, const Tensor& percent);

struct ReliablePixels {
  Tensor labels;
  Tensor boost;  ///< f32 [1]: the pixels that were not void over those that are kept, or 0 if none is
};

/// Keeps the pixels whose f32 `entropy` is below `limit`, which is f32 [1].
ReliablePixels reliable_pixels(const Tensor& labels, const Tensor& entropy, const Tensor& limit);

}  // namespace kerf::kernels
