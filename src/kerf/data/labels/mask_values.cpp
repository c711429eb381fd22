#include "kerf/data/labels/mask_values.h"

#include <algorithm>
#include <map>
#include <set>

#include "kerf/base/error.h"
#include "kerf/data/colors.h"
#include "kerf/data/labels/class_map.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

using Masks = std::vector<const MaskFile*>;

constexpr Color kBlack = {0, 0, 0};
constexpr Color kWhite = {255, 255, 255};

const MaskFile* find_mask(const Masks& masks, const std::function<bool(const MaskFile&)>& test) {
  const auto found = std::ranges::find_if(masks, [&](const MaskFile* mask) { return test(*mask); });
  return found == masks.end() ? nullptr : *found;
}

bool holds(const MaskFile& mask, int value) {
  return std::ranges::binary_search(mask.levels, value, {}, &Level::value);
}

bool is_zero_and_one(const MaskFile& mask) {
  const bool has_small_levels = mask.storage == MaskStorage::grey && mask.levels.back().value <= 1;
  return !mask.is_lossy && (has_small_levels || std::ranges::all_of(mask.levels, [](const Level& level) {
                              return level.color == kBlack || level.color == Color{1, 1, 1};
                            }));
}

/// Whether the greys between black and white lie along edges, or are a few stray pixels, rather than fill areas.
bool are_greys_edges(const Masks& masks) {
  EdgeCounts all;
  for (const MaskFile* mask : masks) {
    all.bright += mask->edges.bright;
    all.grey += mask->edges.grey;
    all.flat_grey += mask->edges.flat_grey;
    all.middle += mask->edges.middle;
    all.middle_on_slope += mask->edges.middle_on_slope;
  }
  if (all.bright == 0) return false;
  const int64_t few = std::max<int64_t>(all.bright / 1000, 8);
  const bool are_slopes = all.middle > 0 && 2 * all.middle_on_slope >= all.middle;
  // JPEG's ripples spread faint greys over whole blocks.
  if (find_mask(masks, &MaskFile::is_lossy) != nullptr) return all.middle <= few || are_slopes;
  return (all.flat_grey == 0 && all.grey <= few) || (are_slopes && 4 * all.flat_grey <= all.grey);
}

class Decision {
 public:
  Decision(Masks masks, DataOptions& options, Findings& findings)
      : masks_(std::move(masks)), options_(options), findings_(findings), map_(options), given_(options) {
    for (const MaskFile* mask : masks_) {
      for (const Level& level : mask->levels) {
        if (mask->storage == MaskStorage::rgb || !is_void(level.value)) pixels_of_color_[level.color] += level.pixels;
      }
    }
  }

  MaskValues decide() {
    if (options_.mask_values != MaskValues::automatic) return confirm(options_.mask_values);
    if (!options_.palette.empty() && !are_indices_despite_table()) return MaskValues::color;
    if (const MaskFile* mask = find_mask(masks_, is_rgb)) fail_without_table(*mask);
    if (has_palettes() && has_meaningless_palettes()) return MaskValues::index;
    if (may_be_binary() && is_black_and_white()) return MaskValues::binary;
    if (const MaskFile* mask = find_mask(masks_, &MaskFile::is_lossy)) {
      fail(
          "{} is a JPEG, which blurs the values of a mask that is not black and white. Save the masks as PNG, or "
          "give their colours with --colors and --stray-colors nearest",
          mask->path);
    }
    const MaskValues values = has_palettes() ? read_palettes() : MaskValues::index;
    if (values != MaskValues::color) doubt_mixed_foregrounds();
    if (values == MaskValues::grey || !has_palettes()) doubt_sparse_values(values);
    return values;
  }

