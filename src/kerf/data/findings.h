#pragma once

#include <span>
#include <string>
#include <vector>

#include <fmt/core.h>

namespace kerf {

/// What reading a data set has to tell. Faults are gathered, not thrown, so that the user can mend them all at once.
struct Findings {
  std::vector<std::string> notes;     ///< what was inferred
  std::vector<std::string> warnings;  ///< what is legal but suspect
  std::vector<std::string> problems;  ///< what must be mended

  template <class... Args>
  void note(fmt::format_string<Args...> message, Args&&... args) {
    notes.push_back(fmt::format(message, std::forward<Args>(args)...));
  }
  template <class... Args>
  void warn(fmt::format_string<Args...> message, Args&&... args) {
    warnings.push_back(fmt::format(message, std::forward<Args>(args)...));
  }
  template <class... Args>
  void problem(fmt::format_string<Args...> message, Args&&... args) {
    problems.push_back(fmt::format(message, std::forward<Args>(args)...));
  }

  void append(const Findings& other);
  /// Throws an Error that lists the problems, if there are any.
  void require_no_problems() const;
};

/// Such as "a, b, c and 7 more".
std::string list_some(std::span<const std::string> items, size_t shown = 5);

/// Such as "1 image" or "7 images".
std::string count_of(int64_t count, std::string_view noun);

}  // namespace kerf
