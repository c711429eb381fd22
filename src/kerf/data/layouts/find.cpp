// Tries every layout on a folder or a label file, and finishes what each of them finds.
#include <algorithm>
#include <map>
#include <set>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/csv.h"
#include "kerf/data/image_file.h"
#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/reading.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

struct Finder {
  Layout layout;
  Readings (*read)(const Tree&, const DataOptions&);
  bool has_label_file;
};

constexpr Finder kFinders[] = {
    {Layout::lists, read_lists, true},
    {Layout::voc, read_voc, false},
    {Layout::cityscapes, read_cityscapes, false},
    {Layout::folders, read_folders, false},
    {Layout::beside, read_beside, false},
    {Layout::csv, read_run_length_tables, true},
    {Layout::coco, read_coco, true},
    {Layout::labelme, read_labelme, true},
};

Tree tree_of_folder(const fs::path& folder) {
  Tree tree{.root = folder, .label_root = folder};
  for (fs::path& file : list_files(folder.empty() ? "." : folder)) {
    (is_image_name(file) ? tree.images : tree.others).push_back(std::move(file));
  }
  return tree;
}

Tree tree_of_label_file(const fs::path& file, const DataOptions& options) {
  require(!is_image_name(file), "{} is one image; expected a folder, or a label file (CSV, JSON or a list)", file);
  // As annotations/instances.json refers to images beside annotations/.
  fs::path root = file.parent_path();
  fs::path name = file.filename();
  const fs::path folder = fs::absolute(file).lexically_normal().parent_path().filename();
  if (const NameParts parts = parse_name(folder.native()); parts.role == Role::mask && parts.rest.empty()) {
    root = (root / "..").lexically_normal();
    name = folder / name;
  }

  Tree tree{.label_root = root};
  if (options.images.empty()) {
    tree = tree_of_folder(root);
  } else {
    for (const FoundFile& image : find_images_from(root, options.images)) {
      const std::string& path = image.path.native();
      tree.root = path.substr(0, path.size() - image.name.native().size());
      tree.images.push_back(image.name);
    }
  }
  tree.others = {name};
  tree.is_label_file = true;
  return tree;
}

/// Drops the numbers from lines such as "0 road" and "1: car", if they count up. From 1, they omit the background.
std::vector<std::string> without_numbering(std::vector<std::string> lines) {
  std::vector<std::string> names;
  if (!lines.empty() && lines.front().starts_with('1')) names.emplace_back("background");
  for (const std::string& line : lines) {
    const size_t digits = std::min(line.find_first_of(" \t,;:"), line.size());
    const size_t name = line.find_first_not_of(" \t,;:", digits);
    if (name == std::string::npos || line.substr(0, digits) != fmt::to_string(names.size())) return lines;
    names.push_back(line.substr(name));
  }
  return names;
}

