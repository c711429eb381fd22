// Operations that only move a map's values. Each backward pass gathers.
#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

/// PyTorch's PixelShuffle(2): y[2 row + i, 2 column + j, c] = x[row, column, 4 c + 2 i + j], or 0 past x's channels.
void pixel_shuffle(const Tensor& x, const Tensor& y);
void pixel_shuffle_backward(const Tensor& dy, const GradSink& dx);

/// Continues x below and on the right with its mirror image, which does not repeat the edge. y's sides are shorter than
/// twice x's.
void reflect(const Tensor& x, const Tensor& y);
void reflect_backward(const Tensor& dy, const GradSink& dx);

}  // namespace kerf::kernels
