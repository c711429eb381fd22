#include "kerf/data/labels/color_table.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/colors.h"
#include "kerf/data/csv.h"
#include "kerf/data/findings.h"
#include "kerf/data/labels/class_map.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

struct NamedColor {
  std::string name;
  Color color;
};

/// The colour may stand in any column, or in three. The name is the first other cell that is not a row's number.
std::optional<NamedColor> parse_row(std::vector<std::string> cells) {
  std::erase(cells, "");
  for (const int width : {1, 3}) {
    for (int first = static_cast<int>(cells.size()) - width; first >= 0; --first) {
      const std::optional<Color> color =
          parse_color(fmt::to_string(fmt::join(std::span(cells).subspan(first, width), " ")));
      // Without its #, a word such as "facade" is a colour only in the last place.
      const bool is_doubtful = width == 1 && !cells[first].starts_with('#') && first + 1 < std::ssize(cells);
      if (!color || is_doubtful) continue;
      cells.erase(cells.begin() + first, cells.begin() + first + width);
      if (cells.empty()) return NamedColor{color_text(*color), *color};
      const auto name = std::ranges::find_if(cells, [](const std::string& cell) { return !parse_number<int>(cell); });
      return NamedColor{std::string(cell_text(name == cells.end() ? cells.front() : *name)), *color};
    }
  }
  return {};
}

bool is_header(const CsvRow& row) {
  constexpr std::string_view kWords[] = {"color", "colour", "rgb", "hex", "r", "b"};
  const auto names_colors = [&](const std::string& cell) { return std::ranges::count(kWords, lowercase(cell)) > 0; };
  return std::ranges::any_of(row.cells, names_colors);
}

}  // namespace

ColorTable read_color_table(const fs::path& file) {
  const std::vector<CsvRow> rows = read_csv(file);
  // All up to a header is a title. Without one, a first row that is no colour may be a misspelt class.
  const auto first_color =
      std::ranges::find_if(rows, [](const CsvRow& row) { return parse_row(row.cells).has_value(); });
  const bool has_header = first_color != rows.begin() && is_header(first_color[-1]);

  ColorTable table;
  for (const CsvRow& row : std::span(has_header ? first_color : rows.begin(), rows.end())) {
    const std::optional<NamedColor> entry = parse_row(row.cells);
    require(entry.has_value(), "{}, line {}: expected name,#RRGGBB or the header name,color; got '{}'", file, row.line,
            list_some(row.cells));
    require(!find_label(table.names, entry->name), "{}, line {}: the name '{}' stands twice", file, row.line,
            entry->name);
    require(!find_label(table.colors, color_text(entry->color)), "{}, line {}: the colour {} stands twice", file,
            row.line, color_text(entry->color));
    require(table.names.size() < kMaxClasses, "{} has more rows than the limit of {} classes", file, kMaxClasses);
    table.names.push_back(entry->name);
    table.colors.push_back(color_text(entry->color));
  }
  require(!table.names.empty(), "{} holds no rows of name,#RRGGBB", file);
  return table;
}

std::vector<Color> parse_palette(const std::vector<std::string>& texts) {
  require<UsageError>(texts.size() <= kMaxClasses, "--palette: the limit is {} colours", kMaxClasses);
  std::vector<Color> colors;
  for (const std::string& text : texts) {
    const std::optional<Color> color = parse_color(text);
    require<UsageError>(color.has_value(), "--palette: expected #RRGGBB, got '{}'", text);
    require<UsageError>(std::ranges::count(colors, *color) == 0, "--palette: {} stands twice", text);
    colors.push_back(*color);
  }
  return colors;
}

}  // namespace kerf
