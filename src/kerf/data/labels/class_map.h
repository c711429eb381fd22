// The options that say what labels become: --classes, --void and --map.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/data/options.h"

namespace kerf {

/// Labels are the same if this is: letter case does not count, nor does the spelling of a whole number, such as 2.0.
std::string label_key(std::string_view label);

/// Where `label` stands among `labels`.
std::optional<int> find_label(const std::vector<std::string>& labels, std::string_view label);

/// What --classes says: nothing, a count, or names too.
struct GivenClasses {
  explicit GivenClasses(const DataOptions& options);

  std::optional<int> count;
  std::vector<std::string> names;
};

/// Rules are applied once, not in a chain: with 4:3,5:4 the value 5 becomes 4.
class ClassMap {
 public:
  struct Rule {
    std::string from;  ///< a label, a number, a range such as 5-9, or * for all that is not a class
    std::string to;
  };

  explicit ClassMap(const DataOptions& options);

  const std::vector<Rule>& rules() const { return rules_; }
  /// What the first rule that names the label makes of it.
  std::optional<std::string> target(std::string_view label) const;
  /// What the rule for * gives.
  std::optional<std::string> fallback() const { return target("*"); }

  static bool applies(const Rule& rule, std::string_view label);
  static bool is_void(std::string_view label);
  static bool is_background(std::string_view label);

 private:
  std::vector<Rule> rules_;
};

/// The first and last value of "7" or "5-9".
std::optional<std::pair<int, int>> parse_range(std::string_view text);

}  // namespace kerf
