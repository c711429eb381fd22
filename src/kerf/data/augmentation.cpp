#include "kerf/data/augmentation.h"

#include <algorithm>
#include <cmath>

#include "kerf/base/error.h"

namespace kerf {
namespace {

float within(double bound, Random& random) { return static_cast<float>(bound) * random.uniform(-1, 1); }

// One axis of an image and of the window on it.
struct AxisFraming {
  int source = 0;
  double shown = 0;  ///< the image's length once it has been stretched and zoomed, in the window's pixels
  int window = 0;
  std::optional<int> focus;
};

double draw_start(const AxisFraming& axis, double shift, Random& random) {
  const double centred = (axis.shown - axis.window) / 2;
  const double play = std::abs(centred) + shift * axis.window;
  if (!axis.focus) return centred + within(play, random);
  const double on_focus = (*axis.focus + 0.5) * axis.shown / axis.source - axis.window / 2.0;
  return std::clamp(on_focus + within(axis.window / 4.0, random), centred - play, centred + play);
}

kernels::ViewAxis place(const AxisFraming& axis, double shift, bool flips, Random& random) {
  // Whole pixels, so that a window that is not zoomed is not blurred either.
  const double start = std::round(draw_start(axis, shift, random));
  const double step = axis.source / axis.shown;
  if (flips) return {static_cast<float>((start + axis.window) * step), static_cast<float>(-step)};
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
  require<UsageError>(
      scale.empty() || (scale.size() == 2 && 0.01 <= scale[0] && scale[0] <= scale[1] && scale[1] <= 100),
      "--scale: expected two factors from 0.01 to 100, the smaller first, such as 0.75,1.5");
  for (const auto& [name, share] : {std::pair{"shift", shift}, {"contrast", contrast}, {"brightness", brightness}}) {
    require<UsageError>(share >= 0 && share <= 1, "--{}: expected 0 to 1, got {}", name, share);
  }
}

kernels::View Framing::draw(Size image, Random random, std::optional<Spot> focus) const {
  const Size stretched = size.value_or(image);
  const std::vector<double> scale = augmentation.scale.empty() ? Augmentation::usual_scale() : augmentation.scale;
  const double zoom = std::lerp(scale[0], scale[1], double{random.uniform()}) / (size ? 1 : shrink);
  const Mirroring flip = augmentation.flip.value_or(Mirroring::horizontal);
  const auto flips = [&](Mirroring way) { return random.chance(0.5f) && (flip == way || flip == Mirroring::both); };

  AxisFraming rows{.source = image.height, .shown = stretched.height * zoom, .window = crop.height};
  AxisFraming columns{.source = image.width, .shown = stretched.width * zoom, .window = crop.width};
  if (focus) {
    rows.focus = focus->y;
    columns.focus = focus->x;
  }
  return {.size = image,
          .y = place(rows, augmentation.shift, flips(Mirroring::vertical), random),
          .x = place(columns, augmentation.shift, flips(Mirroring::horizontal), random),
          .contrast = 1 + within(augmentation.contrast, random),
          .brightness = within(augmentation.brightness * value_range, random)};
}

}  // namespace kerf
