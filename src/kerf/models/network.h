// The two halves of a segmentation network. Any decoder takes any encoder whose taps can serve it.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kerf/autograd/ops.h"
#include "kerf/nn/store.h"

namespace kerf {

/// One of the feature maps that an encoder gives.
struct Tap {
  int channels;
  int stride;  ///< pixels of the image to one of the map
};

class Encoder {
 public:
  virtual ~Encoder() = default;

  /// From the finest to the coarsest.
  virtual std::vector<Tap> taps() const = 0;
  /// A feature map for each tap.
  virtual std::vector<Var> operator()(const Var& images) const = 0;
};

/// The dilation of a stage's first filter, where dilation has replaced its stride. No tensor shows the rule, so weights
/// load under the wrong one, and then give wrong results.
enum class DilationRule {
  torchvision,  ///< that of the stage before, as in timm too
  smp,          ///< that of the stage's other filters
  multi_grid,   ///< torchvision's; but a ResNet's last stage starts at its own, and doubles it with each block
};

/// How one stage of a convolutional encoder steps over its input.
struct Stepping {
  int stride = 1;  ///< of its first filter
  int first_dilation = 1;
  int dilation = 1;

  /// That of the blocks after the first.
  Stepping onward() const { return {.first_dilation = dilation, .dilation = dilation}; }
};

struct EncoderOptions {
  int channels = 3;
  /// The stages that would go beyond this stride are left out.
  int last_stride = 32;
  /// The stages that would go beyond this stride dilate their filters instead.
  int output_stride = 32;
  DilationRule dilation_rule = DilationRule::torchvision;
  bool pool_rounds_up = false;  ///< the size of a ResNet's pooled map

  /// For the stage that would halve the map, to `stride`.
  Stepping stepping_to(int stride) const {
    if (stride <= output_stride) return {.stride = 2};
    const int dilation = stride / output_stride;
    return {.first_dilation = dilation_rule == DilationRule::smp ? dilation : dilation / 2, .dilation = dilation};
  }
  Tap tap(int tap_channels, int stride) const { return {tap_channels, std::min(stride, output_stride)}; }
};

using MakeEncoder = std::function<std::unique_ptr<Encoder>(const nn::Scope&, const EncoderOptions&)>;

/// The encoder's name in a network that has no separate one.
constexpr std::string_view kNoEncoder = "none";

/// The last four of an encoder's taps or maps. Every encoder has them: at strides 4, 8, 16 and 32, unless it dilates.
template <class T>
std::array<T, 4> pyramid_of(const std::vector<T>& all) {
  std::array<T, 4> levels;
  std::copy(all.end() - levels.size(), all.end(), levels.begin());
  return levels;
}

/// What a network is built from.
struct NetworkParts {
  nn::Scope root;
  MakeEncoder make_encoder;
  std::string encoder_name;
  int channels = 3;
  int classes = 0;
};

struct Logits {
  PendingResize main;       ///< [N, H, W, classes padded to 8], once resized to the size of the images
  PendingResize auxiliary;  ///< likewise; only in training, from a network with a second head
  /// The decoder's last map at stride 4 or 8, on which methods that learn without labels put heads of their own.
  Var features;
};

class Network {
 public:
  virtual ~Network() = default;

  /// `images` is [N, H, W, channels padded to 8], normalised.
  virtual Logits operator()(const Var& images) const = 0;
  /// Describes Logits::features.
  virtual Tap features() const = 0;
  /// What the names of the encoder's parameters start with. They are declared first. Empty under kNoEncoder.
  virtual std::string encoder_prefix() const { return "encoder."; }
};

}  // namespace kerf
