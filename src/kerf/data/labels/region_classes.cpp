#include "kerf/data/labels/region_classes.h"

#include <algorithm>
#include <set>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/labels/class_map.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

using Strings = std::vector<std::string>;

bool is_number(const std::string& label) { return parse_number<int>(label_key(label)).has_value(); }

/// What the map makes of a label.
std::string mapped(const std::string& label, const ClassMap& map, const Strings& classes) {
  if (std::optional<std::string> target = map.target(label)) return std::move(*target);
  const bool stays = find_label(classes, label) || ClassMap::is_void(label) || ClassMap::is_background(label);
  return stays ? label : map.fallback().value_or(label);
}

/// How the label files spell each class but the background, given the distinct labels that need one.
Strings spell_classes(const Strings& found, const GivenClasses& given, bool has_background) {
  if (!given.count) return found;
  const auto is_named = [&](const std::string& label) { return find_label(given.names, label).has_value(); };
  if (!given.names.empty() && (std::ranges::all_of(found, is_named) || !std::ranges::all_of(found, is_number))) {
    const bool names_background = has_background && !find_label(found, given.names.front());
    return {given.names.begin() + (names_background ? 1 : 0), given.names.end()};
  }
  const int count = *given.count - (has_background ? 1 : 0);
  if (!std::ranges::all_of(found, is_number)) {
    require(std::ssize(found) == count, "--classes is {}, but there are {}{}: {}. Give the classes by name",
            *given.count, count_of(std::ssize(found), "label"), has_background ? " and the background" : "",
            list_some(found, 10));
    return found;
  }
  Strings numbers;
  const int first = find_label(found, "0") ? 0 : 1;
  for (int index = 0; index < count; ++index) numbers.push_back(fmt::to_string(first + index));
  return numbers;
}

void require_rules_apply(const ClassMap& map, const Strings& labels) {
  for (const ClassMap::Rule& rule : map.rules()) {
    const auto applies = [&](const std::string& label) { return ClassMap::applies(rule, label); };
    if (rule.from == "*" || rule.from == "255" || std::ranges::any_of(labels, applies)) continue;
    fail("--void and --map: there is no label '{}'; {}", rule.from, suggest(rule.from, labels));
  }
}

/// Fills in the options' `labels` and `classes`.
void choose_classes(const Strings& labels, const ClassMap& map, DataOptions& options) {
  const GivenClasses given(options);
  const bool has_background = !*options.multilabel;
  if (options.labels.empty()) {
    require_rules_apply(map, labels);
    Strings found;
    std::set<std::string> seen;
    for (const std::string& label : labels) {
      const std::string target = mapped(label, map, given.names);
      if (ClassMap::is_void(target) || ClassMap::is_background(target)) continue;
      if (seen.insert(label_key(target)).second) found.push_back(target);
    }
    if (std::ranges::all_of(found, is_number)) found = sort_labels(found);
    options.labels = spell_classes(found, given, has_background);
    require(!options.labels.empty(), "no image has a label. If that is right, name the classes with --classes");
    if (has_background) options.labels.insert(options.labels.begin(), "background");
  }
  require(options.labels.size() <= kMaxClasses, "there are {} classes ({}), and the limit is {}. Merge some with --map",
          options.labels.size(), list_some(options.labels), kMaxClasses);

  options.classes = given.names.empty() ? options.labels : given.names;
  if (has_background && options.classes.size() + 1 == options.labels.size()) {
    options.classes.insert(options.classes.begin(), "background");
  }
  require<UsageError>(options.classes.size() == options.labels.size(), "there are {} classes but {} --labels",
                      options.classes.size(), options.labels.size());
}

}  // namespace

struct RegionClasses::Stroke {
  const Region* region;
  int label;
  std::vector<Run> runs;
  int64_t area = 0;
};

RegionClasses::RegionClasses(const Strings& labels, Overlaps overlaps, DataOptions& options)
    : is_multilabel_(*options.multilabel), overlaps_(overlaps) {
  const ClassMap map(options);
  choose_classes(labels, map, options);
  names_ = options.classes;
  for (const std::string& label : labels) {
    const std::string target = mapped(label, map, options.labels);
    std::optional<int> index = find_label(options.labels, target);
    if (!index) index = find_label(options.classes, target);
    if (!index && ClassMap::is_background(target)) index = is_multilabel_ ? kNoPlane : 0;
    if (ClassMap::is_void(target)) index = kVoid;
    if (index) class_of_[label_key(label)] = *index;
  }
}

