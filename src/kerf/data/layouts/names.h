// What the names of files and folders say about their contents.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kerf/base/files.h"

namespace kerf {

/// What stands between the words of a name.
inline constexpr std::string_view kNameSeparators = "_-. /";

enum class Role { none, image, mask };

struct NameParts {
  Role role = Role::none;
  std::string rest;  ///< the name without the words that give the role
};

/// "train_images" is {image, "train"}, "trainannot" is {mask, "train"} and "7-segmentation-mask" is {mask, "7"}.
NameParts parse_name(std::string_view name);

/// The first word of a name that means a split, such as "Test" in "ISIC_Test_Input" or "TestA"; or "".
std::string_view split_word_in(std::string_view name);
/// The split that a file's folders name, as in "train_images/a.png"; or "". Training gives way to any other, as in
/// "training_data/val/a.png".
std::string split_of_folders(const fs::path& file);
/// The split that a label file's own name gives, as in "instances_val2017.json", or else its folders.
std::string split_of_label_file(const fs::path& file);
/// The split of the label file that names an image, or else that of the image's folders.
std::string split_of_image(const fs::path& image, const fs::path& label_file);

/// The name without its extension, if that is an image's.
std::string without_image_extension(std::string_view name);
bool has_extension(const fs::path& file, std::string_view lowercase_extension);
/// How likely a file is to be the mask, of two with one stem: from 0, for a JPEG.
int mask_rank(const fs::path& file);

/// Such as "2 files in a format that kerf does not read: a.webp, b.gif. …", or "" if there are none.
std::string describe_foreign_images(const std::vector<fs::path>& files);

/// Finds the image that a label file means, however much of its path and extension it gives.
class ImageFinder {
 public:
  /// `images` must outlive it.
  explicit ImageFinder(const std::vector<fs::path>& images);

  /// The best matches: one, unless the name is missing or ambiguous. `label_file` is relative, like the images.
  std::vector<fs::path> matches(std::string_view name, const fs::path& label_file) const;
  /// The one match, or an Error.
  fs::path find(std::string_view name, const fs::path& label_file) const;

 private:
  std::unordered_map<std::string, std::vector<const fs::path*>> by_tail_;
};

/// "a/b/c" gives "a/b/c", "b/c" and "c".
std::vector<std::string> tails_of(std::string_view path);

}  // namespace kerf
