#include <cmath>
#include <set>

#include <gmock/gmock.h>

#include "kerf/data/image_file.h"
#include "kerf/models/decoders/encoder_alone.h"
#include "kerf/train/adapt/adabn.h"
#include "kerf/train/adapt/adapt.h"
#include "kerf/train/adapt/pseudo_labels.h"
#include "kerf/train/pretrain/moco.h"
#include "kerf/train/pretrain/probe.h"
#include "kerf/train/pretrain/simclr.h"
#include "kerf/train/trainer.h"

#include "support/memory_growth.h"
#include "support/support.h"

namespace kerf {
namespace {

Tensor noise_picture(Size size, int seed) {
  return random_integers({size.height, size.width, 3}, {Device::cpu, DType::u8}, seed, 0, 255);
}

UnlabeledImages noise_images(const TemporaryFolder& folder, const std::vector<Size>& sizes) {
  for (int i = 0; i < std::ssize(sizes); ++i) {
    write_file(folder / fmt::format("{}.png", i), encode_png(noise_picture(sizes[i], i)));
  }
  return UnlabeledImages(folder.path());
}

// ---- Pretraining ----

TEST(ViewVariety, WindowsLieInTheImageAndKeepTheirLimits) {
  constexpr Size kImage{300, 400};
  const ViewVariety variety{.least_area = 0.2};
  int flipped = 0;
  for (int draw = 0; draw < 1000; ++draw) {
    const kernels::View view = variety.draw_window(kImage, {32, 32}, Random(draw));
    const float height = 32 * view.y.step;
    const float width = 32 * view.x.step;
    ASSERT_TRUE(view.y.origin >= 0 && view.y.origin + height <= kImage.height);
    ASSERT_NEAR(view.x.origin + width / 2, kImage.width / 2., (kImage.width - std::abs(width)) / 2);
    ASSERT_GE(height * std::abs(width), 0.198 * kImage.area());
    ASSERT_NEAR(std::log(std::abs(width) / height), 0, std::log(4. / 3) + 0.01);
    flipped += width < 0 ? 1 : 0;
  }
  EXPECT_NEAR(flipped, 500, 50);
}

TEST(ViewPairs, PutBothViewsOfADeepImageInTheirPlaces) {
  const Examples even_greys{
      .format = {1, DType::u16}, .planes = 0, .sizes = std::vector<Size>(4, {30, 50}), .image = [](int i) {
        return Tensor::from(std::vector<uint16_t>(1500, 30000 + 100 * i), {30, 50, 1});
      }};
  ViewPairs pairs(even_greys, {4, {20, 20}, {.jitter = 0}, {30000}, {10}}, Device::cpu);
  const std::vector<int> places{2, 0, 3, 1};
  pairs.select(0, places);
  const Tensor views = pairs.render(DType::f32);
  const auto grey_of = [&](int view) { return std::lround(views.slice(view, 1).span<float>().front()); };
  std::set<int64_t> greys;
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(grey_of(i), grey_of(4 + places[i]));
    greys.insert(grey_of(i));
  }
  EXPECT_THAT(greys, testing::ElementsAre(0, 10, 20, 30));
}

struct ShortPretraining {
  Model model;
  ViewPairs pairs;
  std::unique_ptr<Method> method;
  Trainer trainer;

  static Examples examples() {
    return {.planes = 0, .sizes = std::vector<Size>(9, {30, 40}), .image = [](int i) {
              return noise_picture({30, 40}, i);
            }};
  }

  ShortPretraining(Compute compute, bool is_moco)
      : model({.architecture = std::string(kEncoderAlone), .encoder = "resnet18"}, compute),
        pairs(examples(), {4, {20, 20}, {}, {128, 128, 128}, {64, 64, 64}}, compute.device),
        method(is_moco
                   ? std::unique_ptr<Method>(std::make_unique<MoCo>(model, pairs, MoCoOptions{.queue = 6, .groups = 2}))
                   : std::make_unique<SimClr>(model, pairs, 0.1f)),
        trainer(model, *method, {is_moco ? OptimizerKind::sgd : OptimizerKind::lars, {.steps = 100}}, 0) {}

