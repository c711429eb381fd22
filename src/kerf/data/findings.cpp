#include "kerf/data/findings.h"

#include <algorithm>

#include <fmt/format.h>

#include "kerf/base/error.h"

namespace kerf {

void Findings::append(const Findings& other) {
  notes.insert(notes.end(), other.notes.begin(), other.notes.end());
  warnings.insert(warnings.end(), other.warnings.begin(), other.warnings.end());
  problems.insert(problems.end(), other.problems.begin(), other.problems.end());
}

void Findings::require_no_problems() const {
  constexpr size_t kShown = 50;
  if (problems.empty()) return;
  if (problems.size() == 1) throw Error(problems.front());
  const auto shown = std::span(problems).first(std::min(problems.size(), kShown));
  fail("the data has {} problems:\n  {}{}", problems.size(), fmt::join(shown, "\n  "),
       problems.size() > kShown ? "\n`kerf check` lists the rest." : "");
}

std::string list_some(std::span<const std::string> items, size_t shown) {
  if (items.size() <= shown) return fmt::to_string(fmt::join(items, ", "));
  return fmt::format("{} and {} more", fmt::join(items.first(shown), ", "), items.size() - shown);
}

std::string count_of(int64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

}  // namespace kerf
