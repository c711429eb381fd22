#include "kerf/data/labels/mask_classes.h"

#include <algorithm>
#include <numeric>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/colors.h"
#include "kerf/data/labels/class_map.h"
#include "kerf/data/labels/color_table.h"
#include "kerf/data/labels/mask_values.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

/// Rewrites rules that speak of names in numbers, so that they hold without the file that gave the names.
void number_rules(const std::vector<std::string>& value_names, DataOptions& options) {
  const GivenClasses given(options);
  const bool has_rules_between_classes = !options.map.empty();
  const std::vector<std::string>& class_names = given.names.empty() ? value_names : given.names;
  const std::vector<std::string>& from_names =
      value_names.empty() && !has_rules_between_classes ? given.names : value_names;
  const auto number_of = [](const std::string& label, const std::vector<std::string>& names) {
    if (parse_range(label) || label == "*") return label;
    const std::optional<int> index = find_label(names, label);
    require<UsageError>(index.has_value(), "--void and --map: '{}' is neither a mask value nor a class's name", label);
    return fmt::to_string(*index);
  };

  const ClassMap map(options);
  options.void_labels.clear();
  options.map.clear();
  for (const auto& [from, to] : map.rules()) {
    const std::string source = number_of(from, from_names);
    if (ClassMap::is_void(to)) {
      options.void_labels.push_back(source);
    } else {
      const bool is_unnamed_background = ClassMap::is_background(to) && !find_label(class_names, to);
      options.map.push_back(source + ":" + (is_unnamed_background ? "0" : number_of(to, class_names)));
    }
  }
  for (int value = 0; value < std::ssize(value_names); ++value) {
    const bool has_rule = ClassMap(options).target(fmt::to_string(value)).has_value();
    if (ClassMap::is_void(value_names[value]) && !has_rule) options.void_labels.push_back(fmt::to_string(value));
  }
}

/// The class of each value, or `no_class`.
std::vector<int> tabulate(const DataOptions& options, int no_class) {
  const ClassMap map(options);
  const auto class_of = [&](const std::string& target) {
    const std::optional<int> number = parse_number<int>(target);
    require<UsageError>(number || ClassMap::is_void(target), "--map: expected one class after ':', got {}", target);
    return number.value_or(no_class);
  };
  std::vector<int> classes(kMaskValueCount);
  std::iota(classes.begin(), classes.end(), options.zero_is_void ? -1 : 0);
  if (map.fallback()) std::ranges::fill(classes, class_of(*map.fallback()));
  if (options.zero_is_void) classes[0] = no_class;
  classes[kVoid] = no_class;
  const std::vector<ClassMap::Rule> backwards(map.rules().rbegin(), map.rules().rend());
  for (const ClassMap::Rule& rule : backwards) {  // the first rule wins
    const auto [first, last] = parse_range(rule.from).value_or(std::pair(0, -1));
    for (int value = first; value <= std::min(last, kMaskValueCount - 1); ++value) classes[value] = class_of(rule.to);
  }
  return classes;
}

int nearest_color(const std::vector<Color>& colors, Color color) {
  const auto distance = [&](const Color& other) {
    int sum = 0;
    for (int channel = 0; channel < 3; ++channel)
      sum += (color[channel] - other[channel]) * (color[channel] - other[channel]);
    return sum;
  };
  return static_cast<int>(std::ranges::min_element(colors, {}, distance) - colors.begin());
}

/// A list that leaves out the background would give each class the name of the next.
void require_not_one_short(const std::vector<std::string>& names, int value, const fs::path& mask) {
  if (names.empty() || value != std::ssize(names) || ClassMap::is_background(names.front())) return;
  fail(
      "{} holds the value {}, but the names {} reach only from 0 to {}. Add the missing name to their file (first, if "
      "it is the background), or pass --void {}",
      mask, value, list_some(names), value - 1, value);
}

/// A plane for each class but the background.
Tensor to_planes(const Tensor& classes, int planes) {
  Tensor result = Tensor::zeros(classes.shape().with(-1, planes), DType::u8);
  uint8_t* pixel = result.data<uint8_t>();
  for (const uint8_t label : classes.span<uint8_t>()) {
    if (label == kVoid) {
      std::fill_n(pixel, planes, kVoid);
    } else if (label > 0) {
      pixel[label - 1] = 1;
    }
    pixel += planes;
  }
  return result;
}

}  // namespace

MaskClasses::MaskClasses(std::span<const MaskFile> masks, std::vector<std::string> names, bool are_predictions_final,
                         DataOptions& options, Findings& findings)
    : stray_colors_(options.stray_colors),
      is_multilabel_(options.multilabel.value_or(false)),
      are_predictions_final_(are_predictions_final) {
  if (!options.colors.empty()) {
    ColorTable table = read_color_table(std::exchange(options.colors, {}));
    names = std::move(table.names);
    options.palette = std::move(table.colors);
  }
  parse_palette(options.palette);  // before anything relies on it
  number_rules(names, options);
  decide_mask_values(masks, options, findings);
  values_ = options.mask_values;
  colors_ = parse_palette(options.palette);
  class_of_value_ = tabulate(options, kNoClass);
  if (values_ == MaskValues::color && names.empty()) names = options.palette;
  name_classes(masks, names, options);
  options.multilabel = is_multilabel_;

  const auto shows_255 = [&](const MaskFile& mask) {
    return std::ranges::any_of(mask.levels, [&](const Level& level) { return value_of(mask, level) == kVoid; });
  };
  if (!ClassMap(options).target("255") && std::ranges::any_of(masks, shows_255))
    options.void_labels.emplace_back("255");
  constexpr std::string_view kMeanings[] = {"", "their values are the classes", "their grey levels are the classes",
                                            "black and white; white (255) is the foreground, not void",
                                            "their colours are the classes"};
  findings.note("masks: {}{}", kMeanings[static_cast<int>(values_)],
                options.void_labels.empty() ? "" : "; void: " + list_some(options.void_labels));
}

