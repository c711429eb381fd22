#include "kerf/base/setting_values.h"

#include "kerf/base/error.h"

namespace kerf {

SettingValues changed_values(const Settings& settings, const Settings& defaults) {
  SettingValues values;
  for (size_t index = 0; index < settings.all().size(); ++index) {
    const Setting& setting = settings.all()[index];
    if (setting.get() != defaults.all()[index].get()) values[setting.name] = setting.get();
  }
  return values;
}

void set_values(const Settings& settings, const SettingValues& values) {
  for (const Setting& setting : settings.all()) {
    const auto value = values.find(setting.name);
    if (value == values.end() || value->second.empty()) continue;
    try {
      setting.set(value->second);
    } catch (const UsageError& error) {
      fail<UsageError>("--{}: {}", setting.name, error.what());
    }
  }
}

void GivenSettings::declare(Settings& settings, const Settings& pattern) {
  for (const Setting& setting : pattern.all()) {
    const auto add = [&](auto& variables) {
      settings.add(setting.name, variables[setting.name], setting.placeholder, setting.help);
    };
    if (setting.kind == Setting::Kind::flag) {
      add(flags_);
    } else if (setting.is_list) {
      add(lists_);
    } else {
      add(words_);
    }
  }
}

SettingValues GivenSettings::values() const {
  SettingValues values = lists_;
  std::erase_if(values, [](const auto& list) { return list.second.empty(); });
  for (const auto& [name, flag] : flags_) {
    if (flag) values[name] = {to_text(*flag)};
  }
  for (const auto& [name, word] : words_) {
    if (word) values[name] = {*word};
  }
  return values;
}

}  // namespace kerf
