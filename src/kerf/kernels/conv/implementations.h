// Each family of convolution kernels gives its entries for the list, the preferred first.
#pragma once

#include <vector>

#include "kerf/kernels/conv/conv.h"

namespace kerf::kernels {

std::vector<ConvImplementation> cublas_convolutions();
std::vector<ConvImplementation> cudnn_convolutions();
std::vector<ConvImplementation> cell_convolutions();
std::vector<ConvImplementation> hopper_convolutions();
std::vector<ConvImplementation> cpu_convolutions();
std::vector<ConvImplementation> mma_convolutions();
std::vector<ConvImplementation> tiled_convolutions();
std::vector<ConvImplementation> plain_cpu_convolutions();

/// A part of cpu_convolutions(), and empty in a build without it.
std::vector<ConvImplementation> onednn_convolutions();
/// Whether it goes before our own kernels, which cannot use AMX.
bool prefers_onednn(DType dtype);

/// Without them an H100 convolves with the instructions of sm_80 alone, as other cards do. They start out allowed.
void allow_hopper_convolutions(bool allowed);

}  // namespace kerf::kernels