 private:
  static bool is_rgb(const MaskFile& mask) { return mask.storage == MaskStorage::rgb; }
  static bool is_paletted(const MaskFile& mask) { return mask.storage == MaskStorage::palette; }
  bool has_palettes() const { return find_mask(masks_, is_paletted) != nullptr; }
  bool is_void(int value) const {
    return !map_.rules().empty() && ClassMap::is_void(map_.target(fmt::to_string(value)).value_or(""));
  }
  bool all_colors(bool (*test)(Color)) const {
    return std::ranges::all_of(pixels_of_color_, [&](const auto& entry) { return test(entry.first); });
  }

  bool may_be_binary() const {
    return given_.count.value_or(2) <= 2 && options_.map.empty() && !options_.zero_is_void && !is_void(kVoid);
  }

  bool is_pure_black_and_white() const {
    return pixels_of_color_.contains(kWhite) && all_colors([](Color c) { return c == kBlack || c == kWhite; });
  }

  bool is_black_and_white() {
    if (is_pure_black_and_white() && find_mask(masks_, &MaskFile::is_lossy) == nullptr) return true;
    if (!all_colors(is_grey) || !are_greys_edges(masks_)) return false;
    require_no_photographs();
    findings_.warn("the masks {}; 128 and above is the foreground",
                   find_mask(masks_, &MaskFile::is_lossy) ? "are lossy JPEGs" : "have soft edges or stray greys");
    return true;
  }

  /// Their greys lie on slopes as those of soft edges do, but all over the image.
  void require_no_photographs() const {
    int64_t all = 0;
    int64_t between = 0;
    for (const auto& [color, pixels] : pixels_of_color_) {
      all += pixels;
      if (color[0] >= 32 && color[0] < 224) between += pixels;
    }
    require(3 * between <= all,
            "the masks, such as {}, are largely grey, like photographs or depth maps. Choose the right files with "
            "--images and --masks, or pass --mask-values binary to take 128 and above as the foreground",
            masks_.front()->path);
  }

  /// A reading that the user gave, or that a run brings from its own data, must not swallow the foreground.
  MaskValues confirm(MaskValues values) {
    if (values == MaskValues::color && options_.palette.empty()) {
      if (const MaskFile* mask = find_mask(masks_, is_rgb)) fail_without_table(*mask);
      return number_colors();
    }
    if (values == MaskValues::binary) {
      const auto is_dim = [](const MaskFile& mask) {
        return !mask.is_lossy && !is_zero_and_one(mask) && mask.edges.flat_grey > 0 &&
               std::ranges::none_of(mask.levels, [&](const Level& level) { return is_bright(mask, level); });
      };
      if (const MaskFile* mask = find_mask(masks_, is_dim)) {
        fail(
            "{} holds values up to {}, but the masks are read as black and white, where all below 128 is background. "
            "Pass --mask-values index, and --map to merge classes",
            mask->path, mask->levels.back().value);
      }
    }
    const bool is_numbered = values == MaskValues::index || values == MaskValues::grey;
    const bool holds_255 = find_mask(masks_, [](const MaskFile& mask) { return holds(mask, kVoid); }) != nullptr;
    return is_numbered && holds_255 && may_be_binary() && is_pure_black_and_white() ? MaskValues::binary : values;
  }

  /// A table may be given for its names alone, with masks of small numbers.
  bool are_indices_despite_table() const {
    const auto is_in_table = [&](const std::string& text) {
      const Color color = *parse_color(text);
      return color != kBlack && color != kWhite && pixels_of_color_.contains(color);
    };
    const auto is_number = [&](const auto& entry) {
      return entry.first[0] < options_.palette.size() || entry.first == kWhite;
    };
    return all_colors(is_grey) && !all_colors([](Color c) { return c == kBlack || c == kWhite; }) &&
           find_mask(masks_, &MaskFile::is_lossy) == nullptr && std::ranges::all_of(pixels_of_color_, is_number) &&
           std::ranges::none_of(options_.palette, is_in_table);
  }

