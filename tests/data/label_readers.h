// What the readers of label files promise for any text, for the property tests and the fuzzer alike.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/labels/color_table.h"
#include "kerf/data/layouts/reading.h"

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

inline constexpr Reader kAll[] = {{"coco.json", coco},      {"labelme.json", labelme},   {"pairs.txt", pair_list},
                                  {"names.txt", name_list}, {"colors.csv", color_table}, {"glob.txt", glob}};

}  // namespace kerf::label_readers
