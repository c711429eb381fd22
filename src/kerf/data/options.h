// How to read a data set. Whatever is left unset is worked out from the data.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/base/settings.h"

namespace kerf {

enum class Layout { automatic, folders, beside, voc, cityscapes, lists, csv, coco, labelme, mvtec, nnunet };
std::vector<std::string> choices(Layout);

/// What the pixels of a mask file mean.
enum class MaskValues {
  automatic,
  index,   ///< the palette index, or the grey level where there is no palette, is the class
  grey,    ///< the grey level is the class, through a palette too
  binary,  ///< the bright half is class 1
  color,   ///< the colour is looked up in a table
};
std::vector<std::string> choices(MaskValues);

/// What becomes of a colour that is not in the table.
enum class StrayColors { stop, nearest, to_void };
std::vector<std::string> choices(StrayColors);

/// What becomes of an image that has no mask.
enum class MissingMasks { stop, skip, clean };
std::vector<std::string> choices(MissingMasks);

/// The order in which run lengths count pixels.
enum class RunOrder { columns, rows };
std::vector<std::string> choices(RunOrder);

struct SplitOptions {
  std::string fractions;  ///< train/val or train/val/test, such as "50/10/40"
  std::optional<int> folds;
  int fold = 0;
  int repeat = 0;
  std::optional<uint64_t> seed;  ///< in place of the run's
  std::string group;             ///< "folder", or a regular expression on the image's name
  bool train_on_all = false;
};

struct DataOptions {
  // Where the files are.
  Layout layout = Layout::automatic;
  std::string images;
  std::string masks;  ///< without `images`, the name of the folders that hold the masks

  // What the labels mean.
  std::vector<std::string> classes;  ///< their number, or their names, after `map`
  std::optional<bool> multilabel;
  std::vector<std::string> void_labels;
  std::vector<std::string> map;  ///< each FROM:TO
  bool zero_is_void = false;
  MaskValues mask_values = MaskValues::automatic;
  fs::path colors;                   ///< a CSV of name,color rows
  std::vector<std::string> palette;  ///< the same colours in place, each #RRGGBB
  StrayColors stray_colors = StrayColors::stop;
  /// How label files spell each class, such as a CSV's 1, 2, 3, 4. Empty for masks, whose values are the classes.
  std::vector<std::string> labels;
  /// A run-length CSV's columns: image, class and runs. Of two, the first is `ImageId_ClassId`, or the image alone.
  std::vector<std::string> csv_columns;
  std::optional<bool> csv_bare_ids;  ///< whether that CSV names its images without their extensions
  RunOrder run_order = RunOrder::columns;

  // How images are read.
  bool alpha = false;
  bool ignore_exif = false;
  bool resize_masks = false;
  bool skip_unreadable = false;
  MissingMasks missing_masks = MissingMasks::stop;

  SplitOptions split;

  void declare(Settings& settings);
  /// These options, less those that say where one data set lies and how it is split.
  DataOptions for_other_data() const;
};

}  // namespace kerf
