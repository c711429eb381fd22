// SimCLR, MoCo, AdaBN and the views against tests/fixtures/make_unlabeled_fixture.py.
#include <algorithm>

#include "kerf/base/text.h"
#include "kerf/models/decoders/encoder_alone.h"
#include "kerf/train/batch_statistics.h"
#include "kerf/train/pretrain/moco.h"
#include "kerf/train/pretrain/simclr.h"
#include "kerf/train/trainer.h"

#include "support/seeded.h"

namespace kerf {
namespace {

constexpr int kPairs = 8;
constexpr Size kViewSize{64, 64};
constexpr Target kCpuFloats{Device::cpu, DType::f32};
const ModelSpec kBareResNet{.architecture = std::string(kEncoderAlone), .encoder = "resnet18"};
const std::vector<std::string> kWatched{"encoder.conv1.weight", "encoder.layer4.1.bn2.bias", "method.hidden.weight",
                                        "method.output.weight"};

Doubles pytorchs(const std::string& name) {
  Doubles values;
  for (const std::string& line : split(read_file(fixture("unlabeled.txt")), '\n')) {
    if (!line.starts_with(name + ' ')) continue;
    for (const std::string& word : split(line.substr(name.size() + 1), ' ')) values.push_back(std::stod(word));
  }
  EXPECT_FALSE(values.empty()) << name;
  return values;
}

void expect_sketch(const std::string& name, const Doubles& values, double tolerance) {
  EXPECT_LE(relative_error(seeded::sketch(values, 16), pytorchs(name)), tolerance) << name;
}

class SeededPairs : public PairSource {
 public:
  int batch() const override { return kPairs; }

  void select(int64_t step, const std::vector<int>& places) override {
    const Tensor first = seeded::images(kPairs, kViewSize, 2 * step, kCpuFloats);
    const Tensor second = seeded::images(kPairs, kViewSize, 2 * step + 1, kCpuFloats);
    std::ranges::transform(first.span<float>(), second.span<float>(), second.data<float>(),
                           [](float a, float b) { return (a + b) / 2; });
    views_ = Tensor::empty(first.shape().with(0, 2 * kPairs), DType::f32);
    views_.slice(0, kPairs).copy_from(first);
    for (int i = 0; i < kPairs; ++i) {
      views_.slice(kPairs + (places.empty() ? i : places[i]), 1).copy_from(second.slice(i, 1));
    }
  }

  Tensor render(DType /*dtype*/) const override { return views_; }

