// The two halves of a segmentation network. Any decoder takes any encoder whose taps can serve it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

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

struct EncoderOptions {
  int channels = 3;
};

using MakeEncoder = std::function<std::unique_ptr<Encoder>(const nn::Scope&, const EncoderOptions&)>;

/// What a network is built from.
struct NetworkParts {
  nn::Scope root;
  MakeEncoder make_encoder;
  int channels = 3;
  int classes = 0;
};

/// [N, H, W, classes padded to 8], at the size of the images.
struct Logits {
  Var main;
  Var auxiliary;  ///< only in training, from a network with a second head
};

class Network {
 public:
  virtual ~Network() = default;

  /// `images` is [N, H, W, channels padded to 8], normalised.
  virtual Logits operator()(const Var& images) const = 0;
  /// What the names of the encoder's parameters start with. They are declared first.
  virtual std::string encoder_prefix() const { return "encoder."; }
};

}  // namespace kerf
