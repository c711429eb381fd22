#include <algorithm>
#include <set>
#include <sstream>

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "kerf/base/error.h"
#include "kerf/base/settings.h"
#include "kerf/base/text.h"

namespace kerf {
namespace {

std::string scalar_text(const toml::node& node) {
  if (node.is_string()) return *node.value<std::string>();
  if (node.is_boolean()) return to_text(*node.value<bool>());
  if (node.is_integer()) return fmt::to_string(*node.value<int64_t>());
  require(node.is_floating_point(), "expected a number, true, false or text in quotes");
  return to_text(*node.value<double>());
}

Setting::Words words_of(const toml::node& node, const Setting& setting) {
  if (!node.is_array()) return setting.is_list ? split(scalar_text(node), ',') : Setting::Words{scalar_text(node)};
  require(setting.is_list, "expected one value, got a list");
  Setting::Words words;
  for (const toml::node& item : *node.as_array()) words.push_back(scalar_text(item));
  return words;
}

toml::table parse_table(const fs::path& file) {
  try {
    return toml::parse(read_file(file));
  } catch (const toml::parse_error& error) {
    fail("{}, line {}: {}. A settings file is TOML, saved as UTF-8", file, error.source().begin.line,
         error.description());
  }
}

std::string quoted(const std::string& text) {
  const toml::value<std::string> value(text);
  std::ostringstream out;
  out << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return out.str();
}

}  // namespace

void Settings::load_toml(const fs::path& file, UnknownKeys unknown) const {
  std::vector<std::string> names(settings_.size());
  std::ranges::transform(settings_, names.begin(), &Setting::name);
  std::set<std::string> seen;
  for (const auto& [key, node] : parse_table(file)) {
    std::string name = lowercase(key.str());
    std::ranges::replace(name, '_', '-');
    const auto setting = std::ranges::find(settings_, name, &Setting::name);
    if (setting == settings_.end() && unknown == UnknownKeys::skip) continue;
    try {
      require(!node.is_table(), "settings stand at the top level, not under a [section]");
      if (setting == settings_.end()) fail("no such setting; {}", suggest(name, names));
      require(seen.insert(name).second, "given twice");
      setting->set(words_of(node, *setting));
    } catch (const Error& error) {
      fail("{}, line {}: {}: {}", file, node.source().begin.line, key.str(), error.what());
    }
  }
}

std::string Settings::to_toml() const {
  std::string text;
  for (const Setting& setting : settings_) {
    Setting::Words words = setting.get();
    if (words.empty()) continue;
    if (setting.kind == Setting::Kind::text) std::ranges::transform(words, words.begin(), quoted);
    const std::string value = setting.is_list ? fmt::format("[{}]", fmt::join(words, ", ")) : words.front();
    text += fmt::format("{} = {}\n", setting.name, value);
  }
  return text;
}

}  // namespace kerf