std::vector<RegionClasses::Stroke> RegionClasses::strokes_of(std::span<const Region> regions, Size size,
                                                             const std::string& image) const {
  std::vector<Stroke> strokes;
  for (const Region& region : regions) {
    try {
      Stroke stroke{.region = &region, .runs = region.runs(size)};
      for (const Run& run : stroke.runs) {
        require_run_fits(run, size);
        stroke.area += run.length;
      }
      if (stroke.area == 0) continue;
      const auto label = class_of_.find(label_key(region.label));
      if (label == class_of_.end()) {
        fail("the label '{0}' is not among the classes {1}. Add it to --classes, or pass --map '{0}:background'",
             region.label, list_some(names_, 10));
      }
      stroke.label = label->second;
      strokes.push_back(std::move(stroke));
    } catch (const Error& error) {
      fail("{}: {}: {}", region.origin, image, error.what());
    }
  }
  return strokes;
}

RegionClasses::Painting RegionClasses::paint(std::span<const Region> regions, Size size,
                                             const std::string& image) const {
  std::vector<Stroke> strokes = strokes_of(regions, size, image);
  if (is_multilabel_) return {.labels = paint_planes(std::move(strokes), size)};
  return paint_classes(std::move(strokes), size, image);
}

RegionClasses::Painting RegionClasses::paint_classes(std::vector<Stroke> strokes, Size size,
                                                     const std::string& image) const {
  Painting painting{.labels = Tensor::zeros({size.height, size.width, 1}, DType::u8)};
  // Among layers, a dropped label must not wipe out another, and void covers all.
  if (overlaps_ == Overlaps::refuse) {
    std::ranges::stable_sort(strokes, {}, &Stroke::label);
  } else {
    std::ranges::stable_sort(strokes, std::greater(), &Stroke::area);
  }
  for (const Stroke& stroke : strokes) {
    std::array<int64_t, kVoid + 1> covered{};
    RunCursor cursor(painting.labels, 0, stroke.region->order);
    for (const Run& run : stroke.runs) {
      cursor.seek(run);
      for (int64_t i = 0; i < run.length; ++i) ++covered[std::exchange(cursor.next(), stroke.label)];
    }
    for (int other = 1; other < std::ssize(names_) && stroke.label != kVoid; ++other) {
      if (other == stroke.label || covered[other] == 0) continue;
      require(overlaps_ == Overlaps::smaller_on_top,
              "{}: {}: the classes {} and {} share {}, but a pixel can have only one. Pass --multilabel to keep both",
              stroke.region->origin, image, names_[other], names_[stroke.label], count_of(covered[other], "pixel"));
      painting.covered_pixels += covered[other];
    }
  }
  return painting;
}

Tensor RegionClasses::paint_planes(std::vector<Stroke> strokes, Size size) const {
  const int planes = static_cast<int>(names_.size());
  Tensor labels = Tensor::zeros({size.height, size.width, planes}, DType::u8);
  std::ranges::stable_sort(strokes, {}, &Stroke::label);  // void last
  for (const Stroke& stroke : strokes) {
    for (int plane = 0; plane < planes; ++plane) {
      if (stroke.label == plane) paint_runs(stroke.runs, stroke.region->order, labels, plane, 1);
      if (stroke.label == kVoid) paint_runs(stroke.runs, stroke.region->order, labels, plane, kVoid);
    }
  }
  return labels;
}

Strings sort_labels(const Strings& labels) {
  std::map<std::tuple<bool, int, std::string>, std::string> sorted;
  for (const std::string& label : labels) {
    const std::string key = label_key(label);
    const std::optional<int> number = parse_number<int>(key);
    sorted.emplace(std::tuple(!number, number.value_or(0), key), number ? key : label);
  }
  Strings distinct;
  for (auto& [key, label] : sorted) distinct.push_back(std::move(label));
  return distinct;
}

}  // namespace kerf
