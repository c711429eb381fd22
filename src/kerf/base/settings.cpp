#include "kerf/base/settings.h"

#include <algorithm>
#include <cmath>

#include "kerf/base/error.h"
#include "kerf/base/text.h"

namespace kerf {
namespace {

template <class Number>
Number expect_number(const std::string& text, std::string_view expected) {
  const std::optional<Number> number = parse_number<Number>(trim(text));
  require<UsageError>(number && std::isfinite(*number), "expected {}, got '{}'", expected, text);
  return *number;
}

}  // namespace

void from_text(const std::string& text, bool& value) { value = index_of_choice(text, {"false", "true"}) == 1; }
void from_text(const std::string& text, int& value) { value = expect_number<int>(text, "a whole number"); }
void from_text(const std::string& text, uint64_t& value) {
  value = expect_number<uint64_t>(text, "a whole number from 0");
}
void from_text(const std::string& text, double& value) { value = expect_number<double>(text, "a number"); }
void from_text(const std::string& text, std::string& value) { value = text; }
void from_text(const std::string& text, fs::path& value) { value = text; }

void from_text(const std::string& text, Size& value) {
  const std::vector<std::string> sides = split(lowercase(text), 'x');
  value = {parse_number<int>(sides.front()).value_or(0), parse_number<int>(sides.back()).value_or(0)};
  require<UsageError>(sides.size() <= 2 && value.height > 0 && value.width > 0,
                      "expected height x width, such as 256x512, got '{}'", text);
}

std::string to_text(bool value) { return fmt::to_string(value); }
std::string to_text(int value) { return fmt::to_string(value); }
std::string to_text(uint64_t value) { return fmt::to_string(value); }
std::string to_text(double value) { return fmt::to_string(value); }
std::string to_text(const std::string& value) { return value; }
std::string to_text(const fs::path& value) { return value.string(); }
std::string to_text(Size value) { return fmt::format("{}x{}", value.height, value.width); }

int index_of_choice(const std::string& text, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, lowercase(trim(text)));
  if (found == names.end()) fail<UsageError>("'{}' is unknown; {}", text, suggest(text, names));
  return static_cast<int>(found - names.begin());
}

}  // namespace kerf
