// A mask file as it is stored, before anything is decided about what its values mean.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "kerf/data/image_file.h"

namespace kerf {

/// A mask's values have at most 16 bits.
inline constexpr int kMaskValueCount = 1 << 16;

enum class MaskStorage {
  grey,  ///< three equal channels too
  palette,
  rgb,         ///< the values only number the file's own colours
  prediction,  ///< in kerf's own palette, so the values are classes
};

/// One value that occurs in a mask.
struct Level {
  int value = 0;
  Color color{};  ///< as a viewer shows it
  int64_t pixels = 0;
};

/// Counts that tell the soft edges of a black-and-white mask from classes drawn in grey.
struct EdgeCounts {
  int64_t bright = 0;           ///< pixels of 192 and above
  int64_t grey = 0;             ///< neither black nor white
  int64_t flat_grey = 0;        ///< those with four equal neighbours
  int64_t middle = 0;           ///< from 64 to 191
  int64_t middle_on_slope = 0;  ///< those with a darker and a brighter neighbour
};

struct MaskFile {
  fs::path path;
  Tensor values;  ///< [H, W, 1] of u8 or u16
  MaskStorage storage = MaskStorage::grey;
  bool is_lossy = false;
  std::vector<Level> levels;  ///< ascending
  EdgeCounts edges;
};

MaskFile read_mask_file(const fs::path& path, bool ignore_exif);

/// Holds a mask to the size of its `owner`, or resizes it by nearest neighbour if the user has asked for that.
void fit_mask(MaskFile& mask, Size size, std::string_view owner, bool may_resize);

/// The mask as u8 [H, W, 1], with the value of levels[i] replaced by `replacements[i]`.
Tensor replace_levels(const MaskFile& mask, const std::vector<uint8_t>& replacements);

/// Such as "x 3, y 7": where a value first occurs.
std::string first_position(const MaskFile& mask, int value);

inline bool is_grey(Color color) { return color[0] == color[1] && color[1] == color[2]; }

}  // namespace kerf