/// The names in a file such as class_names.txt, a line each.
std::vector<std::string> read_class_names(const Tree& tree, Findings& findings) {
  constexpr std::string_view kFiles[] = {"class_names.txt", "classes.txt", "labels.txt"};
  const auto names_an_image = [](const std::string& line) {
    return is_image_name(line.substr(0, line.find_first_of(" \t,;")));
  };
  for (const fs::path& file : tree.others) {
    if (std::ranges::count(kFiles, lowercase(file.native())) == 0) continue;
    std::vector<std::string> names = read_lines(tree.label_root / file);
    std::erase_if(names, [](const std::string& name) { return name.empty() || name == "__ignore__"; });
    names = without_numbering(std::move(names));
    if (names.size() < 2 || names.size() > kMaxClasses || std::ranges::any_of(names, names_an_image)) continue;
    findings.note("class names from {}", file);
    return names;
  }
  return {};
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

/// Images that a reading never touches may be a part of the data that lies in another layout, or in a label file that
/// was not recognised.
void report_unused_images(const Tree& tree, Reading& reading) {
  // Layouts that pair by name have already reported on each file in their folders.
  const bool names_each_file = reading.layout == Layout::coco || reading.layout == Layout::lists;
  const auto place_of = [&](const fs::path& file) { return names_each_file ? file : file.parent_path(); };
  std::set<fs::path> used;
  for (const Entry& entry : reading.entries) {
    used.insert({place_of(entry.image), place_of(entry.mask)});
    for (const Region& region : entry.regions) used.insert(place_of(region.origin));
  }
  std::vector<std::string> unused;
  for (const fs::path& image : tree.images) {
    if (!used.contains(place_of(tree.root / image))) unused.push_back(image);
  }
  if (unused.empty()) return;
  reading.findings.warn("left out {} outside this layout: {}", count_of(std::ssize(unused), "image file"),
                        list_some(unused));
}

void finish(Reading& reading, const DataOptions& options) {
  settle_missing_masks(reading, options.missing_masks);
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

/// The images that have labels.
std::set<std::string> labelled_images(const Reading& reading) {
  std::set<std::string> names;
  for (const Entry& entry : reading.entries) {
    if (entry.missing_mask.empty()) names.insert(entry.name);
  }
  return names;
}

bool are_parts_of_one_set(const Reading& first, const Reading& second) {
  const std::set<std::string> taken = labelled_images(first);
  const auto is_taken = [&](const std::string& name) { return taken.contains(name); };
  return first.form == second.form && std::ranges::none_of(labelled_images(second), is_taken);
}

}  // namespace

void join(Reading& whole, Reading part) {
  if (whole.description.empty()) {
    whole = std::move(part);
    return;
  }
  whole.description += " and " + part.description;
  std::ranges::move(part.entries, std::back_inserter(whole.entries));
  for (std::string& name : part.names) {
    if (std::ranges::count(whole.names, name) == 0) whole.names.push_back(std::move(name));
  }
  whole.findings.append(part.findings);

  // One part may have found the mask that the other missed.
  const std::set<std::string> labelled = labelled_images(whole);
  std::erase_if(whole.entries, [&](const Entry& e) { return !e.missing_mask.empty() && labelled.contains(e.name); });
}

Readings join_parts(Readings parts) {
  Readings wholes;
  for (Reading& part : parts) {
    const auto whole = std::ranges::find_if(wholes, [&](const Reading& r) { return are_parts_of_one_set(r, part); });
    join(whole == wholes.end() ? wholes.emplace_back() : *whole, std::move(part));
  }
  return wholes;
}

Readings find_readings(const fs::path& path, const DataOptions& options) {
  std::error_code error;
  const bool is_label_file = fs::is_regular_file(path, error);
  require(path.empty() || is_label_file || fs::is_directory(path, error), "{} does not exist", path);
  if (!options.masks.empty() || (!is_label_file && !options.images.empty())) {
    Readings readings{read_globs(is_label_file ? path.parent_path() : path, options)};
    finish(readings.front(), options);
    return readings;
  }
  require<UsageError>(!path.empty(), "expected a folder, a label file, or --images and --masks");

  const Tree tree = is_label_file ? tree_of_label_file(path, options) : tree_of_folder(path);
  Readings readings;
  for (const Finder& finder : kFinders) {
    if (options.layout != Layout::automatic && options.layout != finder.layout) continue;
    // A list names its own pairs, so that the folders' names no longer matter.
    const bool has_list = !readings.empty() && readings.front().layout == Layout::lists;
    if (((is_label_file || has_list) && !finder.has_label_file) || (is_label_file && has_list)) continue;
    for (Reading& reading : finder.read(tree, options)) {
      reading.layout = finder.layout;
      if (reading.selector.empty()) reading.selector = "--layout " + to_text(finder.layout);
      // VOC has further folders of its own, and tables report their unlabelled images themselves.
      if (!is_label_file && finder.layout != Layout::voc && finder.layout != Layout::csv)
        report_unused_images(tree, reading);
      if (const std::string foreign = describe_foreign_images(tree.others); !foreign.empty())
        reading.findings.warn("left out {}", foreign);
      if (finder.layout != Layout::lists && !is_label_file) apply_name_lists(tree, reading);
      const bool needs_names = reading.names.empty() && options.classes.empty() && reading.form != LabelForm::layers;
      if (needs_names) reading.names = read_class_names(tree, reading.findings);
      finish(reading, options);
      readings.push_back(std::move(reading));
    }
  }
  return readings;
}

}  // namespace kerf
