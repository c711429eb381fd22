// Run-length CSVs: a row holds an image, perhaps a class, and runs. The class may be glued on, as in "a.jpg_2".
#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/csv.h"
#include "kerf/data/image_file.h"
#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/reading.h"
#include "kerf/data/split.h"

namespace kerf {
namespace {

using Strings = std::vector<std::string>;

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

struct Columns {
  std::optional<int> image;
  std::optional<int> label;
  std::optional<int> runs;
  std::optional<int> height;
  std::optional<int> width;
  std::optional<int> split;
  bool is_glued = false;
};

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

class Table {
 public:
  Table(fs::path file, const DataOptions& options)
      : file_(std::move(file)), order_(options.run_order), rows_(read_csv(file_)) {
    // A title may stand above the header.
    constexpr size_t kLatestHeader = 10;
    for (header_ = 0; header_ < std::min(rows_.size(), kLatestHeader); ++header_) {
      columns_ = find_columns(rows_[header_], options.csv_columns);
      if (columns_.image && columns_.runs) break;
    }
    are_columns_given_ = !options.csv_columns.empty();
  }

  /// A list whose `mask` column names files has the same headers.
  bool holds_runs() const {
    if (!columns_.image || !columns_.runs) return false;
    return header_ + 1 == rows_.size() || !is_image_name(cell(rows_[header_ + 1], columns_.runs));
  }

  /// The image of each row, as far as any table shows it: without a known header, the first column.
  Strings image_names() const {
    Strings names;
    for (const CsvRow& row : rows_) {
      const std::string name = cell(row, holds_runs() ? columns_.image : 0);
      names.push_back(name);
      // It may have its class glued on.
      if (const size_t cut = name.rfind('_');
          cut != std::string::npos && (columns_.is_glued || is_image_name(name.substr(0, cut)))) {
        names.back().resize(cut);
      }
    }
    return names;
  }

  Reading read() const {
    require(holds_runs(),
            "{} has no column of images and of runs, such as ImageId and EncodedPixels; its headers are: {}. Name the "
            "columns with --csv-columns IMAGE,CLASS,RUNS",
            file_, rows_.empty() ? "none" : list_some(rows_.front().cells, 12));
    Reading reading{.layout = Layout::csv,
                    .description = "run lengths in " + file_.filename().native(),
                    .selector = file_,
                    .form = LabelForm::layers};
    for (const std::optional<int> column : {columns_.image, columns_.label, columns_.runs}) {
      if (column) reading.csv_columns.push_back(cell(rows_[header_], column));
    }
    doubt_other_columns(reading.findings);

    std::map<std::string, Entry> entries;
    for (const CsvRow& row : std::span(rows_).subspan(header_ + 1)) {
      try {
        if (row.cells != rows_[header_].cells) add_row(row, entries);
      } catch (const Error& error) {
        reading.findings.problem("{}, line {}: {}: {}", file_, row.line, cell(row, columns_.image).substr(0, 200),
                                 error.what());
      }
    }
    for (auto& [name, entry] : entries) reading.entries.push_back(std::move(entry));
    reading.csv_bare_ids = std::ranges::none_of(reading.entries, is_image_name, &Entry::name);
    return reading;
  }

 private:
  static std::string cell(const CsvRow& row, std::optional<int> column) {
    return column && *column < std::ssize(row.cells) ? std::string(trim(cell_text(row.cells[*column]))) : "";
  }

