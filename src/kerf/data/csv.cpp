#include "kerf/data/csv.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kerf/base/error.h"
#include "kerf/base/text.h"

namespace kerf {
namespace {

constexpr std::string_view kSeparators = ",;\t|";
constexpr std::string_view kFormulaStarts = "=+-@\t\r'";

/// The separator that the most lines hold outside quotes. A title or a decimal comma cannot outvote the rest.
char find_separator(std::string_view text) {
  std::array<int, kSeparators.size()> lines{};
  std::array<bool, kSeparators.size()> in_line{};
  bool quoted = false;
  for (const char letter : text) {
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == '\n' || letter == '\r') in_line = {};
    const size_t which = kSeparators.find(letter);
    if (which != std::string_view::npos && !std::exchange(in_line[which], true)) ++lines[which];
  }
  return kSeparators[std::ranges::max_element(lines) - lines.begin()];
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text), ends_{find_separator(text), '\r', '\n'} {}

  bool done() const { return rest_.empty(); }

  CsvRow row() {
    CsvRow row{.line = line_};
    do {
      row.cells.push_back(cell());
    } while (take(ends_[0]));
    take('\r');
    take('\n');
    ++line_;
    return row;
  }

 private:
  bool take(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view letters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(letters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string cell() {
    while (take(' ')) continue;
    std::string text = take('"') ? quoted_text() : "";
    return text.append(trim(take_until(ends_)));
  }

  std::string quoted_text() {
    std::string text;
    while (true) {
      text += take_until("\"");
      require(take('"'), "line {}: a quote is opened and never closed", line_);
      if (!take('"')) break;
      text += '"';
    }
    line_ += static_cast<int>(std::ranges::count(text, '\n'));
    return text;
  }

  std::string_view rest_;
  std::string ends_;  // of a cell: the separator first
  int line_ = 1;
};

}  // namespace

std::vector<CsvRow> parse_csv(std::string_view text) {
  std::vector<CsvRow> rows;
  for (Parser parser(text); !parser.done();) {
    CsvRow row = parser.row();
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<CsvRow> read_csv(const fs::path& file) {
  const std::string text = read_text_file(file);
  try {
    return parse_csv(text);
  } catch (const Error& error) {
    fail("{}, {}", file, error.what());
  }
}

std::string csv_cell(std::string_view text) {
  const bool is_formula = !text.empty() && kFormulaStarts.find(text.front()) != std::string_view::npos;
  std::string cell = is_formula ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  const bool needs_quotes = trim(text) != text || text.find_first_of(",;\t|\"\r\n") != std::string_view::npos;
  return needs_quotes ? '"' + cell + '"' : cell;
}

std::string_view cell_text(std::string_view cell) {
  const bool is_guarded = cell.size() > 1 && cell[0] == '\'' && kFormulaStarts.find(cell[1]) != std::string_view::npos;
  return cell.substr(is_guarded ? 1 : 0);
}

std::vector<std::string> read_lines(const fs::path& file) {
  const std::string text = read_text_file(file);
  return split(text, text.find('\n') == std::string::npos ? '\r' : '\n');
}

std::string read_text_file(const fs::path& file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = read_file(file);
  require(text.find('\0') == std::string::npos, "{} is UTF-16, or not text at all. Save it as UTF-8", file);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

}  // namespace kerf
