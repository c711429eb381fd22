#pragma once

#include "kerf/kernels/conv/cpu/filtering.h"

namespace kerf::kernels {

void filter_tap_by_tap(const Filtering& filtering);
void weight_gradient_tap_by_tap(const ConvShape& shape, const ConvTensors& tensors);

/// For 3x3 filters at stride 1.
void filter_by_winograd(const Filtering& filtering);
void weight_gradient_by_winograd(const ConvShape& shape, const ConvTensors& tensors);
/// Whether it supports the shape, and is expected to be the faster way.
bool winograd_pays(const ConvProblem& problem);

}  // namespace kerf::kernels
