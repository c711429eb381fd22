// What a layout makes of a folder: which images there are, and where their labels lie. No pixel has been read yet.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/data/findings.h"
#include "kerf/data/labels/region.h"
#include "kerf/data/listing.h"
#include "kerf/data/options.h"

namespace kerf {

/// An image with a mask, or with regions. With neither, it is all background.
struct Entry {
  std::string name;
  fs::path image;
  std::string split;
  fs::path mask;
  std::vector<Region> regions;
  std::optional<Size> size;  ///< that the labels were made for, where that is known
  std::string size_origin;   ///< who says so
  std::string missing_mask;  ///< the name that was tried, if no mask was found
};

enum class LabelForm {
  masks,   ///< a file an image, whose values are the classes
  layers,  ///< regions that may overlap: multi-label unless the user says otherwise, and then overlaps are faults
  shapes,  ///< regions drawn over each other: the smaller on top, unless the user asks for multi-label
};

struct Reading {
  Layout layout = Layout::automatic;
  std::string description;  ///< such as "images/ with masks/"
  std::string selector;     ///< how the user picks this reading among others
  LabelForm form = LabelForm::masks;
  std::vector<Entry> entries;
  /// The names of the mask values from 0, or the regions' labels in class order, as far as the data gives them.
  std::vector<std::string> names;
  std::vector<std::string> usual_map;  ///< applies unless the user gives a map or classes
  std::vector<std::string> csv_columns;
  std::optional<bool> csv_bare_ids;
  Findings findings;
};

/// The files among which layouts look.
struct Tree {
  fs::path root;
  fs::path label_root;           ///< of `others`; it differs from `root` only with --images
  std::vector<fs::path> images;  ///< relative to the root, sorted
  std::vector<fs::path> others;  ///< likewise; only the label file, if the user named one
  bool is_label_file = false;
};

/// Each layout gives the ways, if any, in which it can read a tree.
using Readings = std::vector<Reading>;
Readings read_folders(const Tree& tree, const DataOptions& options);
Readings read_beside(const Tree& tree, const DataOptions& options);
Readings read_voc(const Tree& tree, const DataOptions& options);
Readings read_cityscapes(const Tree& tree, const DataOptions& options);
Readings read_mvtec(const Tree& tree, const DataOptions& options);
Readings read_nnunet(const Tree& tree, const DataOptions& options);
Readings read_lists(const Tree& tree, const DataOptions& options);
Readings read_run_length_tables(const Tree& tree, const DataOptions& options);
Readings read_coco(const Tree& tree, const DataOptions& options);
Readings read_labelme(const Tree& tree, const DataOptions& options);
Reading read_globs(const fs::path& root, const DataOptions& options);

/// The images that a glob matches within `root`, or else within the working folder.
std::vector<FoundFile> find_images_from(const fs::path& root, const std::string& glob);

/// Lists that hold only names say which images take part, and in which split.
void apply_name_lists(const Tree& tree, Reading& reading);

/// The names in a file such as class_names.txt, a line each; or none.
std::vector<std::string> read_class_names(const Tree& tree, Findings& findings);

/// One table, without looking for its images: entries are named as it names them.
Reading read_run_length_table(const fs::path& file, const DataOptions& options);

/// Adds a part to a reading, which may be empty so far.
void join(Reading& whole, Reading part);
/// Joins readings of different images, such as train.json and val.json. Those that share an image or a mask
/// stay rivals.
Readings join_parts(Readings parts);

/// Warns of the images that a reading never touches. If they make up a training or validation split, that is a problem.
void report_unused_images(const Tree& tree, const DataOptions& options, Reading& reading);
/// Settles each entry's split and what becomes of those without a mask, and puts them in the order of their names.
void finish(Reading& reading, const DataOptions& options);

/// Every way to read a folder or a label file, most explicit first. There may be none.
Readings find_readings(const fs::path& path, const DataOptions& options);

}  // namespace kerf
