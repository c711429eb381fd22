#pragma once

#include <functional>
#include <optional>

#include "kerf/base/settings.h"
#include "kerf/train/profile/limits.h"

namespace kerf {

/// A data sheet's figures, in place of measured ones.
struct LimitOptions {
  std::optional<double> tflops;
  std::optional<double> gbs;

  void declare(Settings& settings);
  /// Measures those that are unset.
  Limits resolve(Compute compute, const std::function<double(Compute)>& flops_of = measure_flops) const;
};

}  // namespace kerf
