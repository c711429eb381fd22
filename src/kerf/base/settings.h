// One description of a setting serves the command line, its help, and reading and writing config.toml.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "kerf/base/files.h"
#include "kerf/base/portable.h"

namespace kerf {

// A type can be a setting if it has these two functions. `from_text` throws a UsageError that says what it expected.
void from_text(const std::string& text, bool& value);
void from_text(const std::string& text, int& value);
void from_text(const std::string& text, uint64_t& value);
void from_text(const std::string& text, double& value);
void from_text(const std::string& text, std::string& value);
void from_text(const std::string& text, fs::path& value);
void from_text(const std::string& text, Size& value);
std::string to_text(bool value);
std::string to_text(int value);
std::string to_text(uint64_t value);
std::string to_text(double value);
std::string to_text(const std::string& value);
std::string to_text(const fs::path& value);
std::string to_text(Size value);

/// Where `text` stands among `names`, in any letter case; or a UsageError with the nearest.
int index_of_choice(const std::string& text, const std::vector<std::string>& names);

/// An enum becomes a setting through `std::vector<std::string> choices(Enum)`, which names its values in order.
template <class T>
concept Choice = std::is_enum_v<T> && requires(T value) { choices(value); };

template <Choice T>
void from_text(const std::string& text, T& value) {
  value = static_cast<T>(index_of_choice(text, choices(value)));
}

template <Choice T>
std::string to_text(T value) {
  return choices(value)[static_cast<int>(value)];
}

struct Setting {
  enum class Kind { flag, number, text };
  using Words = std::vector<std::string>;

  std::string name;         ///< as in `--name`, and the key in TOML
  std::string placeholder;  ///< stands for the value in the help, such as "HxW"
  std::string help;
  Kind kind = Kind::text;
  bool is_list = false;
  std::function<void(const Words&)> set;
  std::function<Words()> get;  ///< empty if unset
};

/// Settings bound to variables, which must outlive it. A variable may be a T, an optional<T> or a vector<T>.
class Settings {
 public:
  template <class T>
  void add(std::string name, T& variable, std::string placeholder, std::string help) {
    Setting setting{.name = std::move(name), .placeholder = std::move(placeholder), .help = std::move(help)};
    bind(setting, variable);
    settings_.push_back(std::move(setting));
  }

  const std::vector<Setting>& all() const { return settings_; }

  enum class UnknownKeys { refuse, skip };
  /// Sets the variables that the file names.
  void load_toml(const fs::path& file, UnknownKeys unknown = UnknownKeys::refuse) const;
  std::string to_toml() const;

 private:
  template <class T>
  static constexpr Setting::Kind kKindOf = std::is_same_v<T, bool>   ? Setting::Kind::flag
                                           : std::is_arithmetic_v<T> ? Setting::Kind::number
                                                                     : Setting::Kind::text;

  template <class T>
  static void bind(Setting& setting, T& variable) {
    setting.kind = kKindOf<T>;
    setting.set = [&variable](const Setting::Words& words) { from_text(words.back(), variable); };
    setting.get = [&variable] {
      const std::string text = to_text(variable);
      return text.empty() ? Setting::Words{} : Setting::Words{text};
    };
  }

  template <class T>
  static void bind(Setting& setting, std::optional<T>& variable) {
    setting.kind = kKindOf<T>;
    setting.set = [&variable](const Setting::Words& words) { from_text(words.back(), variable.emplace()); };
    setting.get = [&variable] { return variable ? Setting::Words{to_text(*variable)} : Setting::Words{}; };
  }

  template <class T>
  static void bind(Setting& setting, std::vector<T>& variable) {
    setting.kind = kKindOf<T>;
    setting.is_list = true;
    setting.set = [&variable](const Setting::Words& words) {
      variable.clear();
      for (const std::string& word : words) from_text(word, variable.emplace_back());
    };
    setting.get = [&variable] {
      Setting::Words words;
      words.reserve(variable.size());
      for (const T& item : variable) words.push_back(to_text(item));
      return words;
    };
  }

  std::vector<Setting> settings_;
};

}  // namespace kerf
