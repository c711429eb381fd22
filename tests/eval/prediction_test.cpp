#include <algorithm>
#include <cmath>
#include <numeric>

#include <gmock/gmock.h>

#include "kerf/base/error.h"
#include "kerf/base/random.h"
#include "kerf/data/image_file.h"
#include "kerf/eval/pipeline.h"
#include "kerf/eval/rule_search.h"
#include "kerf/eval/validator.h"
#include "kerf/tensor/pool.h"

#include "support/support.h"

namespace kerf {
namespace {

using testing::HasSubstr;

constexpr Target kCpu{Device::cpu, DType::f32};
const ClassList kClasses{{"a", "b", "c"}};

/// Takes images that are logits already.
const Member kIdentity{.logits = [](const Tensor& images) { return images; }};

/// Gives every pixel the same logits for the first two classes, and none for the third.
Member constant_network(double first, double second) {
  return {.logits = [=](const Tensor& images) {
    return from_doubles({first, second, -100}, {1, 1, 1, 3}, {images.device(), DType::f32});
  }};
}

KERF_TEST_ON_BOTH_DEVICES(Prediction);

TEST_P(Prediction, AnEnsembleAveragesProbabilitiesNotLogits) {
  const Predictor ensemble({constant_network(30, 0), constant_network(0, 2), constant_network(0, 2)}, kClasses,
                           device());
  const Readout readout = ensemble.read(Tensor::zeros({1, 1, 1, 1}, DType::u8), {.probabilities = true});
  const double second = 2 / (1 + std::exp(-2)) / 3;
  EXPECT_TRUE(is_close(readout.probabilities, {1 - second, second, 0}, 1e-6));
  EXPECT_EQ(to_doubles(readout.labels), Doubles{1});
}

TEST_P(Prediction, TilesAndFlipsChangeNothingForANetworkWithoutContext) {
  for (const bool multilabel : {false, true}) {
    const ClassList classes{kClasses.names, multilabel};
    const Tensor image = random_tensor({1, 70, 101, 3}, kCpu, 1);
    const Readout whole = Predictor({kIdentity}, classes, Device::cpu).read(image, {.probabilities = true});
    const Predictor tiled({kIdentity}, classes, device(), {.tta = !multilabel, .tile = 64});
    EXPECT_TRUE(
        is_close(tiled.read(image, {.probabilities = true}).probabilities, to_doubles(whole.probabilities), 1e-5));
  }
}

TEST_P(Prediction, ValidationCreditsEachImageWithItsOwnPixels) {
  // Sizes alternate, so the batches are not in the order of the images. Image i has i pixels of class 1.
  const TemporaryFolder folder;
  for (int index = 0; index < 5; ++index) {
    const Tensor mask = Tensor::zeros({2 + index % 2, 4, 1}, DType::u8);
    std::fill_n(mask.data<uint8_t>(), index, 1);
    for (const char* kind : {"images", "masks"})
      write_file(folder / kind / fmt::format("{}.png", index), encode_png(mask));
  }
  const Validator validator(Dataset::open(folder.path()), {1, 2, 3, 4}, device());
  const auto always_one = [](const Tensor& images) {
    const Tensor logits = Tensor::zeros({images.nhwc().n, 1, 1, 2}, DType::f32);
    for (int64_t at = 1; at < logits.numel(); at += 2) logits.span<float>()[at] = 1;
    return logits.to(images.device());
  };
  const auto height = [](const Tensor&, const Tensor& masks) {
    return Tensor::from(std::vector{static_cast<float>(masks.nhwc().h)}, masks.device());
  };
  const Scores scores = validator.score(always_one, height);
  EXPECT_DOUBLE_EQ(*scores[Metric::image_accuracy], (1 / 12.0 + 2 / 8.0 + 3 / 12.0 + 4 / 8.0) / 4);
  EXPECT_DOUBLE_EQ(*scores.loss, (24 * 3 + 16 * 2) / 40.0);
}

TEST_P(Prediction, TheDeviceHoldsATileHoweverLargeTheImage) {
  if (device() == Device::cpu) GTEST_SKIP() << "the host holds the image";
  const Predictor tiled({kIdentity}, kClasses, device(), {.tile = 64});
  const auto peak_after = [&](int width) {
    tiled.read(Tensor::zeros({1, 96, width, 3}, DType::f32), {.entropy = true});
    return Pool::peak_bytes(device());
  };
  // The peak is the whole process's. With that much held aside, whatever else is needed raises it.
  Pool::current(device())->trim();
  const size_t earlier = Pool::peak_bytes(device());
  const Tensor ballast = Tensor::empty({static_cast<int64_t>(earlier) + 1}, DType::u8, device());
  const size_t of_small = peak_after(96);
  ASSERT_GT(of_small, earlier + 64 * 64 * 3 * sizeof(float));
  EXPECT_EQ(peak_after(640), of_small);
}

TEST(Tiles, CoverEveryLengthOnTheNetworksGridWithWeightsThatSumToOne) {
  for (const Tiling tiling : {Tiling{64}, Tiling{100}, Tiling{256}, Tiling{64, 2}, Tiling{256, 3}}) {
    for (int length = 1; length < 900; length += 7) {
      Doubles totals(length);
      for (const TileSpan& span : tile_spans(length, tiling.side, tiling.shrink)) {
        ASSERT_LT(span.length(), std::max(tiling.side, kSmallestTile * tiling.shrink) + tiling.shrink);
        ASSERT_EQ(span.begin % (32 * tiling.shrink), 0);
        ASSERT_TRUE(span.length() % tiling.shrink == 0 || span.begin + span.length() == length);
        for (int at = 0; at < span.length(); ++at) totals.at(span.begin + at) += span.weights[at];
      }
      ASSERT_TRUE(is_close(totals, Doubles(length, 1), 1e-6)) << length << " in tiles of " << tiling.side;
    }
  }
}

TEST(Tiles, FadeIntoEachOtherEvenWhereTheyDisagree) {
  int calls = 0;
  const Member fickle{.logits = [&](const Tensor& tile) {
    EXPECT_LE(tile.nhwc().w, 256);
    return constant_network(++calls % 2 == 0 ? 20 : -20, 0).logits(tile);
  }};
  const Predictor predictor({fickle}, kClasses, Device::cpu, {.tile = 256});
  const Readout readout = predictor.read(Tensor::zeros({1, 1, 1000, 1}, DType::u8), {.probabilities = true});
  const Doubles row = to_doubles(readout.probabilities);
  EXPECT_EQ(calls, 5);
  for (size_t at = 3; at < row.size(); at += 3) ASSERT_LT(std::abs(row[at] - row[at - 3]), 0.04) << at / 3;
}

TEST(Tiles, AreRefusedForAModelThatResizes) {
  const Member resizing{.size = Size{96, 128}};
  EXPECT_THAT(error_of([&] { Predictor({resizing}, kClasses, Device::cpu, {.tile = 64}); }), HasSubstr("96x128"));
}

TEST(Pipeline, GivesEachImageItsOwnResult) {
  const auto load = [](int index) { return random_tensor({4 + index / 5 % 2, 6, 3}, kCpu, index); };
  const Predictor predictor({kIdentity}, kClasses, Device::cpu);
  std::vector<Doubles> labels(23);
  const auto keep = [&](int index, const Tensor&, const Readout& readout) {
    labels[index] = to_doubles(readout.labels);
  };
  predict_each(predictor, {.count = 23, .load = load, .use = keep});
  for (int index = 0; index < 23; ++index) {
    EXPECT_EQ(labels[index], to_doubles(predictor.read(stack({load(index)}), {}).labels));
  }
}

TEST(Pipeline, PassesOnFailuresFromItsThreads) {
  const Predictor predictor({kIdentity}, kClasses, Device::cpu);
  PredictionJob job{.count = 9};
  job.load = [](int index) { return random_tensor({2, 2, 3}, kCpu, index); };
  job.use = [](int index, const Tensor&, const Readout&) { require(index != 8, "the disk is full"); };
  EXPECT_EQ(error_of([&] { predict_each(predictor, job); }), "the disk is full");
  job.load = [](int) -> Tensor { fail("damaged"); };
  EXPECT_EQ(error_of([&] { predict_each(predictor, job); }), "damaged");
}

/// Takes the 8-connected component at a pixel out of `pixels`, and gives its area.
int64_t flood(std::vector<bool>& pixels, Size size, int row, int column) {
  if (row < 0 || column < 0 || row == size.height || column == size.width) return 0;
  if (!pixels[row * size.width + column]) return 0;
  pixels[row * size.width + column] = false;
  int64_t area = 1;
  for (int step = 0; step < 9; ++step) area += flood(pixels, size, row + step / 3 - 1, column + step % 3 - 1);
  return area;
}

TEST(Components, MatchAFloodFill) {
  Random random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const Size size{1 + random.below(12), 1 + random.below(12)};
    const float density = random.uniform();
    std::vector<bool> pixels(size.area());
    std::generate(pixels.begin(), pixels.end(), [&] { return random.chance(density); });
    const RowRuns region = narrow(whole_image(size), [&](int y, int x) -> bool { return pixels[y * size.width + x]; });
    const std::vector<Component> components = components_of(region);
    int64_t covered = 0;
    for (size_t run = 0; run < region.size(); ++run) {
      std::vector<bool> copy = pixels;
      ASSERT_EQ(components[run].area, flood(copy, size, region[run].row, region[run].begin));
      covered += region[run].length();
    }
    ASSERT_EQ(covered, std::count(pixels.begin(), pixels.end(), true));
  }
}

Readout read_one(const Tensor& logits, const ClassList& classes) {
  return image_of(Predictor({kIdentity}, classes, Device::cpu).read(stack({logits}), {.margins = true}), 0);
}

TEST(Rules, ApplyInTheOrderThresholdComponentTotal) {
  const ClassList classes{{"crack"}, true};
  const Tensor logits = from_doubles({3, 3, 3, -3, 3, -3, 0.5, 3, 0}, {1, 9, 1}, kCpu);
  const auto under = [&](Rule rule) {
    const Readout readout = read_one(logits, classes);
    apply_rules({rule}, readout, classes.labelling());
    return to_doubles(readout.labels);
  };
  EXPECT_EQ(under({}), (Doubles{1, 1, 1, 0, 1, 0, 1, 1, 0}));
  EXPECT_EQ(under({.min_component = 2}), (Doubles{1, 1, 1, 0, 0, 0, 1, 1, 0}));
  EXPECT_EQ(under({.threshold = 0.7, .min_component = 2, .min_total = 3}), (Doubles{1, 1, 1, 0, 0, 0, 0, 0, 0}));
  EXPECT_EQ(under({.threshold = 0.7, .min_component = 2, .min_total = 4}), Doubles(9));
}

TEST(Rules, TheDefaultOnesGiveTheArgmax) {
  const Readout readout = read_one(random_integers({9, 11, 3}, kCpu, 3, -1, 1), kClasses);
  const Doubles argmax = to_doubles(readout.labels);
  apply_rules(Rules(3), readout, kClasses.labelling());
  EXPECT_EQ(to_doubles(readout.labels), argmax);
}

TEST(RuleSearch, CountsWhatApplyingTheRulesWouldGive) {
  const RuleGrid grid{.thresholds = {0.3, 0.7}, .min_components = {2, 5}, .min_totals = {20, 40}};
  for (const bool multilabel : {false, true}) {
    const ClassList classes{kClasses.names, multilabel};
    const Labelling labelling = classes.labelling();
    const Readout readout = read_one(random_tensor({12, 13, 3}, kCpu, 4, -0.5), classes);
    Random random(5);
    const Tensor truth = Tensor::empty_like(readout.labels);
    for (uint8_t& label : truth.span<uint8_t>()) label = random.chance(0.1) ? kVoid : random.below(labelling.values());
    RuleTrials trials(classes, grid, 1);
    trials.add(0, readout, truth);

    const std::vector<Rule> all = trials.grid().rules();
    for (int trial = 0; trial < 60; ++trial) {
      Rules rules(3);
      for (Rule& rule : rules) rule = all[random.below(all.size())];
      apply_rules(rules, readout, labelling);
      Tally tally(classes, {""});
      tally.add(0, count_confusion(readout.labels, truth, labelling));
      const Scores scores = trials.scores(rules);
      for (int c = 0; c < 3; ++c) ASSERT_EQ(scores.per_class[c].pooled, tally.images[0].classes[c]);
    }
  }
}

/// Images of one row, with a true defect of four pixels and, in those that are `specked`, a false one of a pixel.
TunedRules tune_on_specks(int images, int specked) {
  const ClassList classes{{"crack"}, true};
  RuleTrials trials(classes, {.thresholds = {0.3, 0.7}, .min_components = {2, 3, 5}, .min_totals = {2}}, images);
  const Tensor truth = Tensor::from(std::vector<uint8_t>{1, 1, 1, 1, 0, 0}, {1, 6, 1});
  for (int image = 0; image < images; ++image) {
    const Tensor logits = from_doubles({9, 9, 9, 9, -9, image < specked ? 9.0 : -9.0}, {1, 6, 1}, kCpu);
    trials.add(image, read_one(logits, classes), truth);
  }
  return trials.tune(Metric::miou);
}

TEST(RuleSearch, FindsTheMildestRuleThatHelps) {
  const TunedRules tuned = tune_on_specks(10, 10);
  EXPECT_EQ(tuned.rules, Rules{{.min_component = 2}});
  EXPECT_EQ(tuned.untuned, 0.8);
  EXPECT_EQ(tuned.in_sample, 1);
  EXPECT_EQ(tuned.cross_validated, 1);
}

TEST(RuleSearch, CrossValidationGivesNoCreditForWhatOneImageTaught) {
  const TunedRules tuned = tune_on_specks(10, 1);
  EXPECT_EQ(tuned.in_sample, 1);
  EXPECT_EQ(tuned.cross_validated, tuned.untuned);
}

}  // namespace
}  // namespace kerf
