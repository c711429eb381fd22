#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kerf {

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);

/// The trimmed parts between the separators.
std::vector<std::string> split(std::string_view text, char separator);

/// The number that the whole text spells, if it does.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// For a name that is not among the choices: "did you mean X?" if one is close, or else all of them.
std::string suggest(std::string_view name, std::span<const std::string> choices);

}  // namespace kerf
