// List files, such as train.txt and val.txt. A line holds an image and its mask, or only a name, which picks among the
// pairs that another layout has found.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/csv.h"
#include "kerf/data/image_file.h"
#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/reading.h"
#include "kerf/data/split.h"

namespace kerf {
namespace {

constexpr std::string_view kBetweenNames = " \t,;\"";

struct Line {
  int number;
  std::string image;
  std::string mask;  ///< empty if the line holds one name
};

/// Names may hold spaces, so one ends only after an image's extension.
std::string_view take_name(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(kBetweenNames), line.size()));
  size_t end = line.find_first_of(kBetweenNames);
  while (end != std::string_view::npos) {
    constexpr size_t kEnough = 8;  // of a name, to show its extension
    const size_t shown = std::min(end, kEnough);
    if (is_image_name("a" + std::string(line.substr(end - shown, shown)))) break;
    end = line.find_first_of(kBetweenNames, end + 1);
  }
  const std::string_view name = line.substr(0, end);
  line.remove_prefix(name.size());
  return name;
}

/// Such as "id" or "image_name", unlike "image_7".
bool is_names_header(const std::string& cell) {
  constexpr std::string_view kWords[] = {"",     "id",       "imageid",   "name", "imagename",
                                         "file", "filename", "file_name", "path"};
  return std::ranges::count(kWords, lowercase(parse_name(cell).rest)) > 0;
}

bool has_one_column(const std::vector<CsvRow>& rows) {
  return std::ranges::all_of(rows, [](const CsvRow& row) { return row.cells.size() == 1; });
}

/// A table may have further columns, in any order. Its header says which one holds the masks.
std::vector<Line> read_table(const fs::path& file) {
  std::vector<Line> lines;
  std::vector<std::string> header;
  const std::vector<CsvRow> rows = read_csv(file);
  const bool is_one_column = has_one_column(rows);
  for (const CsvRow& row : rows) {
    std::vector<std::string> images;
    std::string mask;
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (!is_image_name(row.cells[column])) continue;
      if (mask.empty() && column < header.size() && parse_name(header[column]).role == Role::mask) {
        mask = row.cells[column];
      } else {
        images.push_back(row.cells[column]);
      }
    }
    const bool is_bare_name = is_one_column && !is_names_header(row.cells.front());
    if (lines.empty() && images.empty() && mask.empty() && !is_bare_name) {
      header = row.cells;
      continue;
    }
    if (mask.empty() && images.size() > 1) mask = images[1];
    if (images.empty()) images.push_back(mask.empty() ? row.cells.front() : std::exchange(mask, ""));
    lines.push_back({row.line, images.front(), mask});
  }
  return lines;
}

std::vector<Line> read_list(const fs::path& file) {
  if (has_extension(file, ".csv")) return read_table(file);
  std::vector<Line> lines;
  int number = 0;
  for (const std::string& text : read_lines(file)) {
    ++number;
    std::string_view left = text;
    const std::string_view image = take_name(left);
    const std::string_view mask = take_name(left);
    if (!image.empty()) lines.push_back({number, std::string(image), is_image_name(mask) ? std::string(mask) : ""});
  }
  return lines;
}

/// Whether it is named for a split, and lies where lists do. VOC's ImageSets/Main/train.txt is for detection.
bool is_split_list(const Tree& tree, const fs::path& file) {
  constexpr std::string_view kFolders[] = {"", "list", "lists", "split", "splits", "imagesets", "segmentation"};
  if (split_meant_by(file.stem().native()).empty()) return false;
  const std::string folder = file.parent_path() / "";
  const auto lies_below = [&](const fs::path& image) { return image.native().starts_with(folder); };
  return std::ranges::count(kFolders, lowercase(file.parent_path().filename().native())) > 0 ||
         std::ranges::all_of(tree.images, lies_below);
}

bool is_plain_text(const fs::path& file) { return has_extension(file, ".txt") || has_extension(file, ".lst"); }

/// A table with more columns may say anything of its images.
bool holds_only_names(const fs::path& file) {
  return has_extension(file, ".csv") ? has_one_column(read_csv(file)) : is_plain_text(file);
}

std::optional<Reading> read_pairs(const Tree& tree, const fs::path& file, const ImageFinder& finder) {
  const std::vector<Line> lines = read_list(tree.label_root / file);
  if (std::ranges::all_of(lines, &std::string::empty, &Line::mask)) return {};

  Reading reading{.description = "the list " + file.native(), .selector = tree.label_root / file};
  for (const Line& line : lines) {
    const bool may_be_header = line.image.find_first_of("./") == std::string::npos || line.image.starts_with('#');
    if (reading.entries.empty() && may_be_header) continue;
    try {
      require(!line.mask.empty(), "expected an image and its mask, got only '{}'", line.image);
      const fs::path image = finder.find(line.image, file);
      const fs::path mask = finder.find(line.mask, file);
      require(image != mask, "there is only {} for '{}' and '{}'", image, line.image, line.mask);
      reading.entries.push_back(
          {.name = image, .image = tree.root / image, .split = split_of_label_file(file), .mask = tree.root / mask});
    } catch (const Error& error) {
      reading.findings.problem("{}, line {}: {}", tree.label_root / file, line.number, error.what());
    }
  }
  return reading;
}

}  // namespace

Readings read_lists(const Tree& tree, const DataOptions&) {
  std::optional<ImageFinder> finder;
  Reading joined;
  for (const fs::path& file : tree.others) {
    if (!(is_plain_text(file) || has_extension(file, ".csv")) || !(tree.is_label_file || is_split_list(tree, file)))
      continue;
    if (!finder) finder.emplace(tree.images);
    if (std::optional<Reading> part = read_pairs(tree, file, *finder)) join(joined, std::move(*part));
  }
  if (joined.description.empty()) return {};
  return {std::move(joined)};
}

void apply_name_lists(const Tree& tree, Reading& reading) {
  std::vector<fs::path> images(reading.entries.size());
  std::ranges::transform(reading.entries, images.begin(), &Entry::name);
  const ImageFinder finder(images);

  std::map<std::string, std::string> split_of;
  std::vector<std::string> lists;
  for (const fs::path& file : tree.others) {
    if (!is_split_list(tree, file) || !holds_only_names(tree.label_root / file)) continue;
    lists.push_back(file);
    const std::string split = split_of_label_file(file);
    for (const Line& line : read_list(tree.label_root / file)) {
      try {
        if (split == "test" && finder.matches(line.image, file).empty()) continue;  // its labels may be withheld
        const std::string& listed = split_of.emplace(finder.find(line.image, file), split).first->second;
        require(listed == split, "{} is listed for {} too. Keep it in one list", line.image, listed);
      } catch (const Error& error) {
        reading.findings.problem("{}, line {}: {}", tree.label_root / file, line.number, error.what());
      }
    }
  }
  if (split_of.empty()) return;

  reading.description += ", as listed in " + list_some(lists);
  // Lists that only hold images out leave the rest to train on.
  const bool lists_training =
      std::ranges::any_of(split_of, [](const auto& listed) { return listed.second == "train"; });
  const int64_t unlisted =
      std::erase_if(reading.entries, [&](const Entry& e) { return lists_training && !split_of.contains(e.name); });
  if (unlisted > 0) reading.findings.warn("left out {} that no list names", count_of(unlisted, "image"));
  for (Entry& entry : reading.entries) {
    if (split_of.contains(entry.name)) entry.split = split_of[entry.name];
  }
}

}  // namespace kerf
