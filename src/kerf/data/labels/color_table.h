#pragma once

#include <string>
#include <vector>

#include "kerf/data/image_file.h"

namespace kerf {

struct ColorTable {
  std::vector<std::string> names;
  std::vector<std::string> colors;  ///< each #RRGGBB
};

/// A CSV with a row for each class in order: name,#RRGGBB or name,R,G,B, under a header or none.
/// The colour stands in the same columns of every row.
ColorTable read_color_table(const fs::path& file);

/// A colour that is misspelt, or stands twice, is an Error.
std::vector<Color> parse_palette(const std::vector<std::string>& texts);

}  // namespace kerf
