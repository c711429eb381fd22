// Settings as words, apart from the variables that they are for.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "kerf/base/settings.h"

namespace kerf {

/// By the setting's name.
using SettingValues = std::map<std::string, Setting::Words>;

/// Those whose values differ from `defaults`, which declares the same settings.
SettingValues changed_values(const Settings& settings, const Settings& defaults);
/// Passes over names that are not among the settings. A value that does not fit is a UsageError.
void set_values(const Settings& settings, const SettingValues& values);

/// Takes settings from the user before it is known what they will replace. Unlike a variable, it can tell a setting
/// that was left out from one that was given its default value.
class GivenSettings {
 public:
  GivenSettings() = default;
  explicit GivenSettings(SettingValues values) : lists_(std::move(values)) {}

  /// Declares the same settings as `pattern` has.
  void declare(Settings& settings, const Settings& pattern);
  SettingValues values() const;

 private:
  std::map<std::string, std::optional<bool>> flags_;
  std::map<std::string, std::optional<std::string>> words_;
  SettingValues lists_;
};

}  // namespace kerf
