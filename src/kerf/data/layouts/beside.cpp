// Masks in the same folders as their images, told apart by name (a.jpg, a_mask.png) or by extension (a.jpg, a.png).
#include <algorithm>
#include <map>
#include <set>

#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/pairing.h"

namespace kerf {
namespace {

bool is_mask_folder(const fs::path& folder) {
  const NameParts name = parse_name(folder.native());
  return name.role == Role::mask && name.rest.empty();
}

std::optional<Reading> pair_within_folders(const Tree& tree, const DataOptions& options,
                                           const std::function<bool(const fs::path&)>& is_mask) {
  std::vector<NamedFile> images;
  std::vector<NamedFile> masks;
  for (const fs::path& file : tree.images) {
    if (is_mask(file)) {
      masks.push_back(named_file(tree.root, file, file.parent_path()));
    } else {
      images.push_back(named_file(tree.root, file, file.parent_path()));
    }
  }
  // A mask whose folder holds no images belongs to another layout.
  std::set<std::string> folders;
  for (const NamedFile& image : images) folders.insert(image.folder);
  std::erase_if(masks, [&](const NamedFile& mask) { return !folders.contains(mask.folder); });
  return pair_files(images, masks, options);
}

}  // namespace

Readings read_beside(const Tree& tree, const DataOptions& options) {
  const auto is_named_mask = [](const fs::path& file) { return parse_name(file.stem().native()).role == Role::mask; };
  std::optional<Reading> reading = pair_within_folders(tree, options, is_named_mask);
  std::string_view told_by = "name";

  if (!reading) {
    std::map<fs::path, int> lowest_rank;
    const auto stem_of = [](fs::path file) { return file.replace_extension(); };
    for (const fs::path& file : tree.images) {
      int& lowest = lowest_rank.emplace(stem_of(file), mask_rank(file)).first->second;
      lowest = std::min(lowest, mask_rank(file));
    }
    const auto outranks_twin = [&](const fs::path& file) {
      return mask_rank(file) > lowest_rank[stem_of(file)] && std::ranges::none_of(file.parent_path(), is_mask_folder);
    };
    reading = pair_within_folders(tree, options, outranks_twin);
    told_by = "extension";
  }
  if (!reading) return {};
  reading->description = fmt::format("masks beside their images, told by {}", told_by);
  return {std::move(*reading)};
}

}  // namespace kerf
