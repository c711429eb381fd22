#pragma once

namespace kerf::kernels {

/// Sends every convolution on the GPU to cuDNN, and plain matrix products to cuBLAS; or back to our own kernels. The
/// libraries are loaded only then, and it is an error if they cannot be: neither side ever stands in for the other.
/// cuDNN's results may differ from run to run.
void use_cudnn(bool on);
bool uses_cudnn();

}  // namespace kerf::kernels
