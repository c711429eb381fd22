// Checks of a setting's value. One that is unset passes, and NaN never does.
#pragma once

#include <optional>
#include <string_view>

#include "kerf/base/error.h"

namespace kerf {

inline void require_positive(std::string_view name, std::optional<double> value) {
  require<UsageError>(!value || *value > 0, "--{}: expected a number above 0, got {}", name, value.value_or(0));
}

inline void require_within(std::string_view name, std::optional<double> value, double least, double most) {
  require<UsageError>(!value || (*value >= least && *value <= most), "--{}: expected {} to {}, got {}", name, least,
                      most, value.value_or(0));
}

}  // namespace kerf
