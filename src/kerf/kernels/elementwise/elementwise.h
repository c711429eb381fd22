#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

/// Sets every element of an f32 tensor.
void fill(const Tensor& target, float value);

/// sum = a + factor * b
void add(const Tensor& a, const Tensor& b, float factor, const Tensor& sum);

/// Writes or adds `factor * source` to a tensor of the same size. Each may be f32 or bf16, so this also converts.
void scale_into(const GradSink& target, const Tensor& source, float factor = 1);

/// Writes or adds each channel's sum over all pixels to f32 [channels]: the gradient of a bias.
void sum_pixels_into(const GradSink& target, const Tensor& source);

}  // namespace kerf::kernels
