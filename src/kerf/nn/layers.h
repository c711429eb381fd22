// The layers of a convolutional network. Each declares its parameters when it is built, and is called like a function.
#pragma once

#include <array>
#include <optional>

#include "kerf/autograd/ops.h"
#include "kerf/kernels/conv/doubled.h"
#include "kerf/kernels/norm/fold.h"
#include "kerf/nn/derived.h"
#include "kerf/nn/store.h"

namespace kerf::nn {

/// How a convolution's weights start. All but the first set the bias to 0.
enum class ConvInit {
  torch_default,   ///< weights and bias uniform within 1 / sqrt(fan in)
  he_normal,       ///< deviation sqrt(2 / fan out), as in torchvision's ResNet
  he_uniform,      ///< within sqrt(6 / fan in), as in segmentation_models_pytorch's decoders
  xavier_uniform,  ///< within sqrt(6 / (fan in + fan out)), as in its heads
  small_normal,    ///< deviation 0.02, as in the linear layers of transformers
};

struct ConvSpec {
  int in = 0;
  int out = 0;
  int kernel = 3;
  int stride = 1;
  int dilation = 1;
  std::optional<int> pad;  ///< by default, what keeps the size at stride 1
  int extra_pad = 0;
  bool bias = false;
  ConvInit init = ConvInit::torch_default;

  ConvOptions options() const { return {stride, pad.value_or(kernel / 2 * dilation), dilation, extra_pad, in}; }
  Init weight_init() const;
  Init bias_init() const;
};

class Conv2d {
 public:
  Conv2d(const Scope& scope, const ConvSpec& spec);

  Var operator()(const Var& x, Tensor* moments = nullptr) const;

 private:
  friend class ConvNorm;

  ConvOptions options_;
  const Parameter* weight_;
  const Parameter* bias_;
};

struct BatchNormSpec {
  Activation activation = Activation::relu;
  float epsilon = 1e-5f;
  float momentum = 0.1f;
  bool learns_shift = true;  ///< or else it stays 0
};

/// activation(BatchNorm(x) + residual)
class BatchNorm {
 public:
  BatchNorm(const Scope& scope, int channels, const BatchNormSpec& spec = {});

  bool uses_batch_statistics() const { return mode_->is_training && !mode_->freezes_batch_norm; }
  Var operator()(const Var& x, const Var& residual = {}, const Tensor& moments = {}) const;

  /// Whether the convolution before it can do its work in this pass, which keeps to the running statistics and records
  /// nothing. The next two say what that work is.
  bool can_be_folded() const;
  kernels::FoldedNorm folded() const;
  Activation activation() const { return spec_.activation; }

 private:
  BatchNormSpec spec_;
  const Mode* mode_;
  const Parameter* gamma_;
  const Parameter* beta_;
  const Parameter* running_mean_;
  const Parameter* running_variance_;
};

/// A convolution's weights and bias with a BatchNorm folded into them.
template <class Filters = Tensor>
struct Folded {
  Filters filters;
  Tensor bias;
};

/// activation(BatchNorm(convolution(x)) + residual), fused as docs/fusion.md describes.
class ConvNorm {
 public:
  ConvNorm(const Scope& conv_scope, const Scope& norm_scope, const ConvSpec& conv, const BatchNormSpec& norm = {})
      : conv_(conv_scope, conv), norm_(norm_scope, conv.out, norm) {}
  /// Named 0 and 1, as in a torch.nn.Sequential.
  ConvNorm(const Scope& scope, const ConvSpec& conv, const BatchNormSpec& norm = {})
      : ConvNorm(scope / 0, scope / 1, conv, norm) {}

  Var operator()(const Var& x, const Var& residual = {}) const;
  /// The same on several maps, each brought to `size` by taking the nearest pixel, with their channels joined in order.
  Var on_joined(const std::vector<Var>& maps, MapSize size) const;
  /// Likewise for an unpadded 1x1 convolution without a bias, on the levels of a pyramid, resized bilinearly.
  Var on_pyramid(const std::array<Var, 4>& levels, MapSize size) const;

 private:
  Folded<> fold(DType dtype) const;
  Tensor run_folded(const Tensor& x, const Tensor& residual) const;
  bool is_doubling(const std::vector<Var>& maps, Size size) const;
  Tensor run_folded_doubling(const Tensor& small, const Tensor& skip) const;

  Conv2d conv_;
  BatchNorm norm_;
  Derived<Folded<>> folded_;
  Derived<Folded<kernels::DoubledFilters>> folded_doubling_;
};

}  // namespace kerf::nn
