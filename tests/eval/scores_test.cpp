#include "kerf/eval/scores.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kerf/base/random.h"
#include "kerf/base/settings.h"
#include "kerf/eval/entropy.h"
#include "kerf/eval/tensorboard.h"
#include "kerf/eval/tukey.h"

#include "support/support.h"

namespace kerf {
namespace {

using Labels = std::vector<uint8_t>;

struct Pair {
  Labels truth;
  Labels predicted;
};

Tally tally_of(const ClassList& classes, const std::vector<Pair>& images) {
  Tally tally(classes, std::vector<std::string>(images.size()));
  const int planes = classes.labelling().planes();
  for (int index = 0; index < std::ssize(images); ++index) {
    const Shape shape{1, std::ssize(images[index].truth) / planes, planes};
    const Tensor predicted = Tensor::from(images[index].predicted, shape);
    tally.add(index, count_confusion(predicted, Tensor::from(images[index].truth, shape), classes.labelling()));
  }
  return tally;
}

const ClassList kThreeClasses{{"sky", "road", "car"}};

TEST(Scores, AnAbsentClassIsUndefinedAndLeftOut) {
  const Scores scores = score(tally_of(kThreeClasses, {{{0, 2, 2, kVoid}, {0, 2, 2, 1}}}));
  EXPECT_EQ(scores.per_class[1].pooled.iou(), std::nullopt);
  for (const Metric metric : metrics_for(false)) EXPECT_EQ(scores[metric], 1) << to_text(metric);
}

TEST(Scores, NothingIsDefinedWhereAllIsVoid) {
  const Scores scores = score(tally_of(kThreeClasses, {{{kVoid, kVoid}, {0, 1}}}));
  for (const Metric metric : metrics_for(false)) EXPECT_EQ(scores[metric], std::nullopt) << to_text(metric);
}

TEST(Scores, PooledAndPerImageFiguresDiffer) {
  // IoUs: 2/3, 1/2 and undefined in the first image; 0, undefined and 1/2 in the second.
  const Tally tally = tally_of(kThreeClasses, {{{0, 0, 0, 1}, {0, 0, 1, 1}}, {{2, 2}, {2, 0}}});
  EXPECT_EQ(tally.confusion, (std::vector<int64_t>{2, 1, 0, 0, 1, 0, 1, 0, 1}));
  const Scores scores = score(tally);
  EXPECT_DOUBLE_EQ(*scores[Metric::miou], 0.5);
  EXPECT_DOUBLE_EQ(*scores[Metric::dice], 2 / 3.0);
  EXPECT_DOUBLE_EQ(*scores[Metric::pixel_accuracy], 4 / 6.0);
  EXPECT_DOUBLE_EQ(*scores[Metric::image_accuracy], (0.75 + 0.5) / 2);
  EXPECT_DOUBLE_EQ(*scores[Metric::class_miou], (1 / 3.0 + 0.5 + 0.5) / 3);
  EXPECT_DOUBLE_EQ(*scores[Metric::image_miou], (7 / 12.0 + 0.25) / 2);
  EXPECT_EQ(scores.per_class[1].pooled.precision(), 0.5);
  EXPECT_EQ(scores.per_class[1].pooled.recall(), 1);

  const Tally chosen = tally.only_classes({2, 1});
  EXPECT_EQ(chosen.confusion, (std::vector<int64_t>{1, 0, 0, 1}));
  EXPECT_DOUBLE_EQ(*score(chosen)[Metric::pixel_accuracy], 2 / 3.0);
}

TEST(Scores, WeightsArePixelsOrImages) {
  const Scores scores = score(tally_of({{"a", "b"}}, {{{0, 0, 0, 1}, {0, 0, 0, 0}}, {{0, 0}, {0, 0}}}));
  EXPECT_DOUBLE_EQ(*scores[Metric::pixel_weighted_iou], 5 * (5 / 6.0) / 6);
  EXPECT_DOUBLE_EQ(*scores[Metric::image_weighted_iou], 2 * 0.875 / 3);
}

TEST(Scores, APixelLeftVoidByThePredictionIsAMiss) {
  EXPECT_EQ(score(tally_of(kThreeClasses, {{{1, 1}, {1, kVoid}}}))[Metric::miou], 0.5);
}

TEST(Scores, SeveralLabelsCountApart) {
  const Scores scores = score(tally_of({{"a", "b"}, true}, {{{1, 1, 1, 0, 0, kVoid}, {1, 0, 1, 1, 1, 1}}}));
  EXPECT_EQ(scores.per_class[0].pooled, (Overlap{.truth = 2, .predicted = 3, .both = 2, .labelled = 3}));
  EXPECT_EQ(scores.per_class[1].pooled, (Overlap{.truth = 1, .predicted = 1, .both = 0, .labelled = 2}));
  EXPECT_DOUBLE_EQ(*scores[Metric::pixel_accuracy], 0.4);
}

TEST(Scores, SteelScoreMatchesItsWorkedExample) {
  constexpr int64_t kArea = 102'400;
  Scores scores = no_scores({{"1", "2", "3", "4"}, true});
  scores.add({.classes = {{90, 90, 90, kArea}, {100, 100, 50, kArea}, {0, 0, 0, kArea}, {0, 512, 0, kArea}}});
  EXPECT_DOUBLE_EQ(*scores[Metric::steel_score], 0.7745);
  EXPECT_DOUBLE_EQ(*scores[Metric::naive_dice], 0.625);
  EXPECT_DOUBLE_EQ(scores.steel_of_empty_masks().score(), 0.3);
  EXPECT_DOUBLE_EQ(*scores.steel_of_empty_masks().naive_dice, 0.5);
}

TEST(Scores, MetricsHaveNamesAndADirection) {
  EXPECT_EQ(to_text(Metric::val_loss), "val_loss");
  EXPECT_TRUE(is_better(Metric::miou, 0.6, 0.5));
  EXPECT_TRUE(is_better(Metric::val_loss, 0.5, 0.6));
  EXPECT_TRUE(is_better(Metric::miou, 0, std::nullopt));
  EXPECT_FALSE(is_better(Metric::val_loss, NAN, std::nullopt));
  EXPECT_NE(error_of([] { require_metric_for(Metric::steel_score, false); }), "no error");
}

TEST(Entropy, QuartilesMatchASortOfAllPixels) {
  constexpr int kPixels = 40'000;
  Random random(1);
  std::vector<float> entropy(kPixels);
  for (float& value : entropy) value = std::exp(random.uniform(-30, 1));
  std::ranges::sort(entropy);
  Labels predicted(kPixels);
  std::array<double, 4> errors{};
  for (int at = 0; at < kPixels; ++at) {
    predicted[at] = random.chance(0.5f * at / kPixels);
    errors[at * 4 / kPixels] += predicted[at];
  }

  const Readout readout{.labels = Tensor::from(predicted), .entropy = Tensor::from(entropy)};
  EntropyHistogram histogram;
  histogram.add(readout, Tensor::from(Labels(kPixels, kVoid)));
  EXPECT_TRUE(histogram.quartiles().empty());
  histogram.add(readout, Tensor::from(Labels(kPixels, 0)));
  const std::vector<EntropyQuartile> quartiles = histogram.quartiles();
  for (int part = 0; part < 4; ++part) {
    EXPECT_NEAR(quartiles[part].error_rate, errors[part] * 4 / kPixels, 1e-3);
    EXPECT_NEAR(quartiles[part].up_to / entropy[(part + 1) * kPixels / 4 - 1], 1, 0.01);
  }
}

TEST(Tukey, CriticalValuesMatchTheTables) {
  EXPECT_NEAR(studentized_range_cdf(3.876777, 3, 10), 0.95, 1e-7);
  EXPECT_NEAR(studentized_range_cdf(4.850019, 10, 28), 0.95, 1e-7);
  // For two groups q is Student's t times the root of 2, and with one degree of freedom t is Cauchy's.
  EXPECT_NEAR(studentized_range_cdf(5 * std::sqrt(2), 2, 1), 2 * std::atan(5) / std::numbers::pi, 1e-7);
}

TEST(Tukey, MatchesStatsmodels) {
  const TukeyTest test = *tukey_test({{1, 2, 3}, {2, 4, 6}, {7}});
  EXPECT_DOUBLE_EQ(test.variance, 2.5);
  EXPECT_NEAR(test.critical_q, 5.040241, 1e-5);
  EXPECT_TRUE(is_close({test.pairs[0].p, test.pairs[1].p, test.pairs[2].p}, {0.363481, 0.107333, 0.330001}, 1e-5));
  EXPECT_TRUE(is_close(test.half_widths, {2.300545, 2.300545, 4.206379}, 1e-6));
}

TEST(Tukey, NeedsSpreadWithinAGroup) {
  EXPECT_FALSE(tukey_test({{1}, {2}}));
  EXPECT_FALSE(tukey_test({{1, 1}, {2}}));
  EXPECT_FALSE(tukey_test({{1, 2}}));
}

TEST(Tukey, CentringTakesAwayEachImagesDifficulty) {
  const std::vector<Score> means = block_centred_means({{0.75, 0.0, std::nullopt}, {0.25, std::nullopt, std::nullopt}});
  EXPECT_EQ(means, (std::vector<Score>{0.125, -0.25}));
}

TEST(TensorBoard, WritesTheRecordThatItsOwnWriterDoes) {
  const TemporaryFolder folder;
  const EventWriter writer(folder.path());
  const size_t before = read_file(writer.path()).size();
  writer.add(300, {{"loss", 0.5}});
  const std::string record = read_file(writer.path()).substr(before);
  using namespace std::string_literals;
  // The length and its checksum; then, after the time, the step and the summary.
  EXPECT_EQ(record.substr(0, 12), "\x1b\x00\x00\x00\x00\x00\x00\x00\x1a\x0d\x9e\x13"s);
  EXPECT_EQ(record.substr(21, 18), "\x10\xac\x02\x2a\x0d\x0a\x0b\x0a\x04\x6c\x6f\x73\x73\x15\x00\x00\x00\x3f"s);
  EXPECT_EQ(record.size(), 43U);
}

}  // namespace
}  // namespace kerf
