#include "kerf/train/planning/windows.h"

#include <algorithm>

#include "kerf/models/model_spec.h"

namespace kerf {
namespace {

struct WindowRules {
  double window_pixels;
  double step_pixels;
  double least_thickness;  ///< that shrinking leaves to the thinnest class
  int most_shrink;
  bool favours_halving = false;  ///< of a set with many classes
};

constexpr WindowRules kGpuWindows{
    .window_pixels = 512 * 512, .step_pixels = 8 * 512 * 512, .least_thickness = 16, .most_shrink = 4};
// A CPU's few, small windows gain more from seeing whole objects than from fine edges. A line that is at least the root
// of 2 wide still stays joined along a diagonal.
constexpr WindowRules kCpuWindows{.window_pixels = 128 * 128,
                                  .step_pixels = 4 * 128 * 128,
                                  .least_thickness = 1.5,
                                  .most_shrink = 8,
                                  .favours_halving = true};
constexpr int kManyClasses = 10;
constexpr int kWindowsPerImage = 4;
constexpr int kSmallestBatch = 2;  // after a global pool, BatchNorm needs two images
constexpr int kLargestBatch = 8;
constexpr int kCoarsestStride = 32;
constexpr int kLeastSideWithAMiddle = 8 * kCoarsestStride;
constexpr double kHairline = 2;

WindowRules window_rules(const Recipe& recipe, StepLimits limits) {
  if (limits.device == Device::cpu) {
    WindowRules rules = kCpuWindows;
    // Who gives a size means to train on whole images.
    if (recipe.size) rules.window_pixels = kGpuWindows.window_pixels;
    return rules;
  }
  WindowRules rules = kGpuWindows;
  rules.step_pixels = std::min(rules.step_pixels, limits.pixels * limits.parts);
  rules.window_pixels = std::min(rules.window_pixels, limits.pixels / kSmallestBatch);
  return rules;
}

// A window should see a good part of its image, but not at the price of thin structures.
int choose_shrink(const DataProfile& data, const WindowRules& rules) {
  const auto is_too_large = [&](int shrink) {
    return static_cast<double>(data.typical_size.area()) / (shrink * shrink) > kWindowsPerImage * rules.window_pixels;
  };
  const auto is_harmless = [&](int shrink) {
    // Telling many classes apart takes context, and the thinnest weighs little among them.
    const bool is_free = shrink == 2 && rules.favours_halving && data.classes >= kManyClasses;
    return shrink <= rules.most_shrink && data.thickness / (is_free ? 1 : shrink) >= rules.least_thickness;
  };
  int shrink = 1;
  while (is_too_large(shrink) && is_harmless(shrink + 1)) ++shrink;
  return shrink;
}

Size shown_size(const Recipe& recipe, const DataProfile& data) {
  return ModelSpec{.size = recipe.size, .shrink = recipe.shrink.value_or(1)}.input_size(data.typical_size);
}

Size choose_crop(Size image, double most_pixels) {
  const auto whole_strides = [](int side) { return std::max(side / kCoarsestStride, 1) * kCoarsestStride; };
  Size crop{whole_strides(image.height), whole_strides(image.width)};
  while (crop.area() > std::max<double>(most_pixels, kCoarsestStride * kCoarsestStride)) {
    (crop.height > crop.width ? crop.height : crop.width) -= kCoarsestStride;
  }
  return crop;
}

// A power of two, which ranks and accumulated passes can share.
int choose_batch(Size crop, double windows, double most_pixels) {
  int batch = kLargestBatch;
  while (batch > kSmallestBatch && (batch > windows || batch * crop.area() > most_pixels)) batch /= 2;
  return batch;
}

Mirroring choose_flip(const DataProfile& data) {
  // Tiles from above are square, and scanners and microscopes give grey.
  const bool is_photograph = data.is_color && data.typical_size.height != data.typical_size.width;
  const bool is_upright = is_photograph || data.has_up_and_down;
  if (data.has_left_and_right) return Mirroring::none;
  return is_upright ? Mirroring::horizontal : Mirroring::both;
}

// A window takes the nearest pixel's label, so zooming out would break a hairline into dashes.
std::vector<double> choose_scale(double thickness) {
  return thickness < kHairline ? std::vector{1.0, 1.25} : Augmentation::usual_scale();
}

}  // namespace

std::optional<Size> window_to_keep(Size crop, const ModelProfile& network) {
  // In a small crop the deepest filters always reach the border, so the middle of a large image is new to them.
  const bool is_small = std::min(crop.height, crop.width) < kLeastSideWithAMiddle;
  const bool sees_all_at_once = network.has_attention || network.has_global_pooling;
  return is_small || sees_all_at_once ? std::optional(crop) : std::nullopt;
}

double count_windows(const Recipe& recipe, const DataProfile& data) {
  const auto pixels = static_cast<double>(shown_size(recipe, data).area());
  return data.images * std::max(pixels / static_cast<double>(recipe.crop->area()), 1.0);
}

void choose_windows(Recipe& recipe, const DataProfile& data, StepLimits limits) {
  const WindowRules rules = window_rules(recipe, limits);
  // A crop that the user gives is in the pixels that the user knows.
  if (!recipe.shrink && !recipe.size && !recipe.crop) {
    if (const int shrink = choose_shrink(data, rules); shrink > 1) recipe.shrink = shrink;
  }
  if (!recipe.crop) recipe.crop = choose_crop(shown_size(recipe, data), rules.window_pixels);
  if (!recipe.batch) {
    recipe.batch = round_up(choose_batch(*recipe.crop, count_windows(recipe, data), rules.step_pixels), limits.parts);
  }
  if (!recipe.augmentation.flip) recipe.augmentation.flip = choose_flip(data);
  if (recipe.augmentation.scale.empty())
    recipe.augmentation.scale = choose_scale(data.thickness / recipe.shrink.value_or(1));
}

}  // namespace kerf
