#include "kerf/data/labels/mask_file.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "kerf/base/error.h"
#include "kerf/data/colors.h"
#include "kerf/data/equal_runs.h"

namespace kerf {
namespace {

Tensor take_channel(const Tensor& pixels, int channel) {
  const Nhwc shape = pixels.nhwc();
  Tensor taken = Tensor::empty({shape.h, shape.w, 1}, pixels.dtype());
  dispatch<uint8_t, uint16_t>(pixels.dtype(), [&]<class T>() {
    const T* source = pixels.data<T>() + channel;
    for (T& value : taken.span<T>()) value = *std::exchange(source, source + shape.c);
  });
  return taken;
}

/// Whether `holds(pixel, first pixel)` for all pixels.
template <class Test>
bool all_pixels(const Tensor& pixels, Test holds) {
  const Nhwc shape = pixels.nhwc();
  return dispatch<uint8_t, uint16_t>(pixels.dtype(), [&]<class T>() {
    const T* first = pixels.data<T>();
    for (int64_t offset = 0; offset < shape.numel(); offset += shape.c) {
      if (!holds(first + offset, first)) return false;
    }
    return true;
  });
}

Tensor to_whole_numbers(const Tensor& floats, const fs::path& path) {
  Tensor whole = Tensor::empty(floats.shape(), DType::u16);
  std::ranges::transform(floats.span<float>(), whole.data<uint16_t>(), [&](float value) {
    require(value >= 0 && value < kMaskValueCount && value == std::floor(value),
            "{} holds the value {}; a mask holds whole numbers from 0 to 65535. Save unlabelled pixels as 255", path,
            value);
    return static_cast<uint16_t>(value);
  });
  return whole;
}

/// A drawing in one colour on a transparent sheet has its shape in the alpha channel alone.
bool is_drawn_in_alpha(const Tensor& pixels) {
  const int alpha = pixels.nhwc().c - 1;
  const int full = pixels.dtype() == DType::u8 ? 255 : kMaskValueCount - 1;
  if (all_pixels(pixels, [&](auto* pixel, auto*) { return pixel[alpha] == full; })) return false;
  if (all_pixels(pixels, [&](auto* pixel, auto* first) { return std::equal(pixel, pixel + alpha, first); }))
    return true;

  // Editors leave any colour under transparent pixels, where nobody sees it.
  const auto shows_only = [&](int ink) {
    return all_pixels(pixels, [&](auto* pixel, auto*) {
      return pixel[alpha] == 0 || std::count(pixel, pixel + alpha, ink) == alpha;
    });
  };
  return shows_only(0) != shows_only(full);  // both, if the channel is unused and all zero
}

/// Numbers the colours as they occur, and lists them in `palette`.
Tensor number_colors(const Tensor& pixels, std::vector<Color>& palette, const fs::path& path) {
  require(pixels.dtype() == DType::u8, "{} is in colour with 16 bits a channel; save the mask with 8", path);
  const Nhwc shape = pixels.nhwc();
  Tensor values = Tensor::empty({shape.h, shape.w, 1}, DType::u16);
  std::unordered_map<int, int> number_of;
  const uint8_t* pixel = pixels.data<uint8_t>();
  int previous = -1;
  int number = 0;
  for (uint16_t& value : values.span<uint16_t>()) {
    const int packed = pixel[0] << 16 | pixel[1] << 8 | pixel[2];
    if (packed != std::exchange(previous, packed)) {
      number = number_of.emplace(packed, palette.size()).first->second;
      if (number == std::ssize(palette)) palette.push_back({pixel[0], pixel[1], pixel[2]});
      require(number < kMaskValueCount, "{} has over {} colours, so it is a photograph and not a mask", path,
              kMaskValueCount);
    }
    value = number;
    pixel += shape.c;
  }
  return values;
}

std::vector<Level> count_levels(const Tensor& values, const std::vector<Color>& palette, int bits) {
  std::vector<int64_t> counts(values.dtype() == DType::u8 ? 256 : kMaskValueCount);
  dispatch<uint8_t, uint16_t>(values.dtype(), [&]<class T>() {
    for_each_equal_run(values.span<T>(), [&](T value, int64_t length) { counts[value] += length; });
  });

  std::vector<Level> levels;
  for (int value = 0; value < std::ssize(counts); ++value) {
    if (counts[value] > 0) levels.push_back({.value = value, .pixels = counts[value]});
  }
  const int white = bits < 8 ? (1 << bits) - 1 : levels.back().value > 255 ? kMaskValueCount - 1 : 255;
  for (Level& level : levels) {
    const auto grey = static_cast<uint8_t>(level.value * 255 / white);
    level.color = palette.empty() ? Color{grey, grey, grey} : palette[level.value];
  }
  return levels;
}

bool is_middle(int grey) { return grey >= 64 && grey < 192; }
// By value, unlike std::min and std::max, so that a loop over them becomes vector instructions.
uint8_t darker(uint8_t a, uint8_t b) { return a < b ? a : b; }
uint8_t brighter(uint8_t a, uint8_t b) { return a < b ? b : a; }

// A pixel on the image's border is its own neighbour there.
void count_neighbourhoods(const Tensor& greys, EdgeCounts& counts) {
  constexpr int kPiece = 192;  // whose counts fit in bytes, so that a vector takes the most pixels
  const int height = greys.nhwc().h;
  const int width = greys.nhwc().w;
  const auto row_at = [&](int y) { return greys.data<uint8_t>() + int64_t{std::clamp(y, 0, height - 1)} * width; };
  std::vector<uint8_t> padded(width + 2);
  for (int y = 0; y < height; ++y) {
    const uint8_t* above = row_at(y - 1);
    const uint8_t* below = row_at(y + 1);
    uint8_t* row = &padded[1];
    std::copy_n(row_at(y), width, row);
    row[-1] = row[0];
    row[width] = row[width - 1];
    for (int first = 0; first < width; first += kPiece) {
      const int end = std::min(first + kPiece, width);
      uint8_t flat = 0;
      uint8_t on_slope = 0;
#pragma omp simd reduction(+ : flat, on_slope)
      for (int x = first; x < end; ++x) {
        const uint8_t grey = row[x];
        const uint8_t darkest = darker(darker(above[x], below[x]), darker(row[x - 1], row[x + 1]));
        const uint8_t brightest = brighter(brighter(above[x], below[x]), brighter(row[x - 1], row[x + 1]));
        flat += grey != 0 && grey != 255 && darkest == grey && brightest == grey ? 1 : 0;
        on_slope += is_middle(grey) && darkest < grey && grey < brightest ? 1 : 0;
      }
      counts.flat_grey += flat;
      counts.middle_on_slope += on_slope;
    }
  }
}

EdgeCounts count_edges(const MaskFile& mask) {
  EdgeCounts counts;
  std::vector<uint8_t> greys;
  bool has_visible_grey = false;
  for (const Level& level : mask.levels) {
    if (!is_grey(level.color)) return {};
    const uint8_t grey = greys.emplace_back(level.color[0]);
    if (grey >= 192) counts.bright += level.pixels;
    if (is_middle(grey)) counts.middle += level.pixels;
    if (grey != 0 && grey != 255) counts.grey += level.pixels;
    has_visible_grey = has_visible_grey || (grey >= 32 && grey != 255);
  }
  if (has_visible_grey) {
    count_neighbourhoods(replace_levels(mask, greys), counts);
  } else {
    counts.flat_grey = counts.grey;  // small numbers alone are classes, however thin they are drawn
  }
  return counts;
}

bool is_class_palette(const std::vector<Color>& palette) {
  const std::span<const Color> own = class_colors();
  return palette.size() >= 2 && palette.size() <= own.size() && std::ranges::equal(palette, own.first(palette.size()));
}

}  // namespace

MaskFile read_mask_file(const fs::path& path, bool ignore_exif) {
  ImageFile file = read_image_file(path, ignore_exif ? Orientation::ignore : Orientation::apply);
  MaskFile mask{.path = path, .values = file.pixels, .is_lossy = file.is_lossy};
  if (mask.values.dtype() == DType::f32) mask.values = to_whole_numbers(mask.values, path);
  const int bands = mask.values.nhwc().c - (file.has_alpha ? 1 : 0);
  require(bands == 1 || bands == 3, "{} has {} bands; a mask has 1, or 3 for colours", path, bands);

  const auto has_equal_channels = [](auto* pixel, auto*) { return pixel[0] == pixel[1] && pixel[1] == pixel[2]; };
  if (!file.palette.empty()) {
    mask.storage = is_class_palette(file.palette) ? MaskStorage::prediction : MaskStorage::palette;
  } else if (file.has_alpha && is_drawn_in_alpha(mask.values)) {
    mask.values = take_channel(mask.values, bands);
  } else if (bands == 3 && !all_pixels(mask.values, has_equal_channels)) {
    mask.storage = MaskStorage::rgb;
    mask.values = number_colors(mask.values, file.palette, path);
  }
  if (mask.values.nhwc().c > 1) mask.values = take_channel(mask.values, 0);
  mask.levels = count_levels(mask.values, file.palette, file.bits);
  mask.edges = count_edges(mask);
  return mask;
}

void fit_mask(MaskFile& mask, Size size, std::string_view owner, bool may_resize) {
  const Size found = mask.values.nhwc().size();
  if (found == size) return;
  require(may_resize, "{} is {}x{}, but {} is {}x{} (width x height). Mend it, or pass --resize-masks", mask.path,
          found.width, found.height, owner, size.width, size.height);

  const Tensor resized = Tensor::empty({size.height, size.width, 1}, mask.values.dtype());
  const auto nearest = [](int64_t index, int64_t from, int64_t to) { return (2 * index + 1) * from / (2 * to); };
  dispatch<uint8_t, uint16_t>(resized.dtype(), [&]<class T>() {
    T* next = resized.data<T>();
    for (int y = 0; y < size.height; ++y) {
      const T* row = mask.values.data<T>() + nearest(y, found.height, size.height) * found.width;
      for (int x = 0; x < size.width; ++x) *next++ = row[nearest(x, found.width, size.width)];
    }
  });
  mask.values = resized;
}

Tensor replace_levels(const MaskFile& mask, const std::vector<uint8_t>& replacements) {
  const bool changes_nothing = std::ranges::equal(mask.levels, replacements, {}, &Level::value);
  if (changes_nothing && mask.values.dtype() == DType::u8) return mask.values.clone();
  std::vector<uint8_t> table(mask.levels.back().value + 1);
  for (size_t i = 0; i < mask.levels.size(); ++i) table[mask.levels[i].value] = replacements[i];
  Tensor result = Tensor::empty(mask.values.shape(), DType::u8);
  dispatch<uint8_t, uint16_t>(mask.values.dtype(), [&]<class T>() {
    std::ranges::transform(mask.values.span<T>(), result.data<uint8_t>(),
                           [replacement = table.data()](T value) { return replacement[value]; });
  });
  return result;
}

std::string first_position(const MaskFile& mask, int value) {
  const int64_t index = dispatch<uint8_t, uint16_t>(mask.values.dtype(), [&]<class T>() {
    const std::span<T> values = mask.values.span<T>();
    return std::ranges::find(values, value) - values.begin();
  });
  const int width = mask.values.nhwc().w;
  return fmt::format("x {}, y {}", index % width, index / width);
}

}  // namespace kerf
