#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/base/files.h"

namespace kerf {

struct CsvRow {
  int line = 0;  ///< on which it starts, from 1
  std::vector<std::string> cells;
};

/// The rows that hold anything. Commas, semicolons, tabs or bars separate cells, whichever most lines use. Space around
/// a cell is dropped, unless it stands within quotes.
std::vector<CsvRow> parse_csv(std::string_view text);
/// The same for a UTF-8 file, which errors then name.
std::vector<CsvRow> read_csv(const fs::path& file);

/// A user's text as a cell: quoted if need be, and led by an apostrophe if a spreadsheet would take it for a formula.
std::string csv_cell(std::string_view text);
/// The text from which `csv_cell` made a cell that has been read back.
std::string_view cell_text(std::string_view cell);

/// A text file without its byte-order mark. UTF-16 and UTF-32 are refused by name.
std::string read_text_file(const fs::path& file);
/// Its lines, trimmed.
std::vector<std::string> read_lines(const fs::path& file);

}  // namespace kerf
