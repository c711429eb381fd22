// A 3x3 convolution, padded by 1, over a map that is doubled by repeating its pixels and then joined with a skip
// connection, as in a U-Net's decoder. Neither the doubled nor the joined map is stored.
//
// Along an axis, two of the three taps always meet the same small pixel. So small pixel i adds to the results 2i - 1 to
// 2i + 2, through the weights w2, w1 + w2, w0 + w1 and w0. That is the input gradient of a 4x4 convolution at stride 2,
// and takes 4 products for each result where the 3x3 filter takes 9. The skip's channels are an ordinary convolution.
#pragma once

#include "kerf/kernels/conv/conv_shape.h"
#include "kerf/kernels/conv/epilogue.h"

namespace kerf::kernels {

struct DoubledFilters {
  Tensor spread;  ///< [the small map's channels, 4, 4, filters]
  Tensor skip;    ///< [filters, 3, 3, the skip's channels]; absent without a skip
};

/// From f32 [filters, 3, 3, channels], whose first `small_channels` meet the small map. The sums are rounded once.
DoubledFilters split_filters(const Tensor& weights, int small_channels, DType dtype);
/// Its backward pass, all in f32.
void join_filter_gradients(const DoubledFilters& gradients, const GradSink& dweights);

struct DoubledOperands {
  Tensor small;
  Tensor skip;  ///< twice as high and wide; optional
  DoubledFilters filters;

  /// The convolution that takes the result back to the small map.
  ConvShape shrinking_shape() const;
  ConvShape skip_shape() const;
};

/// The epilogue must have no residual.
Tensor convolve_doubled(const DoubledOperands& operands, ConvEpilogue epilogue = {});

}  // namespace kerf::kernels
