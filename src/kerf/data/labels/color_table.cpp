#include "kerf/data/labels/color_table.h"

#include <algorithm>
#include <utility>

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
      const bool is_doubtful =
          width == 1 && cells[first].find_first_of("# ") == std::string::npos && first + 1 < std::ssize(cells);
      if (!color || is_doubtful) continue;
      cells.erase(cells.begin() + first, cells.begin() + first + width);
      if (cells.empty()) return NamedColor{color_text(*color), *color};
      const auto name = std::ranges::find_if(cells, [](const std::string& cell) { return !parse_number<int>(cell); });
      return NamedColor{std::string(cell_text(name == cells.end() ? cells.front() : *name)), *color};
    }
  }
  return {};
}

std::optional<size_t> column_named(const CsvRow& header, std::initializer_list<std::string_view> words) {
  const auto is_named = [&](const std::string& cell) { return std::ranges::count(words, lowercase(cell)) > 0; };
  const auto found = std::ranges::find_if(header.cells, is_named);
  return found == header.cells.end() ? std::nullopt : std::optional<size_t>(found - header.cells.begin());
}

bool is_header(const CsvRow& row) {
  return column_named(row, {"color", "colour", "rgb", "hex"}) ||
         (column_named(row, {"r", "red"}) && column_named(row, {"b", "blue"}));
}

/// Where the header names the channels, they may stand in any order and among other numbers.
void join_channels(const CsvRow& header, std::span<CsvRow> rows) {
  const std::optional<size_t> columns[] = {column_named(header, {"r", "red"}), column_named(header, {"g", "green"}),
                                           column_named(header, {"b", "blue"})};
  for (CsvRow& row : rows) {
    if (!std::ranges::all_of(columns, [&](auto column) { return column && *column < row.cells.size(); })) continue;
    std::string color;
    for (const std::optional<size_t> column : columns) color += std::exchange(row.cells[*column], "") + " ";
    std::erase(row.cells, "");
    row.cells.emplace_back(trim(color));
  }
}

/// Where the rows are numbered, that is the order of the classes.
void sort_by_id(const CsvRow& header, std::span<CsvRow> rows) {
  const std::optional<size_t> column = column_named(header, {"id", "index", "value", "class_id", "label_id"});
  if (!column) return;
  std::ranges::stable_sort(rows, {}, [&](const CsvRow& row) {
    return parse_number<int>(*column < row.cells.size() ? row.cells[*column] : "").value_or(kMaxClasses);
  });
}

}  // namespace

ColorTable read_color_table(const fs::path& file) {
  std::vector<CsvRow> rows = read_csv(file);
  // All up to a header is a title. Without one, a first row that is no colour may be a misspelt class.
  const auto first_color =
      std::ranges::find_if(rows, [](const CsvRow& row) { return parse_row(row.cells).has_value(); });
  const auto header = std::find_if(rows.begin(), first_color, is_header);
  const std::span<CsvRow> classes(header == first_color ? rows.begin() : header + 1, rows.end());
  if (header != first_color) {
    sort_by_id(*header, classes);
    join_channels(*header, classes);
  }

  ColorTable table;
  for (const CsvRow& row : classes) {
    const std::optional<NamedColor> entry = parse_row(row.cells);
    require(entry.has_value(), "{}, line {}: expected name,#RRGGBB or name,R,G,B from 0 to 255; got '{}'", file,
            row.line, list_some(row.cells));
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