  void start() {
    model.parameters().initialize(1);
    trainer.start();
  }
};

using GpuPretraining = GpuTest;

// The third step is a replay in one run, and runs as written in the other.
TEST_F(GpuPretraining, AReplayedStepGivesTheBitsOfAResumedOne) {
  for (const bool is_moco : {false, true}) {
    ShortPretraining unbroken({Device::cuda, DType::bf16}, is_moco);
    ShortPretraining resumed({Device::cuda, DType::bf16}, is_moco);
    unbroken.start();
    unbroken.trainer.step(0);
    unbroken.trainer.step(1);
    resumed.trainer.load_state(make_all(unbroken.trainer.state()));
    unbroken.trainer.step(2);
    resumed.trainer.step(2);
    for (const auto arena : {&nn::Arenas::weights, &nn::Arenas::buffers}) {
      EXPECT_TRUE((unbroken.model.parameters().arenas().*arena).to_vector<float>() ==
                  (resumed.model.parameters().arenas().*arena).to_vector<float>());
    }
    EXPECT_FALSE(resumed.trainer.optimizer().has_diverged());
  }
}

TEST(Pretraining, TakesNoMoreMemoryAfterItsFirstSteps) {
  for (const bool is_moco : {false, true}) {
    ShortPretraining run({}, is_moco);
    run.start();
    const auto steps = [&](int first, int end) {
      for (int step = first; step < end; ++step) run.trainer.step(step);
    };
    EXPECT_EQ(memory_growth([&] { steps(0, 2); }, [&] { steps(2, 8); }), 0);
  }
}

TEST(Probe, LetsTheNearestOtherRowsVote) {
  std::vector<float> on_a_circle;
  for (const float angle : {0.f, 0.1f, 0.25f, 0.6f, 2.f, 2.1f}) {
    on_a_circle.insert(on_a_circle.end(), {std::cos(angle), std::sin(angle)});
  }
  const Tensor features = Tensor::from(on_a_circle, {6, 2});
  const std::vector<int> labels{0, 0, 0, 1, 1, 1};
  EXPECT_DOUBLE_EQ(neighbour_accuracy(features, labels, 1), 5. / 6);  // the fourth lies nearer to the first three
  EXPECT_DOUBLE_EQ(neighbour_accuracy(features, labels, 5), 0);       // each is outvoted, without its own vote
}

// ---- Adapting ----

/// Its first filter gives the red of every other pixel of every other row, as it is.
Model model_that_sees_red(int shrink = 1) {
  Model model({.architecture = "pspnet", .encoder = "resnet18", .classes = {"a", "b"}, .shrink = shrink}, {});
  model.parameters().initialize(1);
  const nn::Parameter& filters = *model.parameters().find("encoder.conv1.weight");
  const Tensor weights = Tensor::zeros(filters.spec().shape, DType::f32);
  weights.span<float>()[7 * 7 / 2] = 1;
  filters.assign(weights);
  return model;
}

double normalized_red(double value) { return (value - 123.675) / 58.395; }

double first_statistic(const Model& model, const std::string& name) {
  return to_doubles(model.parameters().find("encoder.bn1.running_" + name)->values()).front();
}

TEST(AdaBn, PoolsEveryImageOnceWhateverItsSize) {
  const TemporaryFolder folder;
  const UnlabeledImages images = noise_images(folder, {{32, 32}, {24, 40}, {32, 32}, {32, 32}, {17, 21}});
  const Model model = model_that_sees_red();
  adapt_statistics(model, images, {.batch = 2});

  Doubles reds;
  for (int i = 0; i < images.size(); ++i) {
    const Tensor image = images.image(i);
    for (int y = 0; y < image.nhwc().h; y += 2) {
      for (int x = 0; x < image.nhwc().w; x += 2) {
        reds.push_back(normalized_red(image.span<uint8_t>()[image.nhwc().offset(0, y, x)]));
      }
    }
  }
  double mean = 0;
  double variance = 0;
  for (const double red : reds) mean += red / static_cast<double>(reds.size());
  for (const double red : reds) variance += std::pow(red - mean, 2) / static_cast<double>(reds.size() - 1);
  EXPECT_NEAR(first_statistic(model, "mean"), mean, 1e-5);
  EXPECT_NEAR(first_statistic(model, "var"), variance, 1e-5);
}

// Its two halves are black and grey, so no tile at either end has the statistics of the whole.
TEST(AdaBn, PoolsTheTilesOfAHugeImage) {
  constexpr Size kStrip{16384, 520};
  static_assert(kStrip.area() > kMostWholePixels);
  const TemporaryFolder folder;
  const Tensor strip = Tensor::zeros({kStrip.height, kStrip.width, 1}, DType::u8);
  strip.slice(0, kStrip.height / 2).fill_bytes(200);
  write_file(folder / "strip.png", encode_png(strip));
  const UnlabeledImages images(folder.path(), {.format = kernels::PixelFormat{3, DType::u8}});
  const Model model = model_that_sees_red(/*shrink=*/8);
  adapt_statistics(model, images, {});

  // Where tiles overlap, pixels count twice, and the last tile is shorter.
  EXPECT_NEAR(first_statistic(model, "mean"), normalized_red(100), 0.1);
  EXPECT_NEAR(std::sqrt(first_statistic(model, "var")), normalized_red(200) - normalized_red(100), 0.02);
}

TEST(Adapting, TakesNoMoreMemoryForMoreBatches) {
  const TemporaryFolder folder;
  const UnlabeledImages images = noise_images(folder, std::vector<Size>(16, {16, 16}));
  const Model model = model_that_sees_red();
  const auto measure = [&](const UnlabeledImages& some) { adapt_statistics(model, some, {.batch = 2}); };
  EXPECT_EQ(memory_growth([&] { measure(images.only(std::vector{0, 1, 2, 3})); }, [&] { measure(images); }), 0);

  const TemporaryFolder runs;
  save_safetensors(runs / "model.safetensors", model.to_file());
  const auto fine_tune = [&](int epochs) {
    adapt({.recipe = {.source = runs / "model.safetensors",
                      .images = folder.path(),
                      .method = Adaptation::pseudo,
                      .batch = 2,
                      .epochs = epochs,
                      .compute = {.device = "cpu"}},
           .run = {.out = runs / std::to_string(epochs)}});
  };
  EXPECT_EQ(memory_growth([&] { fine_tune(2); }, [&] { fine_tune(6); }), 0);
}

/// Class 2 is rare and unsure.
double logit_of_color(double value, int channel) { return (value - 127.3) / (channel == 2 ? 150 : 31.7 + channel); }

Predictor color_predictor(bool multilabel) {
  const auto logits = [](const Tensor& images) {
    Tensor result = Tensor::zeros(images.shape().with(-1, kChannelMultiple), DType::f32);
    for (int at = 0; at < images.numel(); ++at) {
      result.span<float>()[at / 3 * kChannelMultiple + at % 3] =
          static_cast<float>(logit_of_color(images.span<uint8_t>()[at], at % 3));
    }
    return result;
  };
  return {{{.logits = logits}}, {{"a", "b", "c"}, multilabel}, Device::cpu};
}

struct ExactAnswer {
  int label;
  double entropy = 0;

