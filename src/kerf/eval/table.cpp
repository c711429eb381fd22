#include "kerf/eval/table.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

namespace kerf {
namespace {

size_t characters_in(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

/// A name from the data must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, '?');
  return text;
}

}  // namespace

std::string Table::text() const {
  std::vector<Row> lines = rows;
  lines.insert(lines.begin(), header);
  std::vector<size_t> widths(header.size());
  for (const Row& line : lines) {
    for (size_t column = 0; column < line.size(); ++column) {
      widths[column] = std::max(widths[column], characters_in(line[column]));
    }
  }

  std::string text;
  for (const Row& line : lines) {
    for (int column = 0; column < std::ssize(line); ++column) {
      const std::string cell = printable(line[column]);
      const std::string padding(widths[column] - characters_in(cell), ' ');
      text += fmt::format("{}  ", column < text_columns ? cell + padding : padding + cell);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string format_score(Score score) { return score ? fmt::format("{:.4f}", *score) : "-"; }

}  // namespace kerf
