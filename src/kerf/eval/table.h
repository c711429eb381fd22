#pragma once

#include <string>
#include <vector>

#include "kerf/eval/tally.h"

namespace kerf {

/// Figures for people to read, on a terminal or on a page.
struct Table {
  using Row = std::vector<std::string>;

  Row header;
  std::vector<Row> rows;
  int text_columns = 1;  ///< the first ones, aligned left; the rest hold numbers

  /// In aligned columns, ending in a newline.
  std::string text() const;
};

/// Such as "0.7312", or "-" where undefined.
std::string format_score(Score score);

}  // namespace kerf
