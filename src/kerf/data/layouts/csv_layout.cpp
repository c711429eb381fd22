// A folder with run-length CSVs: which images their rows mean, and which of the others are clean.
#include <algorithm>
#include <map>
#include <set>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/run_length_table.h"

namespace kerf {
namespace {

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
      if (known->second.split.empty()) known->second.split = split_of_image(image, file);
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
  std::vector<std::string> unlabelled;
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
    for (const std::string& name : RunLengthTable(file, options).image_names()) {
      for (const fs::path& image : finder.matches(name, file.filename())) images.insert(image);
    }
  }
  return images;
}

}  // namespace

Reading read_run_length_table(const fs::path& file, const DataOptions& options) {
  return RunLengthTable(file, options).read();
}

Readings read_run_length_tables(const Tree& tree, const DataOptions& options) {
  Readings parts;
  Findings damage;
  std::optional<ImageFinder> finder;
  std::set<std::string> of_other_splits;
  for (const fs::path& file : tree.others) {
    if (!has_extension(file, ".csv") && !has_extension(file, ".tsv")) continue;
    if (!tree.is_label_file && lowercase(file.stem().native()).find("submission") != std::string::npos) continue;
    try {
      const RunLengthTable table(tree.label_root / file, options);
      const bool may_hold_labels = table.holds_runs() ? !table.holds_counts() : table.seems_to_hold_runs();
      if (!tree.is_label_file && !may_hold_labels) continue;
      parts.push_back(table.read());
    } catch (const Error& error) {
      if (tree.is_label_file) throw;
      damage.problem("{} (it may hold labels, so mend it or move it away)", error.what());
      continue;
    }
    if (!finder) finder.emplace(tree.images);
    attach_images(parts.back(), tree, file, *finder);
    of_other_splits.merge(images_of_other_splits(tree.label_root / file, options, *finder));
  }

  // Tables that cannot be read matter only beside one that can, by which their images would count as clean.
  Readings readings = join_parts(std::move(parts));
  for (Reading& reading : readings) {
    add_clean_images(reading, tree, of_other_splits);
    reading.findings.append(damage);
  }
  return readings;
}

}  // namespace kerf
