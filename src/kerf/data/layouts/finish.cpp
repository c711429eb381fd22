// What holds for a reading whatever its layout: no image is dropped, or put in another split, unsaid.
#include <algorithm>
#include <set>

#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/reading.h"
#include "kerf/data/split.h"

namespace kerf {
namespace {

std::set<std::string> splits_in(const Reading& reading) {
  std::set<std::string> splits;
  for (const Entry& entry : reading.entries) splits.insert(entry.split);
  return splits;
}

/// A lone train.json may label the images of val/ as well as those of train/.
void part_training_by_folders(Reading& reading) {
  const auto lies_in_training = [](const Entry& entry) { return split_of_folders(entry.name) == "train"; };
  if (std::ranges::none_of(reading.entries, lies_in_training)) return;
  const std::set<std::string> given = splits_in(reading);
  for (Entry& entry : reading.entries) {
    const std::string split = split_of_folders(entry.name);
    if (entry.split == "train" && !split.empty() && !given.contains(split)) entry.split = split;
  }
}

/// The split that one of the file's folders mentions among other words. Those that all files share say nothing.
std::string split_hinted_at(const fs::path& file, const std::set<fs::path>& shared_folders) {
  for (fs::path folder = file.parent_path(); folder.has_filename(); folder = folder.parent_path()) {
    const std::string split = split_meant_by(split_word_in(folder.filename().native()));
    if (!split.empty() && !shared_folders.contains(folder)) return split;
  }
  return "";
}

/// "testA" or "ISIC_Test_Input" is a split if the set then has a training split and another. "test tubes" alone is not.
void take_hinted_splits(Reading& reading) {
  if (reading.entries.empty()) return;
  const auto [first, last] = std::ranges::minmax_element(reading.entries, {}, &Entry::name);
  std::set<fs::path> shared_folders;
  for (fs::path folder = first->name; folder.has_filename(); folder = folder.parent_path()) {
    if (last->name.starts_with(folder.native() + "/")) shared_folders.insert(folder);
  }

  std::vector<std::string> splits;
  splits.reserve(reading.entries.size());
  for (const Entry& entry : reading.entries) {
    splits.push_back(entry.split.empty() ? split_hinted_at(entry.name, shared_folders) : entry.split);
  }
  const auto has = [&](std::string_view split) { return std::ranges::count(splits, split) > 0; };
  if (!has("train") || !(has("val") || has("test"))) return;
  for (size_t index = 0; index < splits.size(); ++index) reading.entries[index].split = splits[index];
}

void warn_of_unsplit_images(Reading& reading) {
  std::vector<std::string> names;
  for (const Entry& entry : reading.entries) {
    if (entry.split.empty()) names.push_back(entry.name);
  }
  if (names.empty() || !splits_in(reading).contains("train")) return;
  reading.findings.warn("took {} of no named split for training: {}", count_of(std::ssize(names), "image"),
                        list_some(names));
}

/// A folder with no masks at all, such as test/, is unlabelled. Elsewhere a missing mask is a fault.
void settle_missing_masks(Reading& reading, MissingMasks rule) {
  const auto folder_of = [](const Entry& entry) { return entry.image.parent_path(); };
  std::set<fs::path> labelled_folders;
  for (const Entry& entry : reading.entries) {
    if (entry.missing_mask.empty()) labelled_folders.insert(folder_of(entry));
  }

  std::vector<std::string> left_out;
  int64_t clean = 0;
  std::erase_if(reading.entries, [&](const Entry& entry) {
    if (entry.missing_mask.empty()) return false;
    const bool is_labelled_folder = labelled_folders.contains(folder_of(entry));
    if (rule == MissingMasks::clean && (is_labelled_folder || entry.split != "test")) {
      ++clean;
      return false;
    }
    if (rule == MissingMasks::stop && (is_labelled_folder || entry.split == "train" || entry.split == "val")) {
      reading.findings.problem("{} has no mask; tried {}. Add it, or pass --missing-masks skip or clean", entry.image,
                               entry.missing_mask);
    } else {
      left_out.push_back(entry.name);
    }
    return true;
  });
  if (clean > 0) reading.findings.note("{} without a mask, taken as clean", count_of(clean, "image"));
  if (left_out.empty()) return;
  reading.findings.warn("left out {}: {}", count_of(std::ssize(left_out), "unlabelled image"), list_some(left_out));
}

/// A label file that was not recognised, or holds only boxes, would take its whole split with it.
void report_lost_splits(const Tree& tree, std::span<const std::string> unused, Reading& reading) {
  const std::set<std::string> given = splits_in(reading);
  for (const std::string split : {"train", "val"}) {
    const auto lies_in_split = [&](const fs::path& image) { return split_of_folders(image) == split; };
    const auto is_splits_json = [&](const fs::path& file) {
      return has_extension(file, ".json") && split_of_label_file(file) == split;
    };
    const auto is_labelled = [&](const Entry& entry) { return lies_in_split(entry.name); };
    if (given.contains(split) || std::ranges::any_of(reading.entries, is_labelled)) continue;
    if (const auto file = std::ranges::find_if(tree.others, is_splits_json); file != tree.others.end()) {
      reading.findings.problem(
          "{} holds no masks, so the {} split has no labels. Mend it, or pass --missing-masks skip",
          tree.label_root / *file, split);
    } else if (const auto image = std::ranges::find_if(unused, lies_in_split); image != unused.end()) {
      reading.findings.problem("no file labels the {} split, such as {}. Add one, or pass --missing-masks skip", split,
                               tree.root / *image);
    }
  }
}

}  // namespace

void report_unused_images(const Tree& tree, const DataOptions& options, Reading& reading) {
  // Layouts that pair by name have already reported on each file in their folders.
  const bool names_each_file = reading.layout == Layout::coco || reading.layout == Layout::lists;
  const auto place_of = [&](const fs::path& file) { return names_each_file ? file : file.parent_path(); };
  std::set<fs::path> used;
  for (const Entry& entry : reading.entries) {
    used.insert({place_of(entry.image), place_of(entry.mask)});
    if (reading.form != LabelForm::layers) continue;
    for (const Region& region : entry.regions) used.insert(place_of(region.origin));
  }
  std::vector<std::string> unused;
  for (const fs::path& image : tree.images) {
    if (!used.contains(place_of(tree.root / image))) unused.push_back(image);
  }
  if (unused.empty()) return;
  reading.findings.warn("left out {} outside this layout: {}", count_of(std::ssize(unused), "image file"),
                        list_some(unused));
  const bool may_skip = options.missing_masks == MissingMasks::skip;
  if (reading.form == LabelForm::shapes && reading.findings.problems.empty() && !may_skip) {
    report_lost_splits(tree, unused, reading);
  }
}

void finish(Reading& reading, const DataOptions& options) {
  if (reading.layout == Layout::coco || reading.layout == Layout::csv) part_training_by_folders(reading);
  take_hinted_splits(reading);
  settle_missing_masks(reading, options.missing_masks);
  warn_of_unsplit_images(reading);
  std::ranges::stable_sort(reading.entries, {}, &Entry::name);
  const auto is_repeat = [&](const Entry& first, const Entry& second) {
    if (first.name != second.name) return false;
    if (first.split != second.split || first.mask != second.mask) {
      reading.findings.problem("{} is listed twice, for another split or with another mask. Keep one", first.image);
    }
    return true;
  };
  reading.entries.erase(std::unique(reading.entries.begin(), reading.entries.end(), is_repeat), reading.entries.end());
}

}  // namespace kerf
