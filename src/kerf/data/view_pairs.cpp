#include "kerf/data/view_pairs.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "kerf/base/error.h"
#include "kerf/data/image_format.h"
#include "kerf/tensor/labels.h"
#include "kerf/tensor/ranks.h"
#include "kerf/tensor/upload.h"

namespace kerf {
namespace {

constexpr double kWidestAspect = 4.0 / 3;

/// A window's height and width in the source, by torchvision's rule.
Size draw_extent(Size image, double least_area, Random& random) {
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = static_cast<double>(image.area()) * std::lerp(least_area, 1.0, double{random.uniform()});
    const double aspect = std::pow(kWidestAspect, random.uniform(-1, 1));
    const Size extent{static_cast<int>(std::lround(std::sqrt(area / aspect))),
                      static_cast<int>(std::lround(std::sqrt(area * aspect)))};
    if (extent.area() > 0 && extent.height <= image.height && extent.width <= image.width) return extent;
  }
  const auto longest = static_cast<int>(std::lround(std::min(image.height, image.width) * kWidestAspect));
  return {std::min(image.height, longest), std::min(image.width, longest)};
}

kernels::ViewAxis stretch(int start, int extent, int crop, bool flips) {
  const float step = static_cast<float>(extent) / static_cast<float>(crop);
  if (flips) return {static_cast<float>(start + extent), -step};
  return {static_cast<float>(start), step};
}

/// The place in the batch of the image that each view shows.
std::vector<int> images_of_views(int batch, const std::vector<int>& places) {
  std::vector<int> images(2 * batch);
  for (int i = 0; i < batch; ++i) images[i] = images[batch + (places.empty() ? i : places[i])] = i;
  return images;
}

}  // namespace

std::vector<int> shuffled_places(int batch, uint64_t seed, int64_t step) {
  std::vector<int> places(batch);
  std::iota(places.begin(), places.end(), 0);
  Random(seed).fork("shuffle").fork(step).shuffle(places);
  return places;
}

kernels::View ViewVariety::draw_window(Size image, Size crop, Random random) const {
  const Size extent = draw_extent(image, least_area, random);
  // Anywhere, even if no draw fitted: always the centre would make the two views of a long strip the same.
  const auto axis = [&](int Size::* side, Mirroring way) {
    const int start = random.below(image.*side - extent.*side + 1);
    const bool flips = random.chance(0.5f) && (flip == way || flip == Mirroring::both);
    return stretch(start, extent.*side, crop.*side, flips);
  };
  return {.size = image, .y = axis(&Size::height, Mirroring::vertical), .x = axis(&Size::width, Mirroring::horizontal)};
}

kernels::Distortion ViewVariety::draw_distortion(Random random) const {
  constexpr float kJitteredShare = 0.8f;
  constexpr float kTurnsPerJitter = 0.25f;
  const auto change = [&] { return static_cast<float>(jitter) * random.uniform(-1, 1); };
  kernels::Distortion distortion;
  if (random.chance(kJitteredShare)) {
    std::span order(distortion.order);
    random.shuffle(order);
    distortion.brightness += change();
    distortion.contrast += change();
    distortion.saturation += change();
    distortion.hue = kTurnsPerJitter * change();
  }
  distortion.is_grey = random.chance(static_cast<float>(grey));
  if (random.chance(static_cast<float>(blur))) distortion.blur = random.uniform(0.1f, 2);
  return distortion;
}

ViewPairs::ViewPairs(const Examples& examples, ViewPairOptions options, Device device)
    : options_(std::move(options)),
      format_(examples.format),
      sizes_(examples.sizes),
      own_views_(own_places(2 * options_.batch, options_.has_keys ? 2 : 1)),
      order_(examples.count(), options_.batch, options_.seed),
      store_(ExampleStore::create(
          examples, [this](int64_t step) { return examples_to_load(step); }, device, memory_bytes(device) / 3)),
      windows_(Tensor::empty({std::ssize(own_views_), sizeof(kernels::View)}, DType::u8, device)),
      distortions_(Tensor::empty({std::ssize(own_views_), sizeof(kernels::Distortion)}, DType::u8, device)) {
  const int padded = round_up(format_.channels, kChannelMultiple);
  std::vector<float> to_unit(2 * padded);
  std::vector<float> from_unit(2 * padded);
  for (int c = 0; c < format_.channels; ++c) {
    const double range = value_range({.dtype = format_.dtype, .deviation = {options_.deviation[c]}});
    const double black = format_.dtype == DType::u8 ? 0 : options_.mean[c] - range / 2;
    to_unit[c] = static_cast<float>(black);
    to_unit[padded + c] = static_cast<float>(1 / range);
    from_unit[c] = static_cast<float>((options_.mean[c] - black) / range);
    from_unit[padded + c] = static_cast<float>(range / options_.deviation[c]);
  }
  to_unit_range_ = Tensor::from(to_unit, {2, padded}, device);
  from_unit_range_ = Tensor::from(from_unit, {2, padded}, device);
}

std::vector<int> ViewPairs::places(int64_t step) const {
  return options_.has_keys ? shuffled_places(options_.batch, options_.seed, step) : std::vector<int>();
}

std::vector<int> ViewPairs::examples_to_load(int64_t step) {
  std::vector<int> ordered = order_(step);
  if (ranks::count() == 1) return ordered;
  const std::vector<int> images = images_of_views(options_.batch, places(step));
  std::vector<int> examples(own_views_.size());
  std::ranges::transform(own_views_, examples.begin(), [&](int view) { return ordered[images[view]]; });
  return examples;
}

void ViewPairs::select(int64_t step, const std::vector<int>& places) {
  const bool is_alone = ranks::count() == 1;
  require(is_alone || places == this->places(step), "the ranks have loaded their images for other places");
  const std::vector<int> ordered = order_(step);
  const std::vector<int> images = images_of_views(batch(), places);
  const std::vector<StoredExample> stored = store_->fetch(step);
  std::vector<kernels::View> windows(own_views_.size());
  std::vector<kernels::Distortion> distortions(own_views_.size());
  const Random of_step = Random(options_.seed).fork("pairs").fork(step);
  for (size_t i = 0; i < own_views_.size(); ++i) {
    const int image = images[own_views_[i]];
    const Random random = of_step.fork(image).fork(own_views_[i] < batch() ? "first" : "second");
    windows[i] = options_.variety.draw_window(sizes_[ordered[image]], options_.crop, random.fork("window"));
    windows[i].image = stored[is_alone ? image : i].image;
    distortions[i] = options_.variety.draw_distortion(random.fork("distortion"));
  }
  upload_values(windows_, windows);
  upload_values(distortions_, distortions);
}

Tensor ViewPairs::render(DType dtype) const {
  constexpr int kSidePerBlurRadius = 20;
  const auto [height, width] = options_.crop;
  Tensor views =
      Tensor::empty({std::ssize(own_views_), height, width, to_unit_range_.shape()[1]}, dtype, windows_.device());
  kernels::render_views(windows_, format_, to_unit_range_, views, {});
  kernels::distort_views({.views = views,
                          .channels = format_.channels,
                          .clamps = format_.dtype == DType::u8,
                          .distortions = distortions_,
                          .blur_radius = std::min(height, width) / kSidePerBlurRadius,
                          .normalization = from_unit_range_});
  return views;
}

}  // namespace kerf