int MaskClasses::value_of(const MaskFile& mask, const Level& level) const {
  if (mask.storage == MaskStorage::prediction) return level.value;
  if (values_ == MaskValues::binary) return is_bright(mask, level) ? 1 : 0;
  if (values_ == MaskValues::color) {
    const int nearest = nearest_color(colors_, level.color);
    return colors_[nearest] == level.color || stray_colors_ == StrayColors::nearest ? nearest : kStray;
  }
  if (mask.storage == MaskStorage::grey) return level.value;
  if (values_ == MaskValues::grey) return is_grey(level.color) ? level.color[0] : kStray;
  return mask.storage == MaskStorage::rgb ? kStray : level.value;
}

int MaskClasses::class_of(const MaskFile& mask, const Level& level) const {
  if (mask.storage == MaskStorage::prediction && are_predictions_final_) {
    return level.value == kVoid ? kNoClass : level.value;
  }
  // Between black and white, a grey may have been declared void.
  const bool is_inner_grey = values_ == MaskValues::binary && mask.storage == MaskStorage::grey && level.value != kVoid;
  if (is_inner_grey && class_of_value_[level.value] == kNoClass) return kNoClass;
  const int value = value_of(mask, level);
  if (value != kStray) return class_of_value_[value];
  return stray_colors_ == StrayColors::to_void && values_ == MaskValues::color ? kNoClass : kStray;
}

void MaskClasses::name_classes(std::span<const MaskFile> masks, const std::vector<std::string>& names,
                               DataOptions& options) {
  const GivenClasses given(options);
  const int first_plane = is_multilabel_ ? 1 : 0;
  int highest = 0;
  const MaskFile* holder = nullptr;
  for (const MaskFile& mask : masks) {
    for (const Level& level : mask.levels) {
      if (class_of(mask, level) > highest) holder = &mask;
      highest = std::max(highest, class_of(mask, level));
      if (!given.count && class_of(mask, level) >= 0) require_not_one_short(names, value_of(mask, level), mask.path);
    }
  }
  for (size_t value = 0; value < names.size(); ++value) highest = std::max(highest, class_of_value_[value]);
  if (!given.count && highest >= kMaxClasses) {
    fail(
        "{} holds the value {}, and the limit is {} classes. If the values are instance ids, pass --map 1-65535:1; "
        "else merge classes with --map, or declare the value with --void",
        holder != nullptr ? holder->path : "--map", highest, kMaxClasses);
  }
  class_count_ = given.count ? *given.count + first_plane : std::max(highest + 1, 2);
  const bool is_background_gone = options.zero_is_void && !given.count && highest == 0;
  require(class_count_ > 1 && !is_background_gone,
          "there is a single class, which leaves nothing to learn: the background is a class too. Keep 0 as a class, "
          "with --classes 2, or pass --multilabel");
  require<UsageError>(class_count_ <= kMaxClasses, "masks hold at most {} labels beside the background",
                      kMaxClasses - 1);

  // A merged class bears the names of all its values.
  std::vector<std::string> classes(class_count_);
  for (size_t value = 0; value < names.size(); ++value) {
    const int index = class_of_value_[value];
    if (index >= 0 && index < class_count_) classes[index] += (classes[index].empty() ? "" : "+") + names[value];
  }
  for (int index = 0; index < class_count_; ++index) {
    if (classes[index].empty()) classes[index] = fmt::to_string(index);
  }
  classes.erase(classes.begin(), classes.begin() + first_plane);
  options.classes = given.names.empty() ? classes : given.names;
}

Tensor MaskClasses::labels(const MaskFile& mask) const {
  std::vector<uint8_t> classes;
  std::vector<std::string> outside;
  int64_t stray_pixels = 0;
  const Level* stray = nullptr;
  for (const Level& level : mask.levels) {
    const int index = class_of(mask, level);
    classes.push_back(index == kNoClass ? kVoid : index);
    if (index >= class_count_) {
      outside.push_back(fmt::format("{} ({})", value_of(mask, level), count_of(level.pixels, "pixel")));
    } else if (index == kStray) {
      stray_pixels += level.pixels;
      if (stray == nullptr) stray = &level;
    }
  }
  if (stray != nullptr) {
    require(values_ == MaskValues::color, "{} is in colour, where values are expected. Give its colours with --colors",
            mask.path);
    fail(
        "{} has {} in colours that the table lacks, such as {} at {}. Add them, or pass --stray-colors nearest or void",
        mask.path, count_of(stray_pixels, "pixel"), color_text(stray->color), first_position(mask, stray->value));
  }
  require(outside.empty(),
          "{} holds the value {}, outside the classes 0..{}. Mend it, or pass --void, --map or --classes", mask.path,
          list_some(outside), class_count_ - 1);
  const Tensor labels = replace_levels(mask, classes);
  return is_multilabel_ ? to_planes(labels, class_count_ - 1) : labels;
}

}  // namespace kerf
