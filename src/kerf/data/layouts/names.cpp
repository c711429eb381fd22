#include "kerf/data/layouts/names.h"

#include <algorithm>
#include <cctype>
#include <functional>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/findings.h"
#include "kerf/data/image_file.h"
#include "kerf/data/labels/folded.h"
#include "kerf/data/split.h"

namespace kerf {
namespace {

constexpr std::string_view kImageWords[] = {"image", "images", "img", "imgs", "rgb", "photo", "photos", "frames"};
constexpr std::string_view kMaskWords[] = {
    "mask", "masks", "label", "labels", "annotation",   "annotations",   "annot",       "anno",    "ann",
    "gt",   "truth", "seg",   "segs",   "segmentation", "segmentations", "groundtruth", "targets", "trimaps"};
/// Words that mean nothing beside those, as in "img_dir" and "ground_truth".
constexpr std::string_view kFillers[] = {"dir", "ground"};

bool is_letter(char letter) { return std::isalpha(static_cast<unsigned char>(letter)) != 0; }
bool is_capital(char letter) { return std::isupper(static_cast<unsigned char>(letter)) != 0; }
bool is_separator(char letter) { return kNameSeparators.find(letter) != std::string_view::npos; }

Role role_of(const std::string& word) {
  if (std::ranges::count(kMaskWords, word) > 0) return Role::mask;
  return std::ranges::count(kImageWords, word) > 0 ? Role::image : Role::none;
}

/// The first run of letters, or else one character. A split that is glued to a role, as in "trainannot", stands alone.
std::string_view first_word(std::string_view name) {
  const std::string_view word(name.begin(), std::ranges::find_if_not(name, is_letter));
  for (const std::string_view split : {"train", "val", "test"}) {
    const std::string lower = lowercase(word);
    if (lower.starts_with(split) && role_of(lower.substr(split.size())) != Role::none) {
      return word.substr(0, split.size());
    }
  }
  return word.empty() ? name.substr(0, 1) : word;
}

/// Narrows the matches to those that pass, if any do.
void prefer(std::vector<fs::path>& matches, const std::function<bool(const fs::path&)>& passes) {
  if (matches.size() > 1 && std::ranges::any_of(matches, passes)) std::erase_if(matches, std::not_fn(passes));
}

bool lies_among_masks(const fs::path& image) {
  const auto holds_masks = [](const fs::path& folder) { return parse_name(folder.native()).role == Role::mask; };
  return std::ranges::any_of(image.parent_path(), holds_masks);
}

}  // namespace

NameParts parse_name(std::string_view name) {
  NameParts parts;
  for (std::string_view left = name; !left.empty();) {
    const std::string_view word = first_word(left);
    left.remove_prefix(word.size());
    const std::string lower = lowercase(word);
    const Role role = role_of(lower);
    parts.role = std::max(parts.role, role);
    if (role != Role::none || std::ranges::count(kFillers, lower) > 0) {
      if (!parts.rest.empty() && is_separator(parts.rest.back())) parts.rest.pop_back();
    } else if (!parts.rest.empty() || !is_separator(word.front())) {
      parts.rest += word;
    }
  }
  if (parts.role == Role::none) parts.rest = name;
  return parts;
}

std::string_view split_word_in(std::string_view name) {
  for (; !name.empty(); name.remove_prefix(first_word(name).size())) {
    const std::string_view word = first_word(name);
    const std::string_view before_capital(word.begin(), std::find_if(word.begin() + 1, word.end(), is_capital));
    for (const std::string_view part : {word, before_capital}) {
      if (!split_meant_by(part).empty()) return part;
    }
  }
  return "";
}

std::string split_of_folders(const fs::path& file) {
  std::string found;
  for (const fs::path& folder : file.parent_path()) {
    const std::string split = split_meant_by(parse_name(folder.native()).rest);
    if (!split.empty() && (found.empty() || found == "train")) found = split;
  }
  return found;
}

std::string split_of_label_file(const fs::path& file) {
  const std::string split = split_meant_by(split_word_in(file.stem().native()));
  return split.empty() ? split_of_folders(file) : split;
}

std::string split_of_image(const fs::path& image, const fs::path& label_file) {
  const std::string split = split_of_label_file(label_file);
  return split.empty() ? split_of_folders(image) : split;
}

std::string without_image_extension(std::string_view name) {
  return std::string(is_image_name(name) ? name.substr(0, name.rfind('.')) : name);
}

bool has_extension(const fs::path& file, std::string_view lowercase_extension) {
  return lowercase(file.extension().native()) == lowercase_extension;
}

int mask_rank(const fs::path& file) {
  if (has_extension(file, ".png")) return 3;
  if (has_extension(file, ".bmp")) return 2;
  return has_extension(file, ".tif") || has_extension(file, ".tiff") ? 1 : 0;
}

std::string describe_foreign_images(const std::vector<fs::path>& files) {
  constexpr std::string_view kExtensions[] = {".webp", ".gif", ".heic", ".avif", ".jp2", ".jxl",
                                              ".ppm",  ".pgm", ".exr",  ".dcm",  ".nii", ".npy"};
  std::vector<std::string> found;
  for (const fs::path& file : files) {
    if (std::ranges::count(kExtensions, lowercase(file.extension().native())) > 0) found.push_back(file);
  }
  if (found.empty()) return "";
  return fmt::format("{} in a format that kerf does not read: {}. Convert images and masks to PNG or TIFF",
                     count_of(std::ssize(found), "file"), list_some(found, 3));
}

std::vector<std::string> tails_of(std::string_view path) {
  std::vector<std::string> tails{std::string(path)};
  for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
    tails.emplace_back(path.substr(slash + 1));
  }
  return tails;
}

