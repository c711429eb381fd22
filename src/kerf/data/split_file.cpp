// A run's split.csv.
#include <map>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/data/csv.h"
#include "kerf/data/findings.h"
#include "kerf/data/split.h"

namespace kerf {

void save_split(const fs::path& file, const Split& split, std::span<const Sample> samples) {
  std::string text = "image,split\n";
  for (const std::string_view name : {"train", "val", "test"}) {
    for (const int index : split.named(name)) text += fmt::format("{},{}\n", csv_cell(samples[index].name), name);
  }
  write_file(file, text, /*durable=*/true);
}

std::optional<Split> load_split(const fs::path& file, std::span<const Sample> samples) {
  const std::vector<CsvRow> rows = read_csv(file);
  require(!rows.empty(), "{} is empty; expected rows of image,split", file);
  std::map<std::string, std::string> split_of;
  for (const CsvRow& row : std::span(rows).subspan(1)) {
    const std::string name = row.cells.size() >= 2 ? split_meant_by(row.cells[1]) : "";
    require(!name.empty(), "{}, line {}: expected an image and train, val or test", file, row.line);
    require(split_of.emplace(cell_text(row.cells[0]), name).second, "{}, line {}: {} stands twice", file, row.line,
            row.cells[0]);
  }

  Split split{.origin = "as in " + file.native()};
  std::vector<std::string> added;
  for (int index = 0; index < std::ssize(samples); ++index) {
    const auto row = split_of.extract(samples[index].name);
    if (row) {
      (row.mapped() == "train" ? split.train : row.mapped() == "val" ? split.val : split.test).push_back(index);
    } else {
      added.push_back(samples[index].name);
    }
  }
  if (added.size() == samples.size()) return {};

  std::vector<std::string> gone;
  gone.reserve(split_of.size());
  for (const auto& [name, part] : split_of) gone.push_back(name);
  require(gone.empty(), "{} names {} that the data no longer has: {}", file, count_of(std::ssize(gone), "image"),
          list_some(gone));
  if (!added.empty()) {
    warn("left out {} that {} does not name: {}", count_of(std::ssize(added), "image"), file, list_some(added));
  }
  return split;
}

}  // namespace kerf
