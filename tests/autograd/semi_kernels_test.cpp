// The corners of the semi-supervised kernels. train/semi_test.cpp holds whole steps to PyTorch's.
#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>

#include "kerf/autograd/semi_ops.h"
#include "kerf/autograd/tape.h"
#include "kerf/kernels/consistency/cut_out.h"
#include "kerf/kernels/pixel_contrast/roles.h"
#include "kerf/kernels/select/order_statistics.h"
#include "kerf/kernels/select/pixels.h"

#include "autograd/gradient_check.h"
#include "support/number_lines.h"
#include "support/seeded.h"

namespace kerf {
namespace {

using testing::Each;
using testing::ElementsAre;

KERF_TEST_ON_BOTH_DEVICES(SemiKernels);
KERF_TEST_ON_ALL_TARGETS(SemiOps);

Tensor row_of_bytes(const std::vector<uint8_t>& values, Device device) {
  return Tensor::from(values, {1, 1, std::ssize(values), 1}, device);
}

TEST_P(SemiKernels, OrderStatisticsAreThoseOfASort) {
  Random random(1);
  std::vector<float> values{0, -0.f, 1e-42f, 3e38f};
  for (int i = 0; i < 3000; ++i) values.push_back(i % 3 == 0 ? 0.25f : random.normal() * std::exp(5 * random.normal()));
  const Tensor unsorted = Tensor::from(values, device());
  std::erase_if(values, [](float value) { return value < 0; });
  std::ranges::sort(values);
  const Tensor places = Tensor::from(std::vector{1, 2, 17, 1000, 1900, 1 << 30}, device());
  EXPECT_THAT(kernels::order_statistics(unsorted, places).to_vector<float>(),
              ElementsAre(0, 1e-42f, values[17], values[1000], values[1900], 3e38f));
}

TEST_P(SemiKernels, ListsHoldTheFlaggedItemsInOrder) {
  constexpr int kItems = 1000;
  const Tensor flags = random_integers({kItems, 3}, {device(), DType::u8}, 1, 0, 7);
  const kernels::ItemLists lists = kernels::list_flagged(flags, 2);
  const std::vector<uint8_t> bits = flags.to_vector<uint8_t>();
  for (int list = 0; list < 3; ++list) {
    std::vector<int> expected;
    for (int item = 0; item < kItems; ++item) {
      if ((bits[item * 3 + list] & 2) != 0) expected.push_back(item);
    }
    std::vector<int> items = lists.items.slice(list, 1).to_vector<int>();
    items.resize(lists.lengths.to_vector<int>()[list]);
    EXPECT_EQ(items, expected);
  }
}

TEST_P(SemiKernels, CutOutsFollowOpenCvsContours) {
  const Nhwc shape{4, 60, 90, 1};
  const std::array percent_covered{40, 30, 40, 50};
  const Doubles noise = to_doubles(seeded::labels(shape.n, shape.size(), 100, 1, Device::cpu));
  const Doubles objects = tabulate(shape, [&](int image, int y, int x, int /*channel*/) {
    const int from_edge = std::min({y, x, shape.h - 1 - y, shape.w - 1 - x});
    return image == 0 && from_edge < 4 ? from_edge == 0 : noise[shape.offset(image, y, x)] < percent_covered[image];
  });
  const Tensor seed = Tensor::from(std::vector<int64_t>{7}, device());
  const Tensor masks = kernels::cut_out_masks(from_doubles(objects, shape, {device(), DType::u8}), 2, {23, 45},
                                              {Random(0).fork("cut-outs"), seed});
  Doubles hidden;
  for (int mask = 0; mask < 2 * shape.n; ++mask)
    hidden.push_back(std::ranges::count(to_doubles(masks.slice(mask, 1)), 0));
  const auto truth = read_number_lines("semi/cut_outs.txt");
  EXPECT_EQ(hidden, truth.at("hidden"));
  EXPECT_EQ(seeded::sketch(to_doubles(masks), 32), truth.at("sketch"));
}

TEST_P(SemiKernels, HardPixelsAreAtLeastAFewUnlessAllAreVoid) {
  const Tensor logits = from_doubles(tabulate({1, 1, 5, 8}, [](int, int, int x, int c) { return c == 0 ? 5 - x : 0; }),
                                     {1, 1, 5, 8}, GetParam());
  const auto kept = [&](const std::vector<uint8_t>& labels, float threshold, int least) {
    const kernels::HardPixelRule rule{2, Tensor::from(std::vector{threshold}, device()),
                                      Tensor::from(std::vector{least}, device())};
    return kernels::hard_pixels(logits, row_of_bytes(labels, device()), rule).to_vector<uint8_t>();
  };
  // The probabilities of class 0 are 0.993, 0.982, 0.953, 0.881 and 0.731.
  EXPECT_THAT(kept({0, 0, 0, 0, kVoid}, 0.96f, 1), ElementsAre(kVoid, kVoid, 0, 0, kVoid));
  EXPECT_THAT(kept({0, 0, 0, 0, kVoid}, 0.5f, 1), ElementsAre(kVoid, kVoid, kVoid, 0, kVoid));
  EXPECT_THAT(kept({0, 0, 0, 0, kVoid}, 0.5f, 9), ElementsAre(kVoid, 0, 0, 0, kVoid));
  EXPECT_THAT(kept(std::vector<uint8_t>(5, kVoid), 0.5f, 1), Each(kVoid));
}

TEST_P(SemiKernels, PaddingCountsInNoPercentile) {
  const Tensor labels = row_of_bytes({1, 1, 1, 1, 1, 1, 1}, device());
  const Tensor entropy = Tensor::from(std::vector<float>{0, 1, 2, 3, 4, 5, 9}, device());
  kernels::hide_void(row_of_bytes({kVoid, 0, 0, 0, 0, 0, kVoid}, device()), labels);
  kernels::hide_void(labels, entropy);
  const Tensor limits = kernels::entropy_limits(entropy, Tensor::from(std::vector{30.0}, device()));
  EXPECT_THAT(limits.to_vector<float>(), ElementsAre(2, 4));  // the percentiles are 2.2 and 3.8
  const kernels::ReliablePixels kept = kernels::reliable_pixels(labels, entropy, limits.slice(1, 1));
  EXPECT_THAT(kept.labels.to_vector<uint8_t>(), ElementsAre(kVoid, 1, 1, 1, kVoid, kVoid, kVoid));
  EXPECT_THAT(kept.boost.to_vector<float>(), ElementsAre(5.f / 3));
}

TEST_P(SemiKernels, NoReliablePixelGivesNoLoss) {
  const kernels::ReliablePixels kept =
      kernels::reliable_pixels(row_of_bytes({1, 2}, device()), Tensor::from(std::vector{1.f, 1.f}, device()),
                               Tensor::from(std::vector{1.f}, device()));
  EXPECT_THAT(kept.labels.to_vector<uint8_t>(), Each(kVoid));
  EXPECT_THAT(kept.boost.to_vector<float>(), ElementsAre(0));
}

TEST_P(SemiKernels, AnUnreliablePixelIsANegativeOfTheClassesThatRankLow) {
  for (const auto& [classes, first, end] : {std::tuple{2, 1, 2}, {3, 1, 3}, {4, 3, 4}, {24, 3, 20}}) {
    const Nhwc shape{2, 1, 1, 24};
    const Tensor roles = kernels::pixel_roles(
        {.teacher_logits = from_doubles(tabulate(shape, [](int, int, int, int c) { return -c; }), shape, GetParam()),
         .classes = classes,
         .truth = row_of_bytes({kVoid}, device()),
         .pseudo_labels = row_of_bytes({0}, device()),
         .entropy = Tensor::from(std::vector{2.f}, device()),
         .limits = Tensor::from(std::vector{1.f, 2.f}, device())});
    std::vector<uint8_t> expected(roles.numel());
    std::fill(expected.begin() + classes + first, expected.begin() + classes + end, kernels::kNegative);
    EXPECT_EQ(roles.to_vector<uint8_t>(), expected) << classes << " classes";
  }
}

// Every anchor of a class is its one candidate, and every negative the one vector in its bank.
TEST_P(SemiOps, PixelContrastOfOnePixelAClass) {
  using kernels::kAnchor;
  using kernels::kConfident;
  using kernels::kNegative;
  const Nhwc shape{1, 1, 3, 16};
  // The teacher's vector at pixel x points along axis x.
  const Tensor teacher =
      from_doubles(tabulate(shape, [](int, int, int x, int c) { return c == x ? 3 : 0; }), shape, GetParam());
  const Tensor seed = Tensor::zeros({1}, DType::i64, device());
  const auto loss_with = [&](const std::vector<uint8_t>& flags) {
    return [&, roles = Tensor::from(flags, {3, 2}, device())](const Vars& in) {
      const auto banks = kernels::NegativeBanks::empty(2, 4, shape.c, device());
      banks.enter(teacher, kernels::list_flagged(roles, kNegative));
      return pixel_contrast_loss(in[0], {teacher, roles, banks, {Random(0), seed}});
    };
  };
  const auto definition = [&](const Inputs& in) {
    double squares = 0;
    for (int c = 0; c < shape.c; ++c) squares += in[0][c] * in[0][c];
    const double gap = (in[0][2] - in[0][0]) / std::sqrt(squares) / 0.5;
    return Doubles{std::log(1 + 50 * std::exp(gap)) / 2};  // class 1 counts, though it has no negatives
  };
  const Tensor student = random_tensor(shape, GetParam(), 1);
  expect_matches_definition({student}, loss_with({kConfident | kAnchor, 0, 0, kConfident | kAnchor, kNegative, 0}),
                            definition, tolerance());
  const Var alone = loss_with({kConfident | kAnchor, 0, 0, 0, kNegative, 0})({student});
  EXPECT_THAT(alone.value().to_vector<float>(), ElementsAre(0));
}

TEST_P(SemiOps, ConsistencyLoss) {
  const Nhwc shape{2, 3, 2, 16};
  constexpr int kClasses = 11;
  const auto probability = [](int n, int y, int x, int c) { return c < kClasses ? (n + y + x + c) % 4 / 16.0 : 0; };
  const Tensor target = from_doubles(tabulate(shape, probability), shape, {device(), DType::f32});
  const auto definition = [&, targets = to_doubles(target)](const Inputs& in) {
    double sum = 0;
    for (int pixel = 0; pixel < shape.pixels(); ++pixel) {
      const double* logits = &in[0][pixel * shape.c];
      double total = 0;
      for (int c = 0; c < kClasses; ++c) total += std::exp(logits[c]);
      for (int c = 0; c < kClasses; ++c) sum += std::pow(std::exp(logits[c]) / total - targets[pixel * shape.c + c], 2);
    }
    return Doubles{sum / static_cast<double>(shape.pixels() * kClasses)};
  };
  expect_matches_definition(
      {random_tensor(shape, GetParam(), 1)}, [&](const Vars& in) { return consistency_loss(in[0], target, kClasses); },
      definition, tolerance());
}

TEST_P(SemiOps, TakeImages) {
  expect_matches_definition(
      {random_tensor({4, 1, 1, 8}, GetParam(), 1)}, [](const Vars& in) { return take_images(in[0], 1, 2); },
      [](const Inputs& in) { return Doubles(in[0].begin() + 8, in[0].begin() + 24); }, tolerance());
}

}  // namespace
}  // namespace kerf
