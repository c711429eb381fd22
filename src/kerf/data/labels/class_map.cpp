#include "kerf/data/labels/class_map.h"

#include <algorithm>
#include <cmath>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/labels/folded.h"
#include "kerf/tensor/labels.h"

namespace kerf {

std::string label_key(std::string_view label) {
  label = trim(label);
  const std::optional<double> number = parse_number<double>(label);
  const bool is_whole = number && std::abs(*number) < 1e9 && *number == std::floor(*number);
  return is_whole ? fmt::to_string(static_cast<int>(*number)) : folded(label);
}

std::optional<int> find_label(const std::vector<std::string>& labels, std::string_view label) {
  const auto found = std::ranges::find(labels, label_key(label), label_key);
  return found == labels.end() ? std::nullopt : std::optional<int>(found - labels.begin());
}

GivenClasses::GivenClasses(const DataOptions& options) : names(options.classes) {
  if (names.empty()) return;
  count = static_cast<int>(names.size());
  // Once the labels are known, a lone "3" is the name of the one class.
  if (names.size() == 1 && options.labels.size() != 1 && parse_number<int>(names.front())) {
    count = parse_number<int>(names.front());
    names.clear();
  }
  require<UsageError>(*count >= 1 && *count <= kMaxClasses, "--classes: got {} classes; the limit is 1 to {}", *count,
                      kMaxClasses);
  for (int index = 0; index < std::ssize(names); ++index) {
    require<UsageError>(!names[index].empty(), "--classes: name {} is empty", index + 1);
    require<UsageError>(find_label(names, names[index]) == index, "--classes: '{}' stands twice", names[index]);
  }
}

ClassMap::ClassMap(const DataOptions& options) {
  for (const std::string& label : options.void_labels) rules_.push_back({label, "void"});
  for (const std::string& text : options.map) {
    const size_t colon = text.rfind(':');
    require<UsageError>(colon != std::string::npos && colon > 0 && colon + 1 < text.size(),
                        "--map: expected FROM:TO, such as 4:3 or dog:animal, got '{}'", text);
    Rule rule{std::string(trim(text.substr(0, colon))), std::string(trim(text.substr(colon + 1)))};
    if (const std::optional<std::string> earlier = target(rule.from)) {
      require<UsageError>(label_key(*earlier) == label_key(rule.to), "--map: {} becomes both {} and {}", rule.from,
                          *earlier, rule.to);
    }
    rules_.push_back(std::move(rule));
  }
}

std::optional<std::string> ClassMap::target(std::string_view label) const {
  const auto rule = std::ranges::find_if(rules_, [&](const Rule& candidate) { return applies(candidate, label); });
  return rule == rules_.end() ? std::nullopt : std::optional(rule->to);
}

bool ClassMap::applies(const Rule& rule, std::string_view label) {
  const std::string key = label_key(label);
  const std::optional<std::pair<int, int>> range = parse_range(rule.from);
  const std::optional<int> number = parse_number<int>(key);
  return range && number ? range->first <= *number && *number <= range->second : label_key(rule.from) == key;
}

bool ClassMap::is_void(std::string_view label) { return label_key(label) == "void" || label == "__ignore__"; }

bool ClassMap::is_background(std::string_view label) {
  const std::string key = label_key(label);
  return key == "background" || key == "_background_" || key == "__background__";
}

std::optional<std::pair<int, int>> parse_range(std::string_view text) {
  const std::vector<std::string> ends = split(text, '-');
  const std::optional<int> first = parse_number<int>(ends.front());
  const std::optional<int> last = parse_number<int>(ends.back());
  if (ends.size() > 2 || !first || !last) return {};
  return std::pair(*first, *last);
}

}  // namespace kerf