  /// Without a class column all rows get one label, which is wrong if that column merely has an unknown name.
  void doubt_other_columns(Findings& findings) const {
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

  /// The image's name and the label.
  std::pair<std::string, std::string> identify(const CsvRow& row) const {
    const std::string id = cell(row, columns_.image);
    require(!id.empty(), "the row names no image");
    if (columns_.label) return {id, cell(row, columns_.label)};
    size_t cut = id.find('_', std::min(id.rfind('.'), id.size()));
    if (cut == std::string::npos || !is_image_name(id.substr(0, cut))) {
      if (!columns_.is_glued) return {id, "1"};
      cut = id.rfind('_');
      require(cut != std::string::npos, "expected IMAGE_CLASS");
    }
    return {id.substr(0, cut), id.substr(cut + 1)};
  }

  void add_row(const CsvRow& row, std::map<std::string, Entry>& entries) const {
    const size_t width = rows_[header_].cells.size();
    const bool is_wider =
        row.cells.size() > width && !std::ranges::all_of(std::span(row.cells).subspan(width), &std::string::empty);
    require(!is_wider, "the row has {} cells, and the header {}", row.cells.size(), width);

    const auto [name, label] = identify(row);
    Entry& entry = entries[name];
    entry.name = name;
    const std::string origin = fmt::format("{}, line {}", file_, row.line);
    if (entry.size_origin.empty()) entry.size_origin = origin;
    const auto height = parse_number<int>(cell(row, columns_.height));
    const auto image_width = parse_number<int>(cell(row, columns_.width));
    if (height && image_width) entry.size = Size{*height, *image_width};
    if (const std::string split = split_meant_by(cell(row, columns_.split)); !split.empty()) {
      require(entry.split.empty() || entry.split == split, "an earlier row puts it in {}. Keep one split", entry.split);
      entry.split = split;
    }

    std::vector<Run> runs = parse_runs(cell(row, columns_.runs));
    const bool has_label = !label.empty() && label != "-1" && lowercase(label) != "nan";
    require(has_label || runs.empty(), "the row has runs but no class");
    if (has_label) entry.regions.push_back({label, origin, order_, [runs = std::move(runs)](Size) { return runs; }});
  }

  fs::path file_;
  RunOrder order_;
  std::vector<CsvRow> rows_;
  size_t header_ = 0;
  Columns columns_;
  bool are_columns_given_ = false;
};

/// Gives the entries their images. Two spellings of one image become one entry.
void attach_images(Reading& reading, const Tree& tree, const fs::path& file, const ImageFinder& finder) {
  std::map<std::string, Entry> entries;
  for (Entry& entry : reading.entries) {
    try {
      const fs::path image = finder.find(entry.name, file);
      const auto [known, is_new] = entries.try_emplace(image, entry);
      if (!is_new) std::ranges::move(entry.regions, std::back_inserter(known->second.regions));
      known->second.name = image;
      known->second.image = tree.root / image;
      std::string& split = known->second.split;
      if (split.empty()) split = split_of_folders(image);
      if (split.empty()) split = split_of_label_file(file);
    } catch (const Error& error) {
      reading.findings.problem("{}: {}", entry.size_origin, error.what());
    }
  }
  reading.entries.clear();
  for (auto& [name, entry] : entries) reading.entries.push_back(std::move(entry));
}

/// An image without a row is clean if the table refers to its folder. Elsewhere, as in test_images/, it is unlabelled.
void add_clean_images(Reading& reading, const Tree& tree, const std::set<std::string>& labelled_elsewhere) {
  std::map<fs::path, std::string> split_of_folder;
  std::set<std::string> stems;
  for (const Entry& entry : reading.entries) {
    std::string& split = split_of_folder.emplace(fs::path(entry.name).parent_path(), entry.split).first->second;
    if (split != entry.split) split.clear();
    stems.insert(without_image_extension(entry.name));
  }

  int64_t clean = 0;
  Strings unlabelled;
  for (const fs::path& image : tree.images) {
    const std::string stem = without_image_extension(image.native());
    if (stems.contains(stem) || parse_name(image.stem().native()).role == Role::mask) continue;
    const auto folder = split_of_folder.find(image.parent_path());
    if (folder == split_of_folder.end() || labelled_elsewhere.contains(image)) {
      unlabelled.push_back(image);
    } else {
      reading.entries.push_back({.name = image, .image = tree.root / image, .split = folder->second});
      ++clean;
    }
  }
  if (clean > 0) reading.findings.note("{} without a row, taken as clean", count_of(clean, "image"));
  if (!unlabelled.empty()) {
    reading.findings.warn("left out {}: {}", count_of(std::ssize(unlabelled), "unlabelled image"),
                          list_some(unlabelled));
  }
}

/// The images that a val.csv or a test.csv beside train.csv names are not clean, whatever else that table holds.
std::set<std::string> images_of_other_splits(const fs::path& own, const DataOptions& options,
                                             const ImageFinder& finder) {
  std::set<std::string> images;
  const std::string own_split = split_of_label_file(own.filename());
  for (const fs::path& file : fs::directory_iterator(fs::absolute(own).parent_path())) {
    const std::string split = split_of_label_file(file.filename());
    if (!has_extension(file, ".csv") || own_split.empty() || split.empty() || split == own_split) continue;
    if (file.filename().native().starts_with('.')) continue;
    for (const std::string& name : Table(file, options).image_names()) {
      for (const fs::path& image : finder.matches(name, file.filename())) images.insert(image);
    }
  }
  return images;
}

}  // namespace

Reading read_run_length_table(const fs::path& file, const DataOptions& options) { return Table(file, options).read(); }

Readings read_run_length_tables(const Tree& tree, const DataOptions& options) {
  Readings parts;
  std::optional<ImageFinder> finder;
  std::set<std::string> of_other_splits;
  for (const fs::path& file : tree.others) {
    if (!has_extension(file, ".csv") && !has_extension(file, ".tsv")) continue;
    if (!tree.is_label_file && lowercase(file.stem().native()).find("submission") != std::string::npos) continue;
    std::optional<Table> table;
    try {
      table.emplace(tree.label_root / file, options);
    } catch (const Error&) {
      if (tree.is_label_file) throw;
      continue;  // a folder may hold any number of tables that are none of ours
    }
    if (!tree.is_label_file && !table->holds_runs()) continue;
    if (!finder) finder.emplace(tree.images);
    parts.push_back(table->read());
    attach_images(parts.back(), tree, file, *finder);
    of_other_splits.merge(images_of_other_splits(tree.label_root / file, options, *finder));
  }

  Readings readings = join_parts(std::move(parts));
  for (Reading& reading : readings) add_clean_images(reading, tree, of_other_splits);
  return readings;
}

}  // namespace kerf
