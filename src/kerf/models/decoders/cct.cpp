// The network of cross-consistency training (Ouali et al., 2020): a dilated encoder, pyramid pooling and a very small
// decoder. The names are its authors', except that they count the pooling as part of the encoder.
#include "kerf/autograd/map_ops.h"
#include "kerf/autograd/rearrange_ops.h"
#include "kerf/models/decoders/decoders.h"
#include "kerf/models/decoders/shuffle_decoder.h"
#include "kerf/nn/layers.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

constexpr std::array kCctBins{1, 2, 3, 6};
constexpr int kCctStride = 8;

class PyramidPooling {
 public:
  PyramidPooling(const nn::Scope& scope, int in)
      : width_(round_up(in / static_cast<int>(kCctBins.size()), kChannelMultiple)),
        merge_(scope / "bottleneck", {.in = in + width_ * static_cast<int>(kCctBins.size()), .out = width_}) {
    for (int level = 0; level < std::ssize(kCctBins); ++level) {
      const nn::Scope stage = scope / "stages" / level;
      levels_.emplace_back(stage / 1, stage / 2, nn::ConvSpec{.in = in, .out = width_, .kernel = 1});
    }
  }

  int width() const { return width_; }

  Var operator()(const Var& x) const {
    std::vector<Var> maps{x};
    for (size_t level = 0; level < levels_.size(); ++level) {
      maps.push_back(levels_[level](average_pool(x, kCctBins[level])));
    }
    return merge_(resize_concat(maps, x.size(), Interpolation::bilinear));
  }

 private:
  int width_;
  nn::ConvNorm merge_;
  std::vector<nn::ConvNorm> levels_;
};

class CctNetwork : public Network {
 public:
  explicit CctNetwork(const NetworkParts& parts)
      : encoder_(parts.make_encoder(parts.root / "encoder", {.channels = parts.channels, .output_stride = kCctStride})),
        pooling_(parts.root / "psp", encoder_->taps().back().channels),
        decoder_(parts.root / "main_decoder", {pooling_.width(), kCctStride}, parts.classes) {}

  Logits operator()(const Var& images) const override {
    const Var features = pooling_((*encoder_)(reflect_to_multiple(images, kCctStride)).back());
    return {.main = decoder_(features, images.size()), .features = features};
  }

  Tap features() const override { return {pooling_.width(), kCctStride}; }

 private:
  std::unique_ptr<Encoder> encoder_;
  PyramidPooling pooling_;
  ShuffleDecoder decoder_;
};

}  // namespace

std::unique_ptr<Network> cct_network(const NetworkParts& parts) { return std::make_unique<CctNetwork>(parts); }

}  // namespace kerf
