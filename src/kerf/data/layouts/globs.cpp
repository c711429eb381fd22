// --images and --masks: two globs that pair on what their wildcards match, or two folders that pair by name.
#include <algorithm>
#include <map>
#include <set>

#include "kerf/base/error.h"
#include "kerf/data/layouts/names.h"
#include "kerf/data/layouts/pairing.h"
#include "kerf/data/listing.h"

namespace kerf {
namespace {

bool is_glob(const std::string& text) { return text.find_first_of("*?") != std::string::npos; }

/// What the wildcards matched, without the extension, in which an image and its mask are free to differ.
std::string wildcard_key(const FoundFile& file, const std::string& glob) {
  std::vector<std::string> parts = file.wildcards;
  if (glob.ends_with(".*")) {
    parts.pop_back();
  } else if (glob.ends_with('*')) {
    parts.back() = without_image_extension(parts.back());
  }
  fs::path key;
  for (const std::string& part : parts) {
    if (!part.empty()) key /= part;
  }
  return key;
}

Reading pair_on_wildcards(const std::vector<FoundFile>& images, const std::vector<FoundFile>& masks,
                          const DataOptions& options) {
  std::map<std::string, std::vector<std::string>> masks_of;
  for (const FoundFile& mask : masks) masks_of[wildcard_key(mask, options.masks)].push_back(mask.path);

  Reading reading;
  std::map<std::string, fs::path> image_of;
  for (const FoundFile& image : images) {
    const std::string key = wildcard_key(image, options.images);
    if (const auto [first, is_new] = image_of.emplace(key, image.path); !is_new) {
      reading.findings.problem("{} and {} would share one mask. Narrow --images", first->second, image.path);
    }
    const std::vector<std::string>& found = masks_of[key];
    if (found.size() > 1)
      reading.findings.problem("{} has several masks: {}. Narrow --masks", image.path, list_some(found));
    Entry entry{.name = image.name, .image = image.path, .split = split_of_folders(image.name)};
    if (found.empty()) {
      entry.missing_mask = fmt::format("{} with its wildcards as '{}'", options.masks, key);
    } else {
      entry.mask = found.front();
    }
    reading.entries.push_back(std::move(entry));
  }

  std::vector<std::string> orphans;
  for (const auto& [key, paths] : masks_of) {
    if (!image_of.contains(key)) orphans.insert(orphans.end(), paths.begin(), paths.end());
  }
  require(orphans.size() < masks.size(),
          "no image pairs with a mask: the wildcards match '{}' in {}, but '{}' in {}. They must match the same text",
          wildcard_key(images.front(), options.images), images.front().path, wildcard_key(masks.front(), options.masks),
          masks.front().path);
  warn_of_orphans(orphans, reading.findings);
  return reading;
}

Reading pair_on_names(const std::vector<FoundFile>& images, const std::vector<FoundFile>& masks,
                      const DataOptions& options) {
  const auto named = [](const std::vector<FoundFile>& files) {
    std::vector<NamedFile> result;
    for (const FoundFile& file : files) {
      result.push_back(named_file({}, file.name, file.name.parent_path()));
      result.back().path = file.path;
    }
    return result;
  };
  std::optional<Reading> reading = pair_files(named(images), named(masks), options);
  require(reading.has_value(), "no image pairs with a mask by name: {} and {} are the first of each. Give two globs",
          images.front().path, masks.front().path);
  return std::move(*reading);
}

}  // namespace

std::vector<FoundFile> find_images_from(const fs::path& root, const std::string& glob) {
  try {
    return find_images(root / glob);
  } catch (const Error&) {
    return find_images(glob);
  }
}

Reading read_globs(const fs::path& root, const DataOptions& options) {
  require<UsageError>(!options.images.empty() && !options.masks.empty(),
                      "--images needs --masks, unless the data is a label file; --masks alone needs a folder");
  const std::vector<FoundFile> masks = find_images_from(root, options.masks);
  std::vector<FoundFile> images = find_images_from(root, options.images);

  // *.png matches a_mask.png too.
  std::set<fs::path> mask_paths;
  for (const FoundFile& mask : masks) mask_paths.insert(fs::absolute(mask.path).lexically_normal());
  std::erase_if(images,
                [&](const FoundFile& f) { return mask_paths.contains(fs::absolute(f.path).lexically_normal()); });
  require(!images.empty(), "--masks {} matches all that --images {} does", options.masks, options.images);

  const bool both_are_globs = is_glob(options.images) && is_glob(options.masks);
  Reading reading = both_are_globs ? pair_on_wildcards(images, masks, options) : pair_on_names(images, masks, options);
  reading.description = fmt::format("{} with {}", options.images, options.masks);
  return reading;
}

}  // namespace kerf
