#include "kerf/models/decoders/shuffle_decoder.h"

#include <cmath>

#include "kerf/autograd/map_ops.h"
#include "kerf/autograd/ops.h"
#include "kerf/autograd/rearrange_ops.h"

namespace kerf {
namespace {

constexpr int kShuffled = 4;  // channels become one

nn::Init he_normal_by_inputs(int inputs) { return nn::normal(std::sqrt(2.0 / inputs)); }

/// Four filters in a row are equal, so that a doubling starts as a plain repetition, with no checkerboard.
nn::Init repeated_filters(int inputs) {
  return [draw = he_normal_by_inputs(inputs), filter = std::vector<float>(inputs), next = 0](Random& random) mutable {
    const int index = std::exchange(next, (next + 1) % (kShuffled * static_cast<int>(filter.size())));
    if (index < std::ssize(filter)) filter[index] = draw(random);
    return filter[index % filter.size()];
  };
}

}  // namespace

ShuffleDecoder::ShuffleDecoder(const nn::Scope& scope, Tap features, int classes) {
  const nn::Scope layers = scope / "upsample";
  const auto declare_filters = [](const nn::Scope& layer, int in, int out, nn::Init init) {
    return &layer.declare("weight", {{out, in, 1, 1}, std::move(init), nn::Layout::filter});
  };
  classify_ = declare_filters(layers / 0, features.channels, classes, he_normal_by_inputs(features.channels));
  for (int index = 1; (1 << index) <= features.stride; ++index) {
    const nn::Scope layer = layers / index / "conv";
    doublings_.push_back({declare_filters(layer, classes, kShuffled * classes, repeated_filters(classes)),
                          &layer.declare("bias", {{kShuffled * classes}, nn::uniform(1 / std::sqrt(classes))})});
  }
}

Var ShuffleDecoder::operator()(const Var& features, MapSize size) const {
  Var x = conv2d(features, classify_->var(), {}, {});
  for (const auto& [weight, bias] : doublings_) {
    x = pixel_shuffle(activate(conv2d(x, weight->var(), bias->var(), {}), Activation::relu));
  }
  return place(x, {size, x.nhwc().c});
}

// The slope passes through the same layers, without their biases, and through each ReLU where the value did.
ShuffleDecoder::Probe ShuffleDecoder::probe(const Var& features, const Tensor& direction) const {
  Var x = conv2d(features, classify_->var().value(), {}, {});
  Var slope = conv2d(direction, classify_->var().value(), {}, {});
  for (const auto& [weight, bias] : doublings_) {
    x = conv2d(x, weight->var().value(), bias->var().value(), {});
    slope = conv2d(slope, weight->var().value(), {}, {});
    kernels::activation_backward(Activation::relu, x.value(), slope.value(), {slope.value()});
    x = pixel_shuffle(activate(x, Activation::relu));
    slope = pixel_shuffle(slope);
  }
  return {x, slope.value()};
}

}  // namespace kerf
