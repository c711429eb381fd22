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

/// Where the colour stands in a row: one cell, or red, green and blue.
using ColorColumns = std::vector<size_t>;

std::optional<Color> color_at(const CsvRow& row, const ColorColumns& columns) {
  std::string text;
  for (const size_t column : columns) {
    if (column >= row.cells.size()) return {};
    text += row.cells[column] + " ";
  }
  return parse_color(text);
}

bool has_hash(const CsvRow& row, const ColorColumns& columns) { return row.cells[columns.front()].starts_with('#'); }

/// The places that hold a colour, in the most telling spelling that the row has.
std::vector<ColorColumns> places_of_colors(const CsvRow& row) {
  std::vector<ColorColumns> marked;
  std::vector<ColorColumns> triples;
  for (size_t column = 0; column < row.cells.size(); ++column) {
    const bool is_marked = row.cells[column].find_first_of("# ") != std::string::npos;
    if (is_marked && color_at(row, {column})) marked.push_back({column});
    const ColorColumns triple{column, column + 1, column + 2};
    if (color_at(row, triple) && !color_at(row, {column}) && !row.cells[column].empty()) triples.push_back(triple);
  }
  if (!marked.empty()) return marked;
  // Without its #, a word such as "facade" is a colour only in the last place.
  const ColorColumns last{row.cells.size() - 1};
  return triples.empty() && color_at(row, last) ? std::vector<ColorColumns>{last} : triples;
}

std::optional<size_t> column_named(const CsvRow& header, std::initializer_list<std::string_view> words) {
  const auto is_named = [&](const std::string& cell) { return std::ranges::count(words, lowercase(cell)) > 0; };
  const auto found = std::ranges::find_if(header.cells, is_named);
  return found == header.cells.end() ? std::nullopt : std::optional<size_t>(found - header.cells.begin());
}

/// None if the row is no header.
ColorColumns named_color_columns(const CsvRow& header) {
  const std::optional<size_t> red = column_named(header, {"r", "red"});
  const std::optional<size_t> green = column_named(header, {"g", "green"});
  const std::optional<size_t> blue = column_named(header, {"b", "blue"});
  if (red && green && blue) return {*red, *green, *blue};
  const std::optional<size_t> whole = column_named(header, {"color", "colour", "rgb", "hex"});
  return whole ? ColorColumns{*whole} : ColorColumns{};
}

std::optional<int> number_at(const CsvRow& row, size_t column) {
  return column < row.cells.size() ? parse_number<int>(row.cells[column]) : std::nullopt;
}

/// Where no header says. Of four numbers, the first must number the rows; else the last may as well be an alpha.
ColorColumns guess_color_columns(std::span<const CsvRow> rows, const fs::path& file) {
  std::vector<ColorColumns> places = places_of_colors(rows.front());
  if (places.empty()) return {};
  const auto is_no_step = [column = places.front().front()](const CsvRow& row, const CsvRow& next) {
    return number_at(next, column) != number_at(row, column).value_or(0) + int64_t{1};
  };
  if (places.size() == 2 && std::ranges::adjacent_find(rows, is_no_step) == rows.end()) return places.back();
  require(places.size() == 1,
          "{}, line {}: several columns may be the colour. Add a header that names r, g and b, or color", file,
          rows.front().line);
  return places.front();
}

/// The first cell that is neither the colour nor a row's number, or else such a number, or "".
std::string name_in(CsvRow row, const ColorColumns& columns) {
  for (const size_t column : columns) row.cells[column].clear();
  std::erase(row.cells, "");
  if (row.cells.empty()) return "";
  const auto name = std::ranges::find_if(row.cells, [](const std::string& cell) { return !parse_number<int>(cell); });
  return std::string(cell_text(name == row.cells.end() ? row.cells.front() : *name));
}

/// A spreadsheet's sums of three columns look like any colour.
bool is_summary_name(const std::string& name) {
  constexpr std::string_view kWords[] = {"total", "totals", "subtotal", "grand total", "sum", "average", "mean"};
  return std::ranges::count(kWords, lowercase(name.substr(0, name.find(':')))) > 0;
}

/// Cuts the rows down to the classes, in their order, and finds their colours.
ColorColumns take_header(std::vector<CsvRow>& rows, const fs::path& file) {
  // All up to a header is a title. Without one, a first row that is no colour may be a misspelt class.
  const auto has_color = [](const CsvRow& row) { return !places_of_colors(row).empty(); };
  const auto is_header = [](const CsvRow& row) { return !named_color_columns(row).empty(); };
  const auto first_color = std::ranges::find_if(rows, has_color);
  const auto place = std::find_if(rows.begin(), first_color, is_header);
  CsvRow header;
  if (place != first_color) {
    header = *place;
    rows.erase(rows.begin(), place + 1);
  }
  require(!rows.empty(), "{} holds no rows of name,#RRGGBB", file);

  if (const std::optional<size_t> id = column_named(header, {"id", "index", "value", "class_id", "label_id"})) {
    std::ranges::stable_sort(rows, {}, [&](const CsvRow& row) { return number_at(row, *id).value_or(kVoid + 1); });
  }
  if (ColorColumns named = named_color_columns(header); color_at(rows.front(), named)) return named;
  for (CsvRow& row : rows) std::erase(row.cells, "");  // tabs that only line the columns up
  return guess_color_columns(rows, file);
}

}  // namespace

ColorTable read_color_table(const fs::path& file) {
  std::vector<CsvRow> rows = read_csv(file);
  const ColorColumns columns = take_header(rows, file);
  ColorTable table;
  for (const CsvRow& row : rows) {
    const std::optional<Color> color = color_at(row, columns);
    require(color && has_hash(row, columns) == has_hash(rows.front(), columns),
            "{}, line {}: expected name,#RRGGBB or name,R,G,B from 0 to 255, alike in all rows; got '{}'", file,
            row.line, list_some(row.cells));
    std::string name = name_in(row, columns);
    require(!is_summary_name(name) && name.empty() == name_in(rows.front(), columns).empty(),
            "{}, line {}: '{}' looks like a summary of the other rows. Remove it, or give the class another name", file,
            row.line, list_some(row.cells));
    if (name.empty()) name = color_text(*color);
    require(!find_label(table.names, name), "{}, line {}: the name '{}' stands twice", file, row.line, name);
    require(!find_label(table.colors, color_text(*color)), "{}, line {}: the colour {} stands twice", file, row.line,
            color_text(*color));
    require(table.names.size() < kMaxClasses, "{} has more rows than the limit of {} classes", file, kMaxClasses);
    table.names.push_back(std::move(name));
    table.colors.push_back(color_text(*color));
  }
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