  explicit ExactAnswer(const Doubles& logits)
      : label(static_cast<int>(std::ranges::max_element(logits) - logits.begin())) {
    double partition = 0;
    for (const double logit : logits) partition += std::exp(logit);
    for (const double logit : logits) entropy -= std::exp(logit) / partition * (logit - std::log(partition));
  }
};

std::vector<ExactAnswer> exact_answers(const Tensor& image, bool multilabel) {
  const Doubles values = to_doubles(image);
  std::vector<ExactAnswer> answers;
  for (size_t at = 0; at < values.size(); at += 3) {
    const Doubles logits{logit_of_color(values[at], 0), logit_of_color(values[at + 1], 1),
                         logit_of_color(values[at + 2], 2)};
    if (!multilabel) answers.emplace_back(logits);
    for (int label = 0; multilabel && label < 3; ++label) answers.emplace_back(Doubles{0, logits[label]});
  }
  return answers;
}

TEST(PseudoLabels, AreTheAnswersWhoseEntropyIsBelowTheThreshold) {
  const TemporaryFolder folder;
  const UnlabeledImages images = noise_images(folder, {{20, 30}, {17, 21}});
  for (const bool multilabel : {false, true}) {
    const PseudoLabels labels(color_predictor(multilabel), images, {.entropy_below = 0.5});
    for (int i = 0; i < images.size(); ++i) {
      Doubles expected;
      for (const ExactAnswer& answer : exact_answers(images.image(i), multilabel)) {
        expected.push_back(answer.entropy < 0.5 ? answer.label : kVoid);
      }
      EXPECT_EQ(to_doubles(labels.mask(i)), expected);
    }
  }
}

TEST(PseudoLabels, KeepTheSurestShareOfEachClass) {
  const TemporaryFolder folder;
  const UnlabeledImages images = noise_images(folder, {{60, 70}, {50, 50}});
  const PseudoLabels labels(color_predictor(false), images, {.share = 0.3});
  for (int label = 0; label < 3; ++label) {
    Doubles kept;
    Doubles dropped;
    for (int i = 0; i < images.size(); ++i) {
      const Doubles mask = to_doubles(labels.mask(i));
      const std::vector<ExactAnswer> answers = exact_answers(images.image(i), false);
      for (size_t at = 0; at < mask.size(); ++at) {
        if (answers[at].label == label) (mask[at] == label ? kept : dropped).push_back(answers[at].entropy);
      }
    }
    EXPECT_NEAR(static_cast<double>(kept.size()) / static_cast<double>(kept.size() + dropped.size()), 0.3, 0.02);
    EXPECT_LT(std::ranges::max(kept), std::ranges::min(dropped) + 1e-6);
  }
}

}  // namespace
}  // namespace kerf
