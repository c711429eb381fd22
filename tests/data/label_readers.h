// What the readers of label files promise for any text, for the property tests and the fuzzer alike.
#pragma once

#include <algorithm>
#include <set>
#include <stdexcept>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/labels/class_map.h"
#include "kerf/data/labels/color_table.h"
#include "kerf/data/layouts/reading.h"
#include "kerf/data/split.h"
#include "kerf/tensor/labels.h"

namespace kerf::label_readers {

/// Not an Error, which would pass for a refusal.
inline void promise(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// The images are only names: no reader opens them.
inline Tree tree_with(const fs::path& folder, const fs::path& file, std::string_view text) {
  fs::remove(folder / file);  // replacing a file waits for the disk
  write_file(folder / file, text);
  return {.root = folder,
          .label_root = folder,
          .images = {"images/a.png", "images/b (2).jpg", "masks/a.png", "masks/b (2).png"},
          .others = {file}};
}

inline bool is_sound(const Readings& readings, const Tree& tree) {
  constexpr Size kSize{13, 17};
  if (readings.empty()) return false;
  for (const Entry& entry : readings.front().entries) {
    promise(std::ranges::count(tree.images, fs::path(entry.name)) == 1, "an entry is one of the images");
    promise(entry.mask != entry.image, "no image is its own mask");
    for (const Region& region : entry.regions) {
      int64_t end = 0;
      for (const Run& run : region.runs(kSize)) {
        if (readings.front().layout == Layout::csv) require_run_fits(run, kSize);  // a table need not give the size
        promise(run.start >= end && run.length >= 0 && run.end() <= kSize.area(), "runs ascend within the image");
        end = run.end();
      }
    }
  }
  return readings.front().findings.problems.empty();
}

inline bool coco(std::string_view text, const fs::path& folder) {
  const Tree tree = tree_with(folder, "all.json", text);
  return is_sound(read_coco(tree, {}), tree);
}

inline bool labelme(std::string_view text, const fs::path& folder) {
  const Tree tree = tree_with(folder, "drawn.json", text);
  return is_sound(read_labelme(tree, {}), tree);
}

inline bool pair_list(std::string_view text, const fs::path& folder) {
  const Tree tree = tree_with(folder, "train.txt", text);
  return is_sound(read_lists(tree, {}), tree);
}

inline bool name_list(std::string_view text, const fs::path& folder) {
  const Tree tree = tree_with(folder, "val.txt", text);
  Reading reading;
  for (const fs::path& image : std::span(tree.images).first(2)) {
    reading.entries.push_back({.name = image, .image = folder / image});
  }
  apply_name_lists(tree, reading);
  return is_sound({reading}, tree);
}

inline bool pair_table(std::string_view text, const fs::path& folder) {
  const Tree tree = tree_with(folder, "train.csv", text);
  return is_sound(read_lists(tree, {}), tree);
}

inline bool run_length_table(std::string_view text, const fs::path& folder) {
  const Tree tree = tree_with(folder, "runs.csv", text);
  return is_sound(read_run_length_tables(tree, {}), tree);
}

inline bool class_names(std::string_view text, const fs::path& folder) {
  Findings findings;
  const std::vector<std::string> names = read_class_names(tree_with(folder, "classes.txt", text), findings);
  promise(names.size() <= kMaxClasses && std::ranges::count(names, "") == 0, "each class has a name");
  return !names.empty();
}

inline bool nnunet(std::string_view text, const fs::path& folder) {
  Tree tree = tree_with(folder, "dataset.json", text);
  tree.images = {"imagesTr/a_0000.png", "labelsTr/a.png"};
  const Readings readings = read_nnunet(tree, {});
  promise(readings.at(0).names.size() <= kMaxClasses, "the classes are within the limit");
  return is_sound(readings, tree);
}

inline bool split_table(std::string_view text, const fs::path& folder) {
  const Sample samples[] = {{.name = "images/a.png"}};
  const auto split = load_split(folder / tree_with(folder, "split.csv", text).others.front(), samples);
  promise(!split || split->named("all").size() == 1, "an image is in one split");
  return split.has_value();
}

/// Each line is the name of an image or a mask.
inline bool file_names(std::string_view text, const fs::path& folder) {
  constexpr size_t kLongestListing = 1000;
  std::set<fs::path> files;
  for (const std::string& line : split(text.substr(0, kLongestListing), '\n')) {
    const fs::path file = fs::path(line).lexically_normal();
    if (is_image_name(file) && file.is_relative() && !file.native().starts_with("..")) files.insert(file);
  }
  const Tree tree{.root = folder, .label_root = folder, .images = {files.begin(), files.end()}};
  bool is_read = false;
  for (const auto layout : {read_folders, read_beside, read_voc, read_cityscapes, read_mvtec, read_nnunet}) {
    for (Reading& reading : layout(tree, {})) {
      finish(reading, {});
      for (Entry& entry : reading.entries) entry.regions.clear();  // their files do not exist
      is_read = is_sound({reading}, tree) || is_read;
    }
  }
  return is_read;
}

/// The first line is --map, and the second --fractions.
inline bool options(std::string_view text, const fs::path&) {
  constexpr size_t kLongestOptions = 200;
  const std::vector<std::string> lines = split(text.substr(0, kLongestOptions), '\n');
  const ClassMap map({.map = split(lines.front(), ',')});
  for (const ClassMap::Rule& rule : map.rules()) {
    const std::optional<std::pair<int, int>> range = parse_range(rule.from);
    if (!range || range->first > range->second || range->first > 1000000) continue;
    promise(map.target(fmt::to_string(range->first)).has_value(), "a rule applies to its first value");
  }
  const std::vector<Sample> samples{{.name = "a", .digest = 1}, {.name = "b", .digest = 2}, {.name = "c", .digest = 3}};
  const Split drawn = make_split(samples, {.fractions = lines.size() > 1 ? lines[1] : ""}, 0);
  promise(drawn.named("all") == std::vector{0, 1, 2}, "each image is in one split");
  return true;
}

inline bool color_table(std::string_view text, const fs::path& folder) {
  const ColorTable table = read_color_table(folder / tree_with(folder, "colors.csv", text).others.front());
  try {
    promise(parse_palette(table.colors).size() == table.names.size(), "each class has a colour");
  } catch (const Error&) {
    promise(false, "a table's colours make a palette");
  }
  return true;
}

/// The first line is the pattern, and the second the name.
inline bool glob(std::string_view text, const fs::path&) {
  constexpr size_t kLongestName = 255;
  const auto take_line = [&] {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), kLongestName));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
  };
  std::string_view pattern = take_line();
  const std::string_view name = take_line();
  const auto wildcards = match_glob(pattern, name);
  if (!wildcards) return false;
  std::string filled;
  for (const std::string& matched : *wildcards) {
    filled += pattern.substr(0, pattern.find_first_of("*?"));
    pattern.remove_prefix(pattern.find_first_of("*?"));
    pattern.remove_prefix(pattern.starts_with("**/") ? 3 : pattern.starts_with("**") ? 2 : 1);
    filled += matched;
  }
  promise(lowercase(filled.append(pattern)) == lowercase(name), "a pattern with its wildcards filled in is the name");
  return true;
}

struct Reader {
  const char* sample;  ///< in tests/fixtures/label_files
  bool (*read)(std::string_view text, const fs::path& scratch_folder);

  /// False if the text is refused. Any exception is a fault of the reader.
  bool accepts(std::string_view text, const fs::path& scratch_folder) const {
    try {
      return read(text, scratch_folder);
    } catch (const Error&) {
      return false;
    }
  }
};

inline constexpr Reader kAll[] = {
    {"coco.json", coco},          {"labelme.json", labelme}, {"pairs.txt", pair_list},   {"names.txt", name_list},
    {"colors.csv", color_table},  {"glob.txt", glob},        {"pairs.csv", pair_table},  {"runs.csv", run_length_table},
    {"classes.txt", class_names}, {"dataset.json", nnunet},  {"split.csv", split_table}, {"files.txt", file_names},
    {"options.txt", options}};

}  // namespace kerf::label_readers
