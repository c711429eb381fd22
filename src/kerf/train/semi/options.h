#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/base/settings.h"

namespace kerf {

enum class SemiMethod { cct, u2pl };
inline std::vector<std::string> choices(SemiMethod /*any*/) { return {"cct", "u2pl"}; }

/// Learning from unlabelled images too. A run that has none leaves all of this unset.
struct SemiOptions {
  fs::path unlabeled;
  std::optional<SemiMethod> method;
  std::optional<double> unlabeled_weight;

  // CCT's
  std::optional<double> ramp_epochs;
  std::optional<bool> ab_ce;

  // U2PL's
  std::optional<int> supervised_epochs;
  std::optional<bool> restart_teacher;
  std::optional<double> contrastive_weight;
  std::optional<int> bank_size;

  void declare(Settings& settings);
  /// A UsageError if a value is out of range, or belongs to another method.
  void check() const;
  /// With the method's defaults filled in, for a run of this length.
  SemiOptions resolved(int epochs, int steps_per_epoch) const;
};

}  // namespace kerf
