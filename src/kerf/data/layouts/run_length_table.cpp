#include "kerf/data/layouts/run_length_table.h"

#include <algorithm>
#include <cctype>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/image_file.h"
#include "kerf/data/split.h"

namespace kerf {
namespace {

using Strings = std::vector<std::string>;
using Columns = RunLengthTable::Columns;

// Headers in lower case and without punctuation, the most telling first.
const Strings kImageHeaders = {"filename", "imagename", "imageid", "imagepath", "image", "imgid",
                               "img",      "file",      "path",    "id",        "name"};
const Strings kGluedHeaders = {"imageidclassid", "imagelabel", "imageclass"};
const Strings kClassHeaders = {"classname",    "classid",    "class",    "labelname", "labelid",  "label",
                               "categoryname", "categoryid", "category", "defect",    "celltype", "organ"};
const Strings kRunHeaders = {"encodedpixels", "maskrle",    "rlemask",  "rle",    "runs", "runlength",
                             "segmentation",  "annotation", "encoding", "pixels", "mask", "predicted"};

std::string simplified(std::string_view header) {
  std::string simple = lowercase(header);
  std::erase_if(simple, [](unsigned char letter) { return letter < 128 && std::isalnum(letter) == 0; });
  return simple;
}

std::optional<int> find_column(const CsvRow& header, const Strings& names) {
  for (const std::string& name : names) {
    const auto found = std::ranges::find(header.cells, simplified(name), simplified);
    if (found != header.cells.end()) return static_cast<int>(found - header.cells.begin());
  }
  return {};
}

Columns find_columns(const CsvRow& header, const Strings& given) {
  Columns columns{.height = find_column(header, {"height", "imgheight", "imageheight"}),
                  .width = find_column(header, {"width", "imgwidth", "imagewidth"}),
                  .split = find_column(header, {"split", "subset", "set"})};
  const auto is_there = [&](const std::string& name) { return find_column(header, {name}).has_value(); };
  if (given.size() >= 2 && std::ranges::all_of(given, is_there)) {
    columns.image = find_column(header, {given.front()});
    columns.runs = find_column(header, {given.back()});
    if (given.size() > 2) columns.label = find_column(header, {given[1]});
  } else {
    columns.label = find_column(header, kClassHeaders);
    columns.image = find_column(header, columns.label ? kImageHeaders : kGluedHeaders);
    if (!columns.image) columns.image = find_column(header, kImageHeaders);
    columns.runs = find_column(header, kRunHeaders);
  }
  columns.is_glued = !columns.label && columns.image == find_column(header, kGluedHeaders);
  return columns;
}

std::string cell_at(const CsvRow& row, std::optional<int> column) {
  return column && *column < std::ssize(row.cells) ? std::string(trim(cell_text(row.cells[*column]))) : "";
}

}  // namespace

RunLengthTable::RunLengthTable(fs::path file, const DataOptions& options)
    : file_(std::move(file)), order_(options.run_order), rows_(read_csv(file_)) {
  // A title may stand above the header.
  constexpr size_t kLatestHeader = 10;
  for (header_ = 0; header_ < std::min(rows_.size(), kLatestHeader); ++header_) {
    columns_ = find_columns(rows_[header_], options.csv_columns);
    if (columns_.image && columns_.runs) break;
  }
  are_columns_given_ = !options.csv_columns.empty();
}

bool RunLengthTable::holds_runs() const {
  if (!columns_.image || !columns_.runs) return false;
  return header_ + 1 == rows_.size() || !is_image_name(cell_at(rows_[header_ + 1], columns_.runs));
}

bool RunLengthTable::seems_to_hold_runs() const {
  const auto is_runs = [](const std::string& text) {
    return std::ranges::count(text, ' ') >= 5 && text.find_first_not_of("0123456789 ") == std::string::npos;
  };
  return std::ranges::any_of(rows_, [&](const CsvRow& row) { return std::ranges::any_of(row.cells, is_runs); });
}

bool RunLengthTable::holds_counts() const {
  const auto is_count = [&](const CsvRow& row) {
    return parse_number<uint64_t>(cell_at(row, columns_.runs)).has_value();
  };
  return rows_.size() > header_ + 2 && std::ranges::all_of(std::span(rows_).subspan(header_ + 1), is_count);
}

Strings RunLengthTable::image_names() const {
  Strings names;
  for (const CsvRow& row : rows_) {
    const std::string name = cell_at(row, holds_runs() ? columns_.image : 0);
    names.push_back(name);
    // It may have its class glued on.
    if (const size_t cut = name.rfind('_');
        cut != std::string::npos && (columns_.is_glued || is_image_name(name.substr(0, cut)))) {
      names.back().resize(cut);
    }
  }
  return names;
}

Reading RunLengthTable::read() const {
  require(holds_runs(),
          "{} has no column of images and of runs, such as ImageId and EncodedPixels; its headers are: {}. Name the "
          "columns with --csv-columns IMAGE,CLASS,RUNS",
          file_, rows_.empty() ? "none" : list_some(rows_.front().cells, 12));
  Reading reading{.layout = Layout::csv,
                  .description = "run lengths in " + file_.filename().native(),
                  .selector = file_,
                  .form = LabelForm::layers};
  for (const std::optional<int> column : {columns_.image, columns_.label, columns_.runs}) {
    if (column) reading.csv_columns.push_back(cell_at(rows_[header_], column));
  }
  doubt_other_columns(reading.findings);

  std::map<std::string, Entry> entries;
  for (const CsvRow& row : std::span(rows_).subspan(header_ + 1)) {
    try {
      if (row.cells != rows_[header_].cells) add_row(row, entries);
    } catch (const Error& error) {
      reading.findings.problem("{}, line {}: {}: {}", file_, row.line, cell_at(row, columns_.image).substr(0, 200),
                               error.what());
    }
  }
  for (auto& [name, entry] : entries) reading.entries.push_back(std::move(entry));
  reading.csv_bare_ids = std::ranges::none_of(reading.entries, is_image_name, &Entry::name);
  return reading;
}

/// Without a class column all rows get one label, which is wrong if that column merely has an unknown name.
void RunLengthTable::doubt_other_columns(Findings& findings) const {
  if (columns_.label || columns_.is_glued || are_columns_given_) return;
  const Strings& headers = rows_[header_].cells;
  for (int column = 0; column < std::ssize(headers); ++column) {
    const bool is_known = column == columns_.image || column == columns_.runs || column == columns_.height ||
                          column == columns_.width || column == columns_.split || headers[column].empty();
    if (is_known) continue;
    findings.problem("{0}: is '{1}' the class? If so, pass --csv-columns '{2},{1},{3}'; if not, '{2},{3}'", file_,
                     headers[column], headers[*columns_.image], headers[*columns_.runs]);
    return;
  }
}

std::pair<std::string, std::string> RunLengthTable::identify(const CsvRow& row) const {
  const std::string id = cell_at(row, columns_.image);
  require(!id.empty(), "the row names no image");
  if (columns_.label) return {id, cell_at(row, columns_.label)};
  size_t cut = id.find('_', std::min(id.rfind('.'), id.size()));
  if (cut == std::string::npos || !is_image_name(id.substr(0, cut))) {
    if (!columns_.is_glued) return {id, "1"};
    cut = id.rfind('_');
    require(cut != std::string::npos, "expected IMAGE_CLASS");
  }
  return {id.substr(0, cut), id.substr(cut + 1)};
}

void RunLengthTable::add_row(const CsvRow& row, std::map<std::string, Entry>& entries) const {
  const size_t width = rows_[header_].cells.size();
  const bool is_wider =
      row.cells.size() > width && !std::ranges::all_of(std::span(row.cells).subspan(width), &std::string::empty);
  require(!is_wider, "the row has {} cells, and the header {}", row.cells.size(), width);

  const auto [name, label] = identify(row);
  Entry& entry = entries[name];
  entry.name = name;
  const std::string origin = fmt::format("{}, line {}", file_, row.line);
  if (entry.size_origin.empty()) entry.size_origin = origin;
  const auto height = parse_number<int>(cell_at(row, columns_.height));
  const auto image_width = parse_number<int>(cell_at(row, columns_.width));
  if (height && image_width) entry.size = Size{*height, *image_width};
  if (const std::string split = split_meant_by(cell_at(row, columns_.split)); !split.empty()) {
    require(entry.split.empty() || entry.split == split, "an earlier row puts it in {}. Keep one split", entry.split);
    entry.split = split;
  }

  std::vector<Run> runs = parse_runs(cell_at(row, columns_.runs));
  const bool has_label = !label.empty() && label != "-1" && lowercase(label) != "nan";
  require(has_label || runs.empty(), "the row has runs but no class");
  if (has_label) entry.regions.push_back({label, origin, order_, [runs = std::move(runs)](Size) { return runs; }});
}

}  // namespace kerf
