#include "kerf/data/rare_spots.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/parallel.h"

namespace kerf {
namespace {

constexpr double kRareShareOfPixels = 0.05;
constexpr int kSpotsPerClass = 1 << 14;
constexpr int kFewestSpotsPerSighting = 8;

// Every so many of the class's pixels, in reading order.
std::vector<Spot> spots_in(const Tensor& mask, int label, bool multilabel, int64_t spacing) {
  const Nhwc shape = mask.nhwc();
  const std::string_view labels(reinterpret_cast<const char*>(mask.bytes()), mask.byte_count());
  const auto value = static_cast<char>(multilabel ? 1 : label);
  std::vector<Spot> spots;
  int64_t until_next = spacing / 2;
  for (size_t at = labels.find(value); at != std::string_view::npos; at = labels.find(value, at + 1)) {
    if ((multilabel && std::cmp_not_equal(at % shape.c, label)) || until_next-- > 0) continue;
    until_next = spacing - 1;
    const size_t pixel = at / shape.c;
    spots.push_back({.y = static_cast<int>(pixel / shape.w), .x = static_cast<int>(pixel % shape.w)});
  }
  return spots;
}

}  // namespace

std::vector<int> rare_classes(const Examples& examples) {
  if (examples.class_pixels.empty()) return {};
  double area = 0;
  for (const Size size : examples.sizes) area += static_cast<double>(size.area());
  std::vector<int> rare;
  for (int label = 0; label < std::ssize(examples.class_pixels.front()); ++label) {
    double covered = 0;
    for (const std::vector<int64_t>& pixels : examples.class_pixels) covered += static_cast<double>(pixels[label]);
    if (covered > 0 && covered < kRareShareOfPixels * area) rare.push_back(label);
  }
  return rare;
}

RareSpots::RareSpots(const Examples& examples, double share, uint64_t seed)
    : share_(share), random_(Random(seed).fork("rare")) {
  if (share == 0) return;
  std::vector<std::vector<int>> sightings_in(examples.count());
  std::vector<int> most_spots;
  double odds = 0;
  for (const int label : rare_classes(examples)) {
    const std::vector<int> holders = examples.holding(label);
    for (const int example : holders) {
      sightings_in[example].push_back(static_cast<int>(sightings_.size()));
      sightings_.push_back({.example = example, .label = label});
      most_spots.push_back(std::max<int>(kSpotsPerClass / holders.size(), kFewestSpotsPerSighting));
      // With equal odds for all classes, one that a single image holds would be learnt by heart.
      summed_odds_.push_back(odds += 1 / std::sqrt(holders.size()));
    }
  }

  Progress progress("finding rare classes", examples.count());
  parallel_tasks(examples.count(), [&](int64_t example) {
    const Tensor mask = sightings_in[example].empty() ? Tensor() : examples.mask(static_cast<int>(example));
    for (const int index : sightings_in[example]) {
      Sighting& sighting = sightings_[index];
      const int64_t spacing = ceil_div(examples.class_pixels[example][sighting.label], most_spots[index]);
      sighting.spots = spots_in(mask, sighting.label, examples.multilabel, spacing);
      require(!sighting.spots.empty(), "a mask has changed since the data was checked");
    }
    progress.advance();
  });
}

std::optional<RareSpots::Pick> RareSpots::choose(int64_t window) const {
  const auto given_before = [&](int64_t number) { return std::floor(static_cast<double>(number) * share_); };
  if (sightings_.empty() || given_before(window + 1) == given_before(window)) return std::nullopt;
  Random random = random_.fork(window);
  const auto drawn = std::ranges::upper_bound(summed_odds_, random.uniform() * summed_odds_.back());
  const Sighting& sighting = sightings_[drawn - summed_odds_.begin()];
  return Pick{sighting.example, sighting.spots[random.below(static_cast<int>(sighting.spots.size()))]};
}

}  // namespace kerf
