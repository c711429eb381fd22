#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "kerf/data/image_file.h"

namespace kerf {

/// The palette of every mask that kerf writes: 256 different colours, with black for class 0 and white for void.
std::span<const Color> class_colors();

/// From "#RRGGBB", "RRGGBB" or "R G B".
std::optional<Color> parse_color(std::string_view text);
/// As "#RRGGBB".
std::string color_text(Color color);

}  // namespace kerf
