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
  Mirroring flip = Mirroring::horizontal;
  std::vector<double> scale{0.75, 1.5};  ///< the least and the most zoom
  double shift = 0;
  double contrast = 0.2;
  double brightness = 0.1;

  static Augmentation none() { return {.flip = Mirroring::none, .scale = {1, 1}, .contrast = 0, .brightness = 0}; }
  void declare(Settings& settings);
  /// A UsageError if a value is out of range.
  void check() const;
};

/// How training windows are cut from images.
struct Framing {
  std::optional<Size> size;  ///< whole images are first stretched to this
  Size crop;
  Augmentation augmentation;
  double value_range = 255;  ///< of which brightness is a share

  /// A window that lies anywhere within the zoomed image, or around it if it is the larger.
  kernels::View draw(Size image, Random random) const;
};

}  // namespace kerf
