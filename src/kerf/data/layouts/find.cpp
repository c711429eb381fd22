// Tries every layout on a folder or a label file.
#include "kerf/base/error.h"
#include "kerf/data/image_file.h"
#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/reading.h"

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
    {Layout::mvtec, read_mvtec, false},
    {Layout::nnunet, read_nnunet, false},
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

/// Adds what the rest of the tree says: images that were passed over, lists of names, and the names of the classes.
void complete(Reading& reading, const Tree& tree, const DataOptions& options) {
  if (reading.selector.empty()) reading.selector = "--layout " + to_text(reading.layout);
  // VOC has further folders of its own, and tables report their unlabelled images themselves.
  if (!tree.is_label_file && reading.layout != Layout::voc && reading.layout != Layout::csv) {
    report_unused_images(tree, options, reading);
  }
  const std::string foreign = describe_foreign_images(tree.others);
  if (!foreign.empty()) reading.findings.warn("left out {}", foreign);
  if (!tree.is_label_file && reading.layout != Layout::lists) apply_name_lists(tree, reading);
  const bool needs_names = reading.names.empty() && options.classes.empty() && reading.form != LabelForm::layers;
  if (needs_names) reading.names = read_class_names(tree, reading.findings);
  finish(reading, options);
}

Readings try_layouts(const Tree& tree, const DataOptions& options) {
  const Layout wanted = options.masks.empty() ? options.layout : Layout::folders;
  Readings readings;
  for (const Finder& finder : kFinders) {
    // A list names its own pairs, so that the folders' names no longer matter.
    const bool has_list = !readings.empty() && readings.front().layout == Layout::lists;
    if (has_list && tree.is_label_file) break;
    if ((has_list || tree.is_label_file) && !finder.has_label_file) continue;
    if (wanted != Layout::automatic && wanted != finder.layout) continue;
    for (Reading& reading : finder.read(tree, options)) {
      reading.layout = finder.layout;
      complete(reading, tree, options);
      readings.push_back(std::move(reading));
    }
  }
  return readings;
}

}  // namespace

Readings find_readings(const fs::path& path, const DataOptions& options) {
  std::error_code error;
  const bool is_label_file = fs::is_regular_file(path, error);
  require(path.empty() || is_label_file || fs::is_directory(path, error), "{} does not exist", path);
  if (is_label_file ? !options.masks.empty() : !options.images.empty()) {
    Readings readings{read_globs(is_label_file ? path.parent_path() : path, options)};
    finish(readings.front(), options);
    return readings;
  }
  require<UsageError>(!path.empty(), "expected a folder, a label file, or --images and --masks");

  Readings readings = try_layouts(is_label_file ? tree_of_label_file(path, options) : tree_of_folder(path), options);
  require<UsageError>(options.masks.empty() || !readings.empty(),
                      "--masks: {} has no folder named '{}' whose files pair with images. A glob needs --images too",
                      path, options.masks);
  return readings;
}

}  // namespace kerf
