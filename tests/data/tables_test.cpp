// The parsers, and splits.
#include <set>

#include <gmock/gmock.h>

#include "kerf/base/random.h"
#include "kerf/data/colors.h"
#include "kerf/data/csv.h"
#include "kerf/data/labels/shapes.h"
#include "kerf/data/listing.h"
#include "kerf/data/split.h"

#include "support/damage.h"
#include "support/support.h"

namespace kerf {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Tensor decode_runs(std::string_view text, Size size, RunOrder order = RunOrder::columns) {
  Tensor mask = Tensor::zeros({size.height, size.width, 1}, DType::u8);
  paint_runs(parse_runs(text), order, mask, 0, 1);
  return mask;
}

TEST(RunLength, CountsFromOneAlongColumns) {
  EXPECT_THAT(decode_runs("2 3", {3, 4}).to_vector<uint8_t>(), ElementsAre(0, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0));
  EXPECT_THAT(decode_runs("2 3", {3, 4}, RunOrder::rows).slice(0, 1).to_vector<uint8_t>(), ElementsAre(0, 1, 1, 1));
  EXPECT_EQ(encode_runs(Tensor::from(std::vector<uint8_t>{0, 1, 1, 0, 1, 1}, {3, 2, 1})), "2 3 6 1");
  EXPECT_THAT(error_of([] { parse_runs("1 5 3 2"); }), HasSubstr("overlap"));
}

TEST(RunLength, RoundTripsAndSurvivesDamage) {
  for (int seed = 0; seed < 500; ++seed) {
    const Size size{1 + seed % 7, 1 + seed % 11};
    const Tensor mask = random_integers({size.height, size.width, 1}, {Device::cpu, DType::u8}, seed, 0, 1);
    const RunOrder order = seed % 2 == 0 ? RunOrder::rows : RunOrder::columns;
    const std::string text = encode_runs(mask, 0, 1, order);
    ASSERT_EQ(to_doubles(decode_runs(text, size, order)), to_doubles(mask));
    error_of([&] {  // refused, or painted whole
      const std::string bad = damaged(text + " ", seed);
      int64_t length = 0;
      for (const kerf::Run& run : parse_runs(bad)) length += run.length;
      EXPECT_EQ(std::ranges::count(to_doubles(decode_runs(bad, size)), 1), length);
    });
  }
}

TEST(CocoCounts, DamageIsRefusedOrStaysInside) {
  EXPECT_THAT(unpack_counts("5a01M3"), ElementsAre(5, 17, 1, 14, 4));
  for (int seed = 0; seed < 500; ++seed) {
    error_of([&] {
      for (const kerf::Run& run : runs_of_counts(unpack_counts(damaged("5a01M3", seed)), {41, 1}))
        EXPECT_LE(run.end(), 41);
    });
  }
}

TEST(Csv, AnyTextRoundTripsAndIsNoFormula) {
  constexpr std::string_view kLetters = "a ,;|\t\"'\r\n=+-@\xff";
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text;
    for (int length = random.below(6); length > 0; --length) text += kLetters[random.below(kLetters.size())];
    const std::vector<CsvRow> rows = parse_csv("a,b\r\n" + csv_cell(text) + ",end");
    ASSERT_EQ(rows.size(), 2);
    ASSERT_THAT(rows[1].cells, ElementsAre(testing::Not(testing::ContainsRegex("^[-=+@]")), "end"));
    ASSERT_EQ(cell_text(rows[1].cells[0]), text);
  }
}

TEST(Glob, CapturesItsWildcards) {
  EXPECT_THAT(*match_glob("**/x?_*.png", "a/b/x1_c.d.PNG"), ElementsAre("a/b/", "1", "c.d"));
  EXPECT_THAT(*match_glob("**/*.*", "a.b.c"), ElementsAre("", "a.b", "c"));
  EXPECT_FALSE(match_glob("*.png", "a/b.png"));
  EXPECT_FALSE(match_glob("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(100, 'a')));
}

TEST(ClassColors, AllDiffer) { EXPECT_EQ(std::set(class_colors().begin(), class_colors().end()).size(), 256); }

/// 100 samples in 20 folders. Each tenth has class 1.
std::vector<Sample> hundred_samples() {
  std::vector<Sample> samples(100);
  for (int i = 0; i < 100; ++i) {
    samples[i] = {
        .name = fmt::format("=item{}/{}.png", i / 5, i), .pixels = {1, i % 10 == 0 ? 1 : 0}, .digest = i + 1u};
  }
  return samples;
}

TEST(Split, IsSeededAndStratified) {
  const std::vector<Sample> samples = hundred_samples();
  const auto rare = [](const std::vector<int>& part) {
    return std::ranges::count(part, 0, [](int i) { return i % 10; });
  };
  const Split split = make_split(samples, {.fractions = "50/10/40"}, 3);
  EXPECT_THAT((std::vector{split.train.size(), split.val.size(), split.test.size()}), ElementsAre(50, 10, 40));
  EXPECT_THAT((std::vector{rare(split.train), rare(split.val), rare(split.test)}), ElementsAre(5, 1, 4));
  EXPECT_EQ(split.val, make_split(samples, {.fractions = "50/10/40", .seed = 3}, 9).val);
  EXPECT_NE(split.val, make_split(samples, {.fractions = "50/10/40", .repeat = 1}, 3).val);
  EXPECT_EQ(make_split(samples, {.train_on_all = true}, 3).train.size(), 100);
}

TEST(Split, FoldsCoverAllAndKeepGroupsWhole) {
  for (const char* group : {"folder", R"(item(\d+))"}) {
    std::multiset<int> validated;
    for (int fold = 0; fold < 4; ++fold) {
      const Split split = make_split(hundred_samples(), {.folds = 4, .fold = fold, .group = group}, 1);
      for (const int index : split.val)
        EXPECT_EQ(std::ranges::count(split.val, index / 5, [](int i) { return i / 5; }), 5);
      EXPECT_EQ(split.train.size(), 75);
      validated.insert(split.val.begin(), split.val.end());
    }
    for (int index = 0; index < 100; ++index) EXPECT_EQ(validated.count(index), 1);
  }
}

TEST(Split, KeepsAGivenTestSetAndIsStoredByName) {
  std::vector<Sample> samples = hundred_samples();
  for (int i = 0; i < 100; ++i) samples[i].given_split = i < 50 ? "train" : "test";
  const Split split = make_split(samples, {}, 1);
  EXPECT_EQ(split.val.size(), 10);
  EXPECT_EQ(split.test.front(), 50);
  const TemporaryFolder run;
  save_split(run / "split.csv", split, samples);
  EXPECT_EQ(load_split(run / "split.csv", samples)->val, split.val);
  EXPECT_THAT(error_of([&] { load_split(run / "split.csv", std::span(samples).first(99)); }), HasSubstr("99.png"));
  EXPECT_FALSE(load_split(run / "split.csv", std::vector<Sample>{{.name = "other.png"}}));
}

}  // namespace
}  // namespace kerf
