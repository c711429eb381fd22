// Images and masks in folders of their own, at any depth, with splits above or below:
//
//   images/train/a.jpg  masks/train/a.png        train/images/a.jpg  train/labels/a_mask.png
//   train_images/a.jpg  train_masks/a.png        train/a.jpg         trainannot/a.png
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "kerf/data/labels/mask_values.h"
#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/pairing.h"
#include "kerf/data/split.h"

namespace kerf {
namespace {

struct Place {
  Role role = Role::none;
  std::string family;  ///< the name of the folder that gives the role, with * for its split
  std::string folder;  ///< the path that is left
};

/// The files of each family of folders.
using Families = std::map<std::string, std::vector<NamedFile>>;

/// Such as "masks" or "val_masks", unlike "crack_segmentation".
bool is_plain(const NameParts& name) {
  return name.role != Role::none && (name.rest.empty() || !split_meant_by(name.rest).empty());
}

std::string with_star_for(std::string_view word, std::string name) {
  const size_t start = name.find(word);
  return word.empty() || start == std::string::npos ? name : name.replace(start, word.size(), "*");
}

fs::path path_of(const std::vector<std::string>& parts) {
  fs::path path;
  for (const std::string& part : parts) {
    if (!part.empty()) path /= part;
  }
  return path;
}

/// What each folder of a tree holds, by its name and those of its neighbours.
class Places {
 public:
  explicit Places(const Tree& tree) {
    std::set<fs::path> folders;
    for (const fs::path& file : tree.images) folders.insert(file.parent_path());
    std::map<std::string, std::set<Role>> roles_of;
    for (const fs::path& folder : folders) {
      fs::path above;
      for (const fs::path& part : folder) {
        if (const NameParts name = parse_name(part.native()); name.role != Role::none) {
          roles_of[name.rest].insert(name.role);
          above_roles_.insert(above);
        }
        above /= part;
      }
    }
    for (const auto& [rest, roles] : roles_of) {
      if (roles.size() == 2) batches_.insert(rest);
    }
    if (batches_.size() == 1) batches_.clear();
  }

  Place of(const fs::path& folder) const {
    std::vector<std::string> parts(folder.begin(), folder.end());
    std::string* chosen = nullptr;
    NameParts chosen_name;
    for (std::string& part : parts) {
      NameParts name = parse_name(part);
      if (name.role == Role::none || (is_plain(chosen_name) && !is_plain(name))) continue;
      chosen = &part;
      chosen_name = std::move(name);
    }
    if (chosen == nullptr) return {.folder = folder};

    const std::string kept = is_plain(chosen_name) || batches_.contains(chosen_name.rest) ? chosen_name.rest : "";
    const std::string family = with_star_for(kept, std::exchange(*chosen, kept));
    return {chosen_name.role, family, path_of(parts)};
  }

  /// The place of a folder such as 1st_manual/, whose name says nothing, if it holds masks for the images/ beside it.
  std::optional<Place> as_masks(const fs::path& folder) const {
    std::vector<std::string> parts(folder.begin(), folder.end());
    if (std::ranges::any_of(parts, is_plain, parse_name)) return {};
    std::string* chosen = nullptr;
    fs::path above;
    for (std::string& part : parts) {
      const bool says_nothing = parse_name(part).role == Role::none && split_meant_by(part).empty();
      if (says_nothing && above_roles_.contains(above)) chosen = &part;
      above /= part;
    }
    if (chosen == nullptr) return {};

    const std::string split(split_word_in(*chosen));
    const std::string family = with_star_for(split, std::exchange(*chosen, split + "_masks"));
    return Place{Role::mask, family, of(path_of(parts)).folder};
  }

 private:
  std::set<fs::path> above_roles_;  // the folders that hold one of images or of masks
  std::set<std::string> batches_;   // "a" and "b", of a_images/, a_masks/, b_images/ and b_masks/
};

/// By most of three samples.
bool holds_labels(const std::vector<NamedFile>& files) {
  const fs::path samples[] = {files.front().path, files[files.size() / 2].path, files.back().path};
  return std::ranges::count_if(samples, looks_like_labels) >= 2;
}

Readings pair_families(const Families& image_families, const Families& mask_families, const DataOptions& options) {
  Readings readings;
  for (const auto& [mask_family, masks] : mask_families) {
    Readings parts;
    for (const auto& [image_family, images] : image_families) {
      std::optional<Reading> reading = pair_files(images, masks, options);
      if (!reading) continue;
      reading->description =
          fmt::format("{} with masks in {}/", image_family.empty() ? "images" : image_family + "/", mask_family);
      parts.push_back(std::move(*reading));
    }
    Readings ways = join_parts(std::move(parts));
    for (Reading& reading : ways) {
      reading.selector = ways.size() == 1 ? fmt::format("--masks '{}'", mask_family) : "--images and --masks";
      readings.push_back(std::move(reading));
    }
  }
  return join_parts(std::move(readings));
}

}  // namespace

Readings read_folders(const Tree& tree, const DataOptions& options) {
  const Places places(tree);
  Families images;
  Families masks;
  Families unnamed;
  for (const fs::path& file : tree.images) {
    const Place place = places.of(file.parent_path());
    (place.role == Role::mask ? masks : images)[place.family].push_back(named_file(tree.root, file, place.folder));
    if (const std::optional<Place> other = places.as_masks(file.parent_path())) {
      unnamed[other->family].push_back(named_file(tree.root, file, other->folder));
    }
  }

  if (!options.masks.empty()) {
    const std::string wanted = options.masks.substr(0, options.masks.find_last_not_of('/') + 1);
    masks.merge(unnamed);
    std::erase_if(masks, [&](const auto& family) { return family.first != wanted; });
    return pair_families(images, masks, options);
  }

  // A folder's name is a weak guide: mask/ may be the field of view, and 1st_manual/ the labels. So a folder of any
  // name is a rival, though never the only reading.
  Readings readings = pair_families(images, masks, options);
  if (readings.empty()) return {};
  std::erase_if(unnamed, [](const auto& family) { return !holds_labels(family.second); });
  std::ranges::move(pair_families(images, unnamed, options), std::back_inserter(readings));
  return readings;
}

}  // namespace kerf
