#include "kerf/data/augmentation.h"

#include <cmath>

#include "kerf/base/error.h"

namespace kerf {
namespace {

float within(double bound, Random& random) { return static_cast<float>(bound) * random.uniform(-1, 1); }

// `shown` is the image's length once it has been stretched and zoomed, in the window's pixels.
kernels::ViewAxis place(int source, double shown, int window, double shift, bool flips, Random& random) {
  const double slack = shown - window;
  // Whole pixels, so that a window that is not zoomed is not blurred either.
  const double start = std::round(slack / 2 + within(std::abs(slack) / 2 + shift * window, random));
  const double step = source / shown;
  if (flips) return {static_cast<float>((start + window) * step), static_cast<float>(-step)};
  return {static_cast<float>(start * step), static_cast<float>(step)};
}

}  // namespace

void Augmentation::declare(Settings& settings) {
  settings.add("flip", flip, "none|horizontal|vertical|both", "mirror half of the training windows");
  settings.add("scale", scale, "LEAST,MOST", "zoom each training window by a factor in this range");
  settings.add("shift", shift, "X", "let a window overhang the image by up to this share of its size");
  settings.add("contrast", contrast, "X", "multiply values by up to this much more or less than 1");
  settings.add("brightness", brightness, "X", "add or take up to this share of the values' range");
}

void Augmentation::check() const {
  require<UsageError>(scale.size() == 2 && 0.01 <= scale[0] && scale[0] <= scale[1] && scale[1] <= 100,
                      "--scale: expected two factors from 0.01 to 100, the smaller first, such as 0.75,1.5");
  for (const auto& [name, share] : {std::pair{"shift", shift}, {"contrast", contrast}, {"brightness", brightness}}) {
    require<UsageError>(share >= 0 && share <= 1, "--{}: expected 0 to 1, got {}", name, share);
  }
}

kernels::View Framing::draw(Size image, Random random) const {
  const Size stretched = size.value_or(image);
  const double zoom = std::lerp(augmentation.scale[0], augmentation.scale[1], double{random.uniform()});
  const auto flips = [&](Mirroring way) {
    return random.chance(0.5f) && (augmentation.flip == way || augmentation.flip == Mirroring::both);
  };
  return {.size = image,
          .y = place(image.height, stretched.height * zoom, crop.height, augmentation.shift, flips(Mirroring::vertical),
                     random),
          .x = place(image.width, stretched.width * zoom, crop.width, augmentation.shift, flips(Mirroring::horizontal),
                     random),
          .contrast = 1 + within(augmentation.contrast, random),
          .brightness = within(augmentation.brightness * value_range, random)};
}

}  // namespace kerf
