// Cityscapes: leftImg8bit/SPLIT/CITY/X_leftImg8bit.png with gtFine/SPLIT/CITY/X_gtFine_labelIds.png.
#include <algorithm>

#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/pairing.h"

namespace kerf {
namespace {

struct Label {
  std::string_view name;
  bool is_scored = false;  ///< one of the benchmark's 19 classes
};

/// In the order of their ids.
constexpr Label kLabels[] = {{"unlabeled"},
                             {"ego vehicle"},
                             {"rectification border"},
                             {"out of roi"},
                             {"static"},
                             {"dynamic"},
                             {"ground"},
                             {"road", true},
                             {"sidewalk", true},
                             {"parking"},
                             {"rail track"},
                             {"building", true},
                             {"wall", true},
                             {"fence", true},
                             {"guard rail"},
                             {"bridge"},
                             {"tunnel"},
                             {"pole", true},
                             {"polegroup"},
                             {"traffic light", true},
                             {"traffic sign", true},
                             {"vegetation", true},
                             {"terrain", true},
                             {"sky", true},
                             {"person", true},
                             {"rider", true},
                             {"car", true},
                             {"truck", true},
                             {"bus", true},
                             {"caravan"},
                             {"trailer"},
                             {"train", true},
                             {"motorcycle", true},
                             {"bicycle", true}};

/// The files whose stems end in `suffix`, under the part before it, which no two frames share.
std::vector<NamedFile> frames(const Tree& tree, std::string_view suffix) {
  std::vector<NamedFile> files;
  for (const fs::path& file : tree.images) {
    NamedFile named = named_file(tree.root, file, "");
    if (!named.stem.ends_with(suffix)) continue;
    named.stem.resize(named.stem.size() - suffix.size());
    files.push_back(std::move(named));
  }
  return files;
}

}  // namespace

Readings read_cityscapes(const Tree& tree, const DataOptions& options) {
  std::vector<NamedFile> masks = frames(tree, "_gtFine_labelIds");
  const bool has_train_ids = masks.empty();
  if (has_train_ids) masks = frames(tree, "_gtFine_labelTrainIds");
  std::optional<Reading> reading = pair_files(frames(tree, "_leftImg8bit"), masks, options);
  if (!reading) return {};
  reading->description = "Cityscapes";

  if (std::erase_if(reading->entries, [](const Entry& entry) { return entry.split == "test"; }) > 0) {
    reading->findings.warn("left out the test split, whose labels Cityscapes withholds");
  }
  int scored = 0;
  for (int id = 0; id < std::ssize(kLabels); ++id) {
    const Label& label = kLabels[id];
    if (label.is_scored || !has_train_ids) reading->names.emplace_back(label.name);
    if (has_train_ids) continue;
    reading->usual_map.push_back(label.is_scored ? fmt::format("{}:{}", id, scored++) : fmt::format("{}:void", id));
  }
  return {std::move(*reading)};
}

}  // namespace kerf
