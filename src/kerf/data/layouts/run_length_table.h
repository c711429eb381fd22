// Run-length CSVs: a row holds an image, perhaps a class, and runs. The class may be glued on, as in "a.jpg_2".
#pragma once

#include <map>

#include "kerf/data/csv.h"
#include "kerf/data/layouts/reading.h"

namespace kerf {

class RunLengthTable {
 public:
  struct Columns {
    std::optional<int> image;
    std::optional<int> label;
    std::optional<int> runs;
    std::optional<int> height;
    std::optional<int> width;
    std::optional<int> split;
    bool is_glued = false;
  };

  /// Takes any CSV, and looks for the header.
  RunLengthTable(fs::path file, const DataOptions& options);

  /// By its headers, unless the `mask` column names files, as that of a list does.
  bool holds_runs() const;
  /// Whether a cell could be runs, whatever the headers say. Four numbers may as well be a box.
  bool seems_to_hold_runs() const;
  /// Whether the column of runs has one number in each of several rows, as a `pixels` column of areas does.
  bool holds_counts() const;
  /// The image of each row, as far as any table shows it: without a known header, the first column.
  std::vector<std::string> image_names() const;
  /// Entries are named as the table names them. An Error unless it holds runs.
  Reading read() const;

 private:
  void doubt_other_columns(Findings& findings) const;
  /// The image's name and the label.
  std::pair<std::string, std::string> identify(const CsvRow& row) const;
  void add_row(const CsvRow& row, std::map<std::string, Entry>& entries) const;

  fs::path file_;
  RunOrder order_;
  std::vector<CsvRow> rows_;
  size_t header_ = 0;
  Columns columns_;
  bool are_columns_given_ = false;
};

}  // namespace kerf
