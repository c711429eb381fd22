// The random changes that make each showing of a training image a little different.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/base/random.h"
#include "kerf/base/settings.h"
#include "kerf/kernels/augment/views.h"

namespace kerf {

enum class Mirroring { none, horizontal, vertical, both };
inline std::vector<std::string> choices(Mirroring /*any*/) { return {"none", "horizontal", "vertical", "both"}; }

struct Augmentation {
  std::optional<Mirroring> flip;  ///< unset, horizontal
  std::vector<double> scale;      ///< the least and the most zoom; unset, usual_scale()
  double shift = 0;
  double contrast = 0.2;
  double brightness = 0.1;

  static std::vector<double> usual_scale() { return {0.75, 1.5}; }
  static Augmentation none() { return {.flip = Mirroring::none, .scale = {1, 1}, .contrast = 0, .brightness = 0}; }
  void declare(Settings& settings);
  /// A UsageError if a value is out of range.
  void check() const;
};

/// A pixel of an image.
struct Spot {
  int y = 0;
  int x = 0;
};

/// How training windows are cut from images.
struct Framing {
  std::optional<Size> size;  ///< whole images are first stretched to this
  Size crop;
  Augmentation augmentation;
  double value_range = 255;  ///< of which brightness is a share
  int shrink = 1;            ///< without a `size`, each side of an image is first divided by this

  /// A window that lies within the zoomed image, or around it if it is the larger. It has `focus` in its middle half as
  /// far as that allows, and without one it lies anywhere.
  kernels::View draw(Size image, Random random, std::optional<Spot> focus = {}) const;
};

}  // namespace kerf