 private:
  Tensor views_;
};

/// The losses of three steps, the first one's gradients, and how far they move the weights named `prefixes`...
NamedTensors expect_three_steps(const std::string& method, const Model& model, Trainer& trainer,
                                const std::vector<std::string>& prefixes) {
  trainer.start();
  const NamedTensors before = model.parameters().state();
  Doubles losses;
  for (int step = 0; step < 3; ++step) {
    trainer.step(step);
    losses.push_back(trainer.take_loss_sum());
    if (step > 0) continue;
    for (const std::string& name : kWatched) {
      expect_sketch(fmt::format("{}.gradient.{}", method, name), to_doubles(model.parameters().find(name)->gradient()),
                    5e-3);
    }
  }
  EXPECT_TRUE(is_close(losses, pytorchs(method + ".losses"), 1e-4));

  NamedTensors after = make_all(trainer.state());
  std::vector<std::string> names = kWatched;
  names.emplace_back("encoder.layer3.0.bn1.running_var");
  for (const std::string& prefix : prefixes) {
    for (const std::string& name : names) {
      Doubles change = to_doubles(after.at(prefix + name));
      std::ranges::transform(change, to_doubles(before.at(name)), change.begin(), std::minus());
      expect_sketch(fmt::format("{}.change.{}{}", method, prefix, name), change, 2e-2);
    }
  }
  return after;
}

TEST(SimClr, AgreesWithPyTorch) {
  const Model model(kBareResNet, {});
  SeededPairs pairs;
  SimClr method(model, pairs, 0.5f);
  seeded::set_weights(model.parameters(), 1);
  model.parameters().find("method.output_norm.bias")->assign(Tensor::zeros({128}, DType::f32));
  Trainer trainer(model, method, {OptimizerKind::lars, {ScheduleKind::cosine, 0.01, 3, 1}, 0.01}, 0);
  expect_three_steps("simclr", model, trainer, {""});
}

TEST(MoCo, AgreesWithPyTorch) {
  const Model model(kBareResNet, {});
  SeededPairs pairs;
  MoCo method(model, pairs, {.queue = 2 * kPairs, .key_momentum = 0.75, .groups = 2});
  seeded::set_weights(model.parameters(), 1);
  const Schedule two_epochs{.kind = ScheduleKind::cosine, .peak_rate = 1e-3, .steps = 4, .steps_per_rate = 2};
  Trainer trainer(model, method, {OptimizerKind::sgd, two_epochs, 0.01}, 0);
  const Doubles queue = to_doubles(expect_three_steps("moco", model, trainer, {"", "average."}).at("method.queue"));

  Doubles sum(128);
  for (size_t at = 0; at < queue.size(); ++at) sum[at % sum.size()] += queue[at];
  expect_sketch("moco.queue_sum", sum, 1e-4);
}

TEST(AdaBn, AgreesWithPyTorchAndLeavesTheWeights) {
  const Model model(kBareResNet, {});
  const Tensor images = seeded::images(7, kViewSize, 1, kCpuFloats);
  const std::vector<Tensor> batches{images.slice(0, 4), images.slice(4, 2), images.slice(6, 1)};
  const auto expect_statistics = [&](const std::string& name, const std::string& layer) {
    Doubles both = to_doubles(model.parameters().find(layer + ".running_mean")->values());
    for (const double value : to_doubles(model.parameters().find(layer + ".running_var")->values())) {
      both.push_back(value);
    }
    expect_sketch(name, both, 1e-5);
  };
  seeded::set_weights(model.parameters(), 1);
  const Tensor weights = model.parameters().arenas().weights.clone();

  recompute_statistics(model, 3, [&](int64_t index) { return batches[index]; }, Averaging::momentum);
  expect_statistics("adabn.momentum", "encoder.layer4.1.bn2");
  recompute_statistics(model, 3, [&](int64_t index) { return batches[index]; });
  expect_statistics("adabn.whole", "encoder.bn1");
  expect_statistics("adabn.pooled", "encoder.layer4.1.bn2");
  EXPECT_TRUE(std::ranges::equal(weights.span<float>(), model.parameters().arenas().weights.span<float>()));
}

KERF_TEST_ON_ALL_TARGETS(Distortions);

TEST_P(Distortions, AgreeWithTorchvision) {
  using enum kernels::ColorJitter;
  constexpr Nhwc kShape{2, 9, 11, kChannelMultiple};
  Random random = Random(1).fork("views");
  Doubles pixels(kShape.numel());
  for (size_t at = 0; at < pixels.size(); ++at) pixels[at] = at % kShape.c < 3 ? random.uniform() : 0;
  const Tensor views = from_doubles(pixels, kShape, GetParam());
  const std::vector<kernels::Distortion> distortions{
      {{hue, brightness, saturation, contrast}, 1.5f, 1.7f, 0.5f, -0.15f, /*is_grey=*/false, /*blur=*/1.5f},
      {{contrast, saturation, hue, brightness}, 0.7f, 0.6f, 1.8f, 0.2f, /*is_grey=*/true, /*blur=*/0}};
  const Tensor bytes = Tensor::empty({2, sizeof(kernels::Distortion)}, DType::u8, device());
  bytes.upload(std::as_bytes(std::span(distortions)));
  kernels::distort_views(
      {.views = views,
       .distortions = bytes,
       .blur_radius = 3,
       .normalization = Tensor::from<float>({0.5, 0.5, 0.5, 0, 0, 0, 0, 0, 4, 4, 4, 0, 0, 0, 0, 0}, device())});

  Doubles colors;
  pixels = to_doubles(views);
  for (size_t at = 0; at < pixels.size(); ++at) {
    if (at % kShape.c < 3) {
      colors.push_back(pixels[at]);
    } else {
      ASSERT_EQ(pixels[at], 0);
    }
  }
  expect_sketch("distortions.views", colors, dtype() == DType::f32 ? 1e-5 : 2e-2);  // bf16 is rounded four times
}

}  // namespace
}  // namespace kerf