ImageFinder::ImageFinder(const std::vector<fs::path>& images) {
  for (const fs::path& image : images) {
    for (const std::string& tail : tails_of(folded(without_image_extension(image.native())))) {
      by_tail_[tail].push_back(&image);
    }
  }
}

std::vector<fs::path> ImageFinder::matches(std::string_view name, const fs::path& label_file) const {
  constexpr size_t kLongestPath = 4096;
  if (name.size() > kLongestPath) return {};
  std::string slashed(name);
  std::ranges::replace(slashed, '\\', '/');
  const fs::path given = fs::path(slashed).lexically_normal();
  const std::string stem = without_image_extension(given.native());

  // A path from another machine, or from outside the tree, is trusted only as far as it leads to an image.
  const bool is_foreign = given.is_absolute() || stem.starts_with("../") || stem.find(":/") == 1;
  std::vector<fs::path> matches;
  for (const std::string& tail : tails_of(folded(stem))) {
    if (const auto found = by_tail_.find(tail); found != by_tail_.end()) {
      for (const fs::path* image : found->second) matches.push_back(*image);
    }
    if (!matches.empty() || !is_foreign) break;
  }

  const fs::path beside = (label_file.parent_path() / given).lexically_normal();
  const std::string split = split_of_label_file(label_file);
  prefer(matches, [&](const fs::path& image) { return image == beside; });
  prefer(matches, [&](const fs::path& image) { return image == given; });
  prefer(matches, [&](const fs::path& image) { return image.filename() == given.filename(); });
  prefer(matches, std::not_fn(lies_among_masks));
  prefer(matches, [&](const fs::path& image) { return !split.empty() && split_of_folders(image) == split; });
  return matches;
}

fs::path ImageFinder::find(std::string_view name, const fs::path& label_file) const {
  const std::vector<fs::path> found = matches(name, label_file);
  require(!found.empty(), "there is no image '{}'. Add it, or say where the images are with --images", name);
  if (found.size() > 1) fail("'{}' may be {} or {}. Choose the folder with --images", name, found[0], found[1]);
  return found.front();
}

}  // namespace kerf
