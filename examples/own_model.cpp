// own_model DATA RUN: trains a network and a loss that kerf does not have, and exports the result.
#include <algorithm>
#include <cmath>

#include <kerf/kerf.h>

namespace {

using kerf::Tensor;
using kerf::Var;

/// Classifies from the encoder's maps at strides 4 and 8.
class TwoLevels : public kerf::Network {
 public:
  explicit TwoLevels(const kerf::NetworkParts& parts)
      : encoder_(parts.make_encoder(parts.root / "encoder", {.channels = parts.channels, .last_stride = 8})),
        merge_(parts.root / "merge", {.in = channels_at(4) + channels_at(8), .out = kMerged.channels}),
        classify_(parts.root / "classify", {.in = kMerged.channels, .out = parts.classes, .kernel = 1, .bias = true}) {}

  kerf::Logits operator()(const Var& images) const override {
    const std::vector<Var> maps = (*encoder_)(images);
    const Var& fine = maps[maps.size() - 2];
    const Var merged = merge_(resize_concat({fine, maps.back()}, fine.size(), kerf::Interpolation::bilinear));
    return {.main = {classify_(merged), images.size(), kerf::Interpolation::bilinear}, .features = merged};
  }

  kerf::Tap features() const override { return kMerged; }

 private:
  static constexpr kerf::Tap kMerged{.channels = 32, .stride = 4};

  int channels_at(int stride) const {
    const std::vector<kerf::Tap> taps = encoder_->taps();
    return std::ranges::find(taps, stride, &kerf::Tap::stride)->channels;
  }

  std::unique_ptr<kerf::Encoder> encoder_;
  kerf::nn::ConvNorm merge_;
  kerf::nn::Conv2d classify_;
};

/// The squared hinge of each class against the rest: max(0, 1 - sign * logit)^2, summed over the classes and averaged
/// over the pixels. These loops serve f32 on the CPU. On a GPU a kernel would take their place.
Var squared_hinge(const Var& logits, const Tensor& labels, int classes) {
  const kerf::Nhwc shape = logits.nhwc();  // its channels are padded beyond the classes
  const std::span<const float> values = logits.value().span<float>();
  const std::span<const uint8_t> truth = labels.span<uint8_t>();
  const float share = 1.f / shape.pixels();

  double sum = 0;
  std::vector<float> slopes(values.size());
  for (int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    if (truth[pixel] == kerf::kVoid) continue;
    for (int c = 0; c < classes; ++c) {
      const float sign = c == truth[pixel] ? 1 : -1;
      const float shortfall = std::max(0.f, 1 - sign * values[pixel * shape.c + c]);
      sum += share * shortfall * shortfall;
      slopes[pixel * shape.c + c] = -2 * share * sign * shortfall;
    }
  }

  const auto backward = [slopes = std::move(slopes)](const Tensor& dloss, const kerf::GradSink& dlogits) {
    const float scale = dloss.span<float>()[0];
    const std::span<float> gradient = dlogits.tensor.span<float>();
    for (size_t i = 0; i < slopes.size(); ++i) gradient[i] = (dlogits.accumulate ? gradient[i] : 0) + scale * slopes[i];
  };
  return kerf::record("squared_hinge", Tensor::from(std::vector{static_cast<float>(sum)}), {logits}, backward);
}

}  // namespace

int main(int argc, char** argv) try {
  kerf::require(argc == 3, "usage: own_model DATA RUN");
  kerf::register_architecture("two-levels", [](const auto& parts) { return std::make_unique<TwoLevels>(parts); });

  kerf::TrainOptions options;
  options.recipe.data = argv[1];
  options.recipe.model = "two-levels";
  options.recipe.encoder = "resnet18";
  options.recipe.weights = "none";
  options.recipe.epochs = 2;
  options.recipe.loss = kerf::LossKind::own;
  options.recipe.own_loss = squared_hinge;
  options.recipe.compute = {.device = "cpu", .precision = kerf::Precision::f32};
  options.run.out = argv[2];
  fmt::print("{}\n", kerf::train(options).text());

  fmt::print("{}\n", kerf::export_model({.run = options.run.out, .out = options.run.out / "model.onnx"}).text());
} catch (const kerf::Error& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
