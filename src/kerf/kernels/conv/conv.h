// Convolution and its two gradients. Activations are NHWC and weights are [filters][tap y][tap x][channels], both bf16
// or both f32; sums are f32. Channels and filters come in multiples of 8.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kerf/kernels/conv/conv_shape.h"
#include "kerf/kernels/conv/epilogue.h"

namespace kerf::kernels {

struct BatchNormSaved;

enum class ConvPass { forward, input_gradient, weight_gradient };

std::string_view name_of(ConvPass pass);

struct ConvProblem {
  ConvPass pass = ConvPass::forward;
  ConvShape shape;
  DType dtype = DType::f32;
  Device device = Device::cpu;

  auto operator<=>(const ConvProblem&) const = default;
};

/// `x`, `weights` and `y` stand for their gradients too. A pass reads two of them and writes the third:
///
///   forward           y from x and weights
///   input gradient    x from y and weights
///   weight gradient   weights, which are then f32, from x and y
struct ConvTensors {
  Tensor x;
  Tensor weights;
  Tensor y;
  /// Forward: what happens to the sums on their way to y.
  ConvEpilogue epilogue;
  /// Input gradient: add to x instead of overwriting it.
  bool accumulate = false;
  /// Forward: where to leave f32 [tiles, filters, 2], each tile's sum and sum of squares of y, which spares BatchNorm a
  /// pass. Optional, and an implementation may leave it absent. Not with an epilogue beyond the bias.
  Tensor* moments = nullptr;
  /// Only where takes_pending_norm() holds: the convolution's real input is ReLU(BatchNorm(x)), which is not stored,
  /// and is worked out as x is loaded. An input gradient that overwrites may ask for `moments` then. They are the sums
  /// of g and of g * (x - mean), where g is the gradient that passes the ReLU.
  const BatchNormSaved* pending = nullptr;
};

/// One way to run a convolution. It takes any workspace from the pool.
struct ConvImplementation {
  std::string name;
  std::function<bool(const ConvProblem&)> supports;
  std::function<void(const ConvProblem&, const ConvTensors&)> run;
  /// Of the problems that it supports, those for which it heeds ConvTensors::pending. Optional.
  std::function<bool(const ConvProblem&)> takes_pending_norm;
};

/// Every implementation in this build, the preferred first. Dispatch, the tests and the benchmarks all walk this list.
const std::vector<ConvImplementation>& conv_implementations();

/// The first implementation that supports the problem.
const ConvImplementation& choose_conv(const ConvProblem& problem);

/// On wider maps, normalising on the way in costs more than the pass that it saves.
constexpr int kMostPendingChannels = 32;

/// Whether all three passes can take ConvTensors::pending.
bool takes_pending_norm(const ConvShape& shape, DType dtype, Device device);

void convolve(ConvPass pass, const ConvShape& shape, const ConvTensors& tensors);

}  // namespace kerf::kernels