  [[noreturn]] void fail_without_table(const MaskFile& example) const {
    std::vector<std::pair<Color, int64_t>> colors(pixels_of_color_.begin(), pixels_of_color_.end());
    std::ranges::stable_sort(colors, std::greater(), &std::pair<Color, int64_t>::second);
    std::vector<std::string> texts;
    texts.reserve(colors.size());
    for (const auto& [color, pixels] : colors)
      texts.push_back(fmt::format("{} ({} pixels)", color_text(color), pixels));
    fail("the masks, such as {}, are in colour: {}. Give the classes with --colors FILE, a CSV of name,#RRGGBB rows",
         example.path, list_some(texts, 40));
  }

  MaskValues number_colors() {
    require(pixels_of_color_.size() <= kMaxClasses, "the masks have {} colours, and the limit is {} classes",
            pixels_of_color_.size(), kMaxClasses);
    options_.palette.clear();
    for (const auto& [color, pixels] : pixels_of_color_) options_.palette.push_back(color_text(color));
    return MaskValues::color;
  }

  /// Whether the palettes were never filled in, or show void like a class. Two classes of one colour are ambiguous.
  bool has_meaningless_palettes() const {
    if (all_colors([](Color color) { return color == kBlack; })) return true;
    bool hides_void = false;
    for (const MaskFile* mask : masks_) {
      std::map<Color, int> index_of;
      for (const Level& level : mask->levels) {
        const auto [first, is_new] = index_of.emplace(level.color, level.value);
        if (is_new || !is_paletted(*mask) || is_void(level.value) || is_void(first->second)) continue;
        hides_void = true;
        require(level.value == kVoid,
                "{} shows the indices {} and {} both as {}. Pass --mask-values index if they are two classes, or "
                "--mask-values color if they are one",
                mask->path, first->second, level.value, color_text(level.color));
      }
    }
    return hides_void;
  }

  /// The indices are the classes if they and the colours go hand in hand through all files.
  MaskValues read_palettes() {
    using Sighting = std::pair<const MaskFile*, Level>;
    std::map<Color, Sighting> by_color;
    std::map<int, Sighting> by_index;
    std::string moved_color;
    std::string recolored_index;
    for (const MaskFile* mask : masks_) {
      for (const Level& level : mask->levels) {
        if (!is_paletted(*mask) || is_void(level.value)) continue;
        const auto [colored, same_color] = by_color.emplace(level.color, Sighting(mask, level)).first->second;
        const auto [indexed, same_index] = by_index.emplace(level.value, Sighting(mask, level)).first->second;
        if (same_color.value != level.value && moved_color.empty()) {
          moved_color = fmt::format("{} is index {} in {} but {} in {}", color_text(level.color), same_color.value,
                                    colored->path, level.value, mask->path);
        }
        if (same_index.color != level.color && recolored_index.empty()) {
          recolored_index = fmt::format("index {} is {} in {} but {} in {}", level.value, color_text(same_index.color),
                                        indexed->path, color_text(level.color), mask->path);
        }
      }
    }
    const bool is_consistent = moved_color.empty() && recolored_index.empty();
    // Greys too dark to tell apart were not chosen for display: an optimiser has packed a grey mask.
    const bool are_too_dark = all_colors([](Color color) { return color[0] < 32 || color == kWhite; });
    if (all_colors(is_grey) && (!is_consistent || are_too_dark)) return MaskValues::grey;
    if (is_consistent) return MaskValues::index;
    require(!moved_color.empty(),
            "{}. Pass --mask-values index if the indices are the classes, or --mask-values color if the colours are",
            recolored_index);
    findings_.warn("{}, so the colours are the classes; --colors FILE names and orders them", moved_color);
    return number_colors();
  }

  /// Some masks of 0 and 1 among others of 0 and 255.
  void doubt_mixed_foregrounds() const {
    const auto has_other_values = [](const MaskFile& mask) {
      const auto is_other = [](const Level& level) { return level.value > 1 && level.value != kVoid; };
      return std::ranges::any_of(mask.levels, is_other) || (holds(mask, 1) && holds(mask, kVoid));
    };
    if (!may_be_binary() || find_mask(masks_, has_other_values) != nullptr) return;
    const MaskFile* with_one = find_mask(masks_, [](const MaskFile& mask) { return holds(mask, 1); });
    const MaskFile* with_255 = find_mask(masks_, [](const MaskFile& m) { return holds(m, 0) && holds(m, kVoid); });
    if (with_one == nullptr || with_255 == nullptr) return;
    fail(
        "{} holds 1 and {} holds 255, and no mask holds both. Pass --mask-values binary if both are the foreground, "
        "or --void 255 if 255 is unlabelled",
        with_one->path, with_255->path);
  }

