// Images and masks in folders of their own, at any depth, with splits above or below:
//
//   images/train/a.jpg  masks/train/a.png        train/images/a.jpg  train/labels/a_mask.png
//   train_images/a.jpg  train_masks/a.png        train/a.jpg         trainannot/a.png
#include <map>

#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/pairing.h"
#include "kerf/data/split.h"

namespace kerf {
namespace {

struct Place {
  Role role = Role::none;
  std::string family;  ///< the name of the folder that gives the role, without its split
  std::string folder;  ///< the path that is left
};

/// Such as "masks" or "val_masks", unlike "crack_segmentation".
bool is_plain(const NameParts& name) { return name.rest.empty() || !split_meant_by(name.rest).empty(); }

Place place_of(const fs::path& folder) {
  std::vector<std::string> parts(folder.begin(), folder.end());
  std::string* chosen = nullptr;
  NameParts chosen_name{.rest = "none yet"};
  for (std::string& part : parts) {
    NameParts name = parse_name(part);
    if (name.role == Role::none || (is_plain(chosen_name) && !is_plain(name))) continue;
    chosen = &part;
    chosen_name = std::move(name);
  }
  if (chosen == nullptr) return {.folder = folder};

  Place place{.role = chosen_name.role, .family = *chosen};
  *chosen = is_plain(chosen_name) ? chosen_name.rest : "";
  if (const size_t split = place.family.find(*chosen); !chosen->empty() && split != std::string::npos) {
    place.family.replace(split, chosen->size(), "*");
  }
  fs::path left;
  for (const std::string& part : parts) {
    if (!part.empty()) left /= part;
  }
  place.folder = left;
  return place;
}

}  // namespace

Readings read_folders(const Tree& tree, const DataOptions& options) {
  std::map<std::string, std::vector<NamedFile>> image_families;
  std::map<std::string, std::vector<NamedFile>> mask_families;
  for (const fs::path& file : tree.images) {
    Place place = place_of(file.parent_path());
    auto& families = place.role == Role::mask ? mask_families : image_families;
    families[place.family].push_back(named_file(tree.root, file, std::move(place.folder)));
  }

  Readings readings;
  for (const auto& [mask_family, masks] : mask_families) {
    for (const auto& [image_family, images] : image_families) {
      std::optional<Reading> reading = pair_files(images, masks, options);
      if (!reading) continue;
      reading->description =
          fmt::format("{} with masks in {}/", image_family.empty() ? "images" : image_family + "/", mask_family);
      reading->selector = "--images and --masks";
      readings.push_back(std::move(*reading));
    }
  }
  return join_parts(std::move(readings));
}

}  // namespace kerf
