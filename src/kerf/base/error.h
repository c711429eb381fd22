#pragma once

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace kerf {

/// The input or the run failed. The message is for the user: what was found, what was expected, and the way on.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call itself was wrong, such as an unknown option or a value out of range.
class UsageError : public Error {
 public:
  using Error::Error;
};

template <class Kind = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Kind(fmt::format(message, std::forward<Args>(args)...));
}

template <class Kind = Error, class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) fail<Kind>(message, std::forward<Args>(args)...);
}

}  // namespace kerf