  /// Greys such as 0, 128 and 255 are three classes spread out to be seen, not 129 classes and void.
  void doubt_sparse_values(MaskValues kind) const {
    if (given_.count || !options_.map.empty()) return;
    std::map<int, const MaskFile*> values;
    for (const MaskFile* mask : masks_) {
      for (const Level& level : mask->levels) {
        const int value = kind == MaskValues::grey && is_paletted(*mask) ? level.color[0] : level.value;
        if (!is_void(value)) values.emplace(value, mask);
      }
    }
    std::vector<std::string> found;
    std::vector<std::string> rules;
    for (const auto& [value, mask] : values) {
      if (!found.empty()) rules.push_back(fmt::format("{}:{}", value, found.size()));
      found.push_back(fmt::to_string(value));
    }
    values.erase(kVoid);
    if (values.empty()) return;
    const auto [highest, example] = *values.rbegin();
    require(highest < 32 || highest < 4 * std::ssize(values),
            "the masks hold only the values {}, with {} in {}. If each is a class, pass --map {}; if the classes are "
            "numbered so, pass --classes {}; if these are soft edges, pass --mask-values binary",
            list_some(found, 20), highest, example->path, fmt::join(rules, ","), highest + 1);
  }

  Masks masks_;
  DataOptions& options_;
  Findings& findings_;
  ClassMap map_;
  GivenClasses given_;
  std::map<Color, int64_t> pixels_of_color_;  // without void values
};

}  // namespace

void decide_mask_values(std::span<const MaskFile> masks, DataOptions& options, Findings& findings) {
  Masks undecided;
  for (const MaskFile& mask : masks) {
    if (mask.storage != MaskStorage::prediction && !mask.levels.empty()) undecided.push_back(&mask);
  }
  if (!undecided.empty()) options.mask_values = Decision(std::move(undecided), options, findings).decide();
  if (options.mask_values == MaskValues::automatic) options.mask_values = MaskValues::index;
}

bool looks_like_labels(const fs::path& file) {
  constexpr size_t kFew = 16;
  try {
    MaskFile mask = read_mask_file(file, /*ignore_exif=*/true);
    std::ranges::sort(mask.levels, std::greater(), &Level::pixels);
    int64_t filled = 0;
    for (const Level& level : std::span(mask.levels).first(std::min(kFew, mask.levels.size()))) filled += level.pixels;
    return mask.storage != MaskStorage::prediction && 10 * filled >= 9 * mask.values.nhwc().pixels();
  } catch (const Error&) {
    return false;
  }
}

bool is_bright(const MaskFile& mask, const Level& level) {
  if (mask.storage == MaskStorage::prediction) return level.value > 0;
  return std::ranges::max(level.color) >= (is_zero_and_one(mask) ? 1 : 128);
}

Tensor bright_pixels(const MaskFile& mask) {
  std::vector<uint8_t> bits;
  std::set<Color> inks;
  for (const Level& level : mask.levels) {
    bits.push_back(is_bright(mask, level) ? 1 : 0);
    if (level.color != kBlack) inks.insert(level.color);
  }
  const bool has_one_ink = inks.size() <= 1 && std::ranges::count(bits, 1) >= std::ssize(inks);
  require(has_one_ink || mask.is_lossy || are_greys_edges({&mask}),
          "it is one of several files for an image, so it should be black and white, but it holds {}. Choose one kind "
          "of mask with --images and --masks",
          count_of(std::ssize(mask.levels), "value"));
  return replace_levels(mask, bits);
}

}  // namespace kerf
