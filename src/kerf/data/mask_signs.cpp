#include "kerf/data/mask_signs.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <unordered_set>

#include "kerf/base/text.h"
#include "kerf/data/layouts/names.h"

namespace kerf {
namespace {

bool has_mask_name(const fs::path& file) { return parse_name(file.stem().native()).role == Role::mask; }

/// The innermost folder that tells decides, as in crack_segmentation/images/.
bool is_in_mask_folder(const fs::path& file) {
  constexpr std::string_view kOfVocAndCityscapes[] = {"segmentationclass", "segmentationobject", "gtfine", "gtcoarse"};
  Role role = Role::none;
  for (const fs::path& folder : file.parent_path()) {
    const std::string name = lowercase(folder.native());
    if (const Role own = parse_name(name).role; own != Role::none) role = own;
    if (name == "jpegimages" || name == "leftimg8bit") role = Role::image;
    if (std::ranges::any_of(kOfVocAndCityscapes, [&](auto start) { return name.starts_with(start); }))
      role = Role::mask;
  }
  return role == Role::mask;
}

/// Of files that differ only in their extensions, all but the likeliest to be the image.
std::set<fs::path> outranked_twins(const std::vector<FoundFile>& files) {
  std::vector<fs::path> names(files.size());
  std::ranges::transform(files, names.begin(), &FoundFile::name);
  std::ranges::stable_sort(names, {}, mask_rank);
  std::set<fs::path> stems;
  std::set<fs::path> twins;
  for (const fs::path& name : names) {
    const fs::path stem = name.parent_path() / without_image_extension(name.stem().native());
    if (!stems.insert(stem).second && mask_rank(name) > 0) twins.insert(name);
  }
  return twins;
}

uintmax_t listed_bytes(const FoundFile& file) {
  std::error_code unknown;
  const uintmax_t bytes = fs::file_size(file.path, unknown);
  return unknown ? 0 : bytes;
}

/// A second photograph, such as a_back.png, is stored like the first. A mask is lossless beside a JPEG, or far smaller.
bool is_stored_like_a_mask_of(const FoundFile& file, const FoundFile& image) {
  constexpr int kLeastBytesPerMaskByte = 8;
  if (mask_rank(file.name) == 0) return false;
  const bool lies_beside_a_jpeg = mask_rank(image.name) == 0 && file.name.parent_path() == image.name.parent_path();
  return lies_beside_a_jpeg || kLeastBytesPerMaskByte * listed_bytes(file) < listed_bytes(image);
}

/// Masks that add an unknown word to their image's name, as a_L.png does. A number would rather mean a tile of it.
std::set<fs::path> suffixed_masks(const std::vector<FoundFile>& files) {
  // An image is looked for beside its mask, and then in any folder.
  std::map<fs::path, const FoundFile*> by_path;
  std::map<std::string, const FoundFile*> by_stem;
  for (const FoundFile& file : files) {
    by_path.emplace(file.name.parent_path() / file.name.stem(), &file);
    by_stem.emplace(file.name.stem(), &file);
  }
  std::set<fs::path> masks;
  for (const FoundFile& file : files) {
    const std::string stem = file.name.stem();
    for (const std::string& namesake : namesakes_of(stem)) {
      if (stem.find_first_of("0123456789", namesake.size()) != std::string::npos) break;
      if (!by_stem.contains(namesake)) continue;
      const auto beside = by_path.find(file.name.parent_path() / namesake);
      const FoundFile* image = beside != by_path.end() ? beside->second : by_stem[namesake];
      if (is_stored_like_a_mask_of(file, *image)) masks.insert(file.name);
    }
  }
  return masks;
}

}  // namespace

std::vector<std::string> remove_masks(std::vector<FoundFile>& files) {
  std::vector<std::string> masks;
  const auto remove = [&](const std::function<bool(const fs::path&)>& is_mask) {
    if (std::ranges::all_of(files, is_mask, &FoundFile::name)) return;
    for (const FoundFile& file : files) {
      if (is_mask(file.name)) masks.push_back(file.name);
    }
    std::erase_if(files, [&](const FoundFile& file) { return is_mask(file.name); });
  };
  remove(is_in_mask_folder);
  remove(has_mask_name);
  remove([twins = outranked_twins(files)](const fs::path& name) { return twins.contains(name); });
  remove([suffixed = suffixed_masks(files)](const fs::path& name) { return suffixed.contains(name); });
  return masks;
}

std::vector<std::string> namesakes_of(std::string_view stem) {
  std::vector<std::string> namesakes;
  for (size_t end = stem.find_last_of(kNameSeparators); end != std::string_view::npos && end > 0;
       end = stem.find_last_of(kNameSeparators, end - 1)) {
    namesakes.emplace_back(stem.substr(0, end));
  }
  return namesakes;
}

int count_colors(const Tensor& picture, int most) {
  const std::string_view bytes(reinterpret_cast<const char*>(picture.bytes()), picture.byte_count());
  const size_t pixel_bytes = picture.nhwc().c * size_of(picture.dtype());
  std::unordered_set<std::string_view> colors;
  for (size_t at = 0; at < bytes.size() && std::ssize(colors) <= most; at += pixel_bytes) {
    colors.insert(bytes.substr(at, pixel_bytes));
  }
  return static_cast<int>(colors.size());
}

int most_mask_colors(const Dataset& data) {
  constexpr int kSpareColors = 8;
  constexpr size_t kImagesToJudgeBy = 16;
  const int most = static_cast<int>(data.classes().size()) + kSpareColors;
  const std::span<const int> train = data.split().train;
  const auto is_as_flat = [&](int index) { return count_colors(data.image(index), most) <= most; };
  return std::ranges::any_of(train.first(std::min(train.size(), kImagesToJudgeBy)), is_as_flat) ? 0 : most;
}

}  // namespace kerf
