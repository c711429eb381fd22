#pragma once

namespace kerf::kernels {

/// Sends every convolution on the GPU to cuDNN, or back to our own kernels. The library is loaded only now, and it is
/// an error if it cannot be: neither side ever stands in for the other. cuDNN's results may differ from run to run.
void use_cudnn(bool on);

}  // namespace kerf::kernels
